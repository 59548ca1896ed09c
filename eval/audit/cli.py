"""The `privacy-audit` command."""

import sys
from pathlib import Path
from typing import Any

import click

from anonymize.usage import CONTEXT, PATH, data_set_options, device_option, explained, printable, version_option
from eval.audit.options import AuditOptions
lazy from eval.audit.api import audit

SHOWN = 20


def _named(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs = [value.partition("=")[::2] for value in values]
    if not all(name and folder for name, folder in pairs) or len(dict(pairs)) < len(pairs):
        raise click.BadParameter("Write NAME=DIR, with a different name for each.")
    return dict(pairs)


@click.command(context_settings=CONTEXT)
@click.argument("raw", type=PATH)
@click.argument("out", type=PATH)
@click.option("--report", type=PATH, required=True, metavar="DIR", help="Where report.html and report.json go.")
@click.option(
    "--models", type=PATH, metavar="DIR", help="Holds facenet.pt and dlib's .dat files. Else they are downloaded."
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
@click.option("--quarantine", type=PATH, metavar="DIR", help="Move the leaking files here.")
@click.option("--show-originals", is_flag=True, help="Show each listed file beside its original on the page.")
@click.option(
    "--rating-page", is_flag=True, help="Also write rating.html, on which people score faces blind. It shows originals."
)
@click.option(
    "--ratings", type=PATH, multiple=True, metavar="FILE", help="Scores saved from that page. May be repeated."
)
@click.option(
    "--sample",
    type=click.IntRange(1),
    default=AuditOptions.sample,
    help="Files for the tables of figures. Every file is checked for leaks.",
)
@click.option("--adaptive", is_flag=True, help="Also train an attacker on half the people, and attack the others.")
@data_set_options
@click.option("--mapping", type=PATH, metavar="FILE", help="What anonymize --rename wrote for OUT.")
@click.option("--keep", type=PATH, metavar="DIR", help="Consent photos of people who may be left as they are.")
@click.option("--keep-audio", is_flag=True, help="A sound track is no leak.")
@device_option
@version_option
def main(raw: Path, out: Path, report: Path, **options: Any) -> None:
    """Check whether the people in RAW can still be recognised in OUT, which any anonymizer may have written.

    Exits with 0 on a pass, 1 on a fail or an inconclusive audit, and 2 when the audit cannot start.
    """
    with explained():
        result = audit(raw, out, report, AuditOptions(**options), progress=True)
    for title, rows in (("unchecked", result["unchecked"]), ("leak", result["leaks"])):
        for row in rows[:SHOWN]:
            click.echo(printable(f"{title}: {row['path']}: {row['reason']}"))
        if len(rows) > SHOWN:
            click.echo(f"{title}: {len(rows) - SHOWN} more, which report.json lists")
    for remedy in dict.fromkeys(result["not_measured"].values()):
        click.echo(f"not measured: {remedy}")
    click.echo(f"{result['verdict'].capitalize()}. {' '.join(result['summary'])} See {report / 'report.html'}")
    sys.exit(0 if result["verdict"] == "pass" else 1)
