"""The `anonymize` command."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from anonymize.options import LayoutName, Method, NoFace, Options
from anonymize.outcomes import GROUP_COUNTS, Status, Summary
from anonymize.usage import CONTEXT, PATH, data_set_options, device_option, explained, printable, version_option
lazy from anonymize.api import anonymize_folder

SHOWN = 20  # of a list that needs no action


def _shard(_context: click.Context, _option: click.Parameter, text: str) -> tuple[int, int]:
    if not (parts := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)) or not 1 <= int(parts[1]) <= int(parts[2]):
        raise click.BadParameter("Write I/N with I from 1 to N, such as 2/8.")
    return int(parts[1]), int(parts[2])


@click.command(context_settings=CONTEXT)
@click.argument("raw", type=PATH)
@click.argument("out", type=PATH)
@click.option("--method", type=click.Choice(Method, case_sensitive=False), default="gan", help="What a face becomes.")
@click.option(
    "--no-face",
    type=click.Choice(NoFace, case_sensitive=False),
    default="withhold",
    help="What to do with a photo or clip in which no face is found. It may hold one that was missed.",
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
@click.option("--keep", type=PATH, metavar="DIR", help="Leave alone the people whose consent photos are in DIR.")
@click.option("--keep-audio", is_flag=True, help="Keep the sound of videos. Voices identify people.")
@data_set_options
@click.option("--column", "columns", multiple=True, metavar="NAME", help="Another column of --labels to copy to OUT.")
@click.option("--copy", multiple=True, metavar="GLOB", help="Other files to copy as they are, such as '*.txt'.")
@click.option("--rename", is_flag=True, help="Replace the names of files and folders with keyed ones.")
@click.option(
    "--mapping", type=PATH, metavar="FILE", help="Where --rename keeps the old names.  [default: OUT.mapping.json]"
)
@click.option("--prune", is_flag=True, help="Remove the outputs whose source is gone.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option("--shard", default="1/1", callback=_shard, metavar="I/N", help="Do the Ith of N parts of the job.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers see RAW, OUT and the key.")
@device_option
@click.option("--weights", type=PATH, metavar="FILE", help="A generator from train-gan, in place of the shipped one.")
@click.option(
    "--key",
    type=PATH,
    metavar="FILE",
    help="The secret that picks the new faces, made if it does not exist.  [default: in your config folder]",
)
@click.option("--summary", "summary_file", type=PATH, metavar="FILE", help="Save the summary as JSON.")
@version_option
def main(raw: Path, out: Path, summary_file: Path | None, **options: Any) -> None:
    """Copy the photos and videos in RAW to OUT, with every face replaced by a person who does not exist.

    A face that cannot be replaced safely is covered. Hair, body, clothes, scene and file names can still identify a
    person. Exits with 0 when everything was delivered, 1 when some was not, and 2 when the run cannot start or go on.
    """
    with explained():
        summary = anonymize_folder(raw, out, Options(**options), summary_file=summary_file, progress=True)
    click.echo("\n".join(map(printable, describe(summary))))
    if options["dry_run"]:
        click.echo("--dry-run was given, so nothing was changed.")
    if not options["check"]:
        click.echo("--no-check was given, so faces in OUT may still be recognisable.")
    sys.exit(0 if summary.complete else 1)


def _listed(title: str, lines: list[str], limit: int | None = SHOWN) -> Iterator[str]:
    yield from (f"{title}: {line}" for line in lines[:limit])
    if limit and len(lines) > limit:
        yield f"{title}: {len(lines) - limit} more, which --summary FILE lists"


def describe(summary: Summary) -> Iterator[str]:
    counts = [f"{summary.delivered} delivered", *[f"{summary.copied} copied"] * bool(summary.copied)]
    for status in (Status.SKIPPED, Status.PLANNED, Status.PRUNED, Status.ORPHANED, Status.WITHHELD, Status.FAILED):
        lines = [f"{outcome.path}: {outcome.reason}" for outcome in summary.with_status(status)]
        yield from _listed(status, lines, SHOWN if status in (Status.SKIPPED, Status.PLANNED) else None)
        if lines or status in (Status.WITHHELD, Status.FAILED):
            counts.append(f"{len(lines)} {status}")
    yield from _listed("kept", sorted(summary.kept_files))
    if summary.labels or summary.subjects:
        yield from _listed("covered", sorted(summary.covered_files))
    for title, groups in (("subject", summary.subjects), ("label", summary.labels)):
        rows = [
            f"{name}: {', '.join(f'{groups[name][fate]} {fate}' for fate in GROUP_COUNTS)}" for name in sorted(groups)
        ]
        yield from _listed(title, rows)
    for path, count in summary.removed_entries.items():
        yield f"{path}: {count} entries were removed, because their files are not in OUT."
    if summary.layout != LayoutName.PLAIN:
        yield f"Layout: {summary.layout}."
    kept = f", {summary.kept} kept" if summary.kept else ""
    yield f"Faces: {summary.replaced} replaced, {summary.covered} covered{kept}."
    yield f"Files: {', '.join(counts)}."
    if summary.reused:
        yield f"{summary.reused} of those delivered were finished by an earlier run."
    if summary.without_face:
        yield f"{summary.without_face} were delivered with no face found. Look at them before you share them."
    if summary.with_status(Status.WITHHELD):
        yield "If the withheld files show nobody, --no-face copy delivers them."
    if summary.mapping:
        yield f"{summary.mapping} holds the old names. Keep it private."
