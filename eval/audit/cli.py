"""The `privacy-audit` command."""

import sys
from pathlib import Path
from typing import Any

import click

from anonymize.errors import SetupError
from anonymize.usage import printable
from eval.audit.options import AuditOptions
lazy from eval.audit.api import audit

SHOWN = 20
_PATH = click.Path(path_type=Path)


def _named(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(name and folder for name, folder in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("Write NAME=DIR, with a different name for each.")
    return dict(pairs)


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("raw", type=_PATH)
@click.argument("out", type=_PATH)
@click.option("--report", type=_PATH, required=True, metavar="DIR", help="Where report.html and report.json go.")
@click.option(
    "--models", type=_PATH, metavar="DIR", help="Holds facenet.pt and dlib's .dat files. Else they are downloaded."
)
@click.option(
    "--max-match",
    type=click.FloatRange(0, 100),
    default=AuditOptions.max_match,
    metavar="PERCENT",
    help="Fail if more faces than this match their original at 0.1% false accepts.",
)
@click.option(
    "--compare", multiple=True, callback=_named, metavar="NAME=DIR", help="Another tool's output. May be repeated."
)
@click.option("--quarantine", type=_PATH, metavar="DIR", help="Move the leaking files here.")
@click.option("--show-originals", is_flag=True, help="Show each listed file beside its original on the page.")
@click.option(
    "--rating-page", is_flag=True, help="Also write rating.html, on which people score faces blind. It shows originals."
)
@click.option(
    "--ratings", type=_PATH, multiple=True, metavar="FILE", help="Scores saved from that page. May be repeated."
)
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=AuditOptions.sample,
    help="Files for the tables of figures. Every file is checked for leaks.",
)
@click.option("--device", default="auto", help="cpu, cuda or cuda:N. auto takes CUDA when there is one.")
@click.version_option(package_name="face-anonymizer")
def main(raw: Path, out: Path, report: Path, **options: Any) -> None:
    """Check whether the people in RAW can still be recognised in OUT, which any anonymizer may have written.

    Exits with 0 on a pass, 1 on a fail or an inconclusive audit, and 2 when the audit cannot start.
    """
    try:
        result = audit(raw, out, report, AuditOptions(**options), progress=True)
    except SetupError as error:
        raise click.UsageError(str(error)) from error
    except OSError as error:
        raise click.ClickException(str(error)) from error
    for title, rows in (("unchecked", result["unchecked"]), ("leak", result["leaks"])):
        for row in rows[:SHOWN]:
            click.echo(printable(f"{title}: {row['path']}: {row['reason']}"))
        if len(rows) > SHOWN:
            click.echo(f"{title}: {len(rows) - SHOWN} more, which report.json lists")
    for remedy in dict.fromkeys(result["not_measured"].values()):
        click.echo(f"not measured: {remedy}")
    click.echo(f"{result['verdict'].capitalize()}. {' '.join(result['summary'])} See {report / 'report.html'}")
    sys.exit(0 if result["verdict"] == "pass" else 1)
