"""The `anonymize` command."""

import sys
from pathlib import Path
from typing import Any

import click

from anonymize.errors import SetupError
from anonymize.options import Method, NoFace, Options
from anonymize.outcomes import Status, Summary
lazy from anonymize.api import anonymize_folder

SKIPPED_SHOWN = 20
_PATH = click.Path(path_type=Path)


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("raw", type=_PATH)
@click.argument("out", type=_PATH)
@click.option("--method", type=click.Choice(Method, case_sensitive=False), default="gan", help="What a face becomes.")
@click.option(
    "--no-face",
    type=click.Choice(NoFace, case_sensitive=False),
    default="withhold",
    help="What to do with a photo in which no face is found. It may hold one that was missed.",
)
@click.option("--aligned", is_flag=True, help="Each photo is a ready crop of one face: skip the detector.")
@click.option(
    "--no-check",
    "check",
    flag_value=False,
    default=True,
    show_default=False,
    help="Deliver the generator's raw output, even where it looks like its source. For measuring, not for sharing.",
)
@click.option("--device", default="auto", help="cpu, cuda or cuda:N. auto takes CUDA when there is one.")
@click.option("--weights", type=_PATH, metavar="FILE", help="A generator from train-gan, in place of the shipped one.")
@click.option(
    "--key",
    type=_PATH,
    metavar="FILE",
    help="The secret that picks the new faces, made if it does not exist.  [default: in your config folder]",
)
@click.option("--summary", "summary_file", type=_PATH, metavar="FILE", help="Save the summary as JSON.")
@click.version_option(package_name="face-anonymizer")
def main(raw: Path, out: Path, summary_file: Path | None, **options: Any) -> None:
    """Copy the photos in RAW to OUT, with every face replaced by a person who does not exist.

    A face that cannot be replaced safely is covered. Hair, body, clothes, scene and file names can still identify a
    person. Exits with 0 when every photo was delivered, 1 when some were not, and 2 when the run cannot start.
    """
    try:
        summary = anonymize_folder(raw, out, Options(**options), summary_file=summary_file, progress=True)
    except SetupError as error:
        raise click.UsageError(str(error)) from error
    click.echo(describe(summary))
    if not options["check"]:
        click.echo("--no-check was given, so faces in OUT may still be recognisable.")
    sys.exit(0 if summary.complete else 1)


def printable(text: str) -> str:
    """A file's name must not break a line or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe(summary: Summary) -> str:
    lines, counts = [], [f"{summary.delivered} delivered"]
    for status in (Status.SKIPPED, Status.ORPHANED, Status.WITHHELD, Status.FAILED):
        outcomes = summary.with_status(status)
        shown = outcomes[:SKIPPED_SHOWN] if status is Status.SKIPPED else outcomes
        lines += [printable(f"{status}: {outcome.path}: {outcome.reason}") for outcome in shown]
        if len(shown) < len(outcomes):
            lines.append(f"{status}: {len(outcomes) - len(shown)} more, which --summary FILE lists")
        if outcomes or status in (Status.WITHHELD, Status.FAILED):
            counts.append(f"{len(outcomes)} {status}")
    lines += [f"Faces: {summary.replaced} replaced, {summary.covered} covered.", f"Files: {', '.join(counts)}."]
    if summary.reused:
        lines.append(f"{summary.reused} of those delivered were finished by an earlier run.")
    if summary.without_face:
        lines.append(f"{summary.without_face} were delivered with no face found. Look at them before you share them.")
    if summary.with_status(Status.WITHHELD):
        lines.append("If the withheld photos show nobody, --no-face copy delivers them.")
    return "\n".join(lines)
