"""The `face-search` command."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from anonymize.usage import CONTEXT, PATH, device_option, explained, printable, version_option
from eval.retrieval.method import Backbone, Head, Loss, Method, Searcher
lazy from eval.retrieval import api
lazy from eval.retrieval.collection import Answer
lazy from eval.retrieval.models import load_model
lazy from eval.retrieval.reader import Reader
lazy from eval.retrieval.scoring import evaluate
lazy from eval.retrieval.training import train
lazy from train_gan.data.sources import is_celeba
lazy from train_gan.prepare import Data

SHOWN = 20
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_backbone = click.option(
    "--backbone",
    type=click.Choice([*map(str, Searcher)], case_sensitive=False),
    help="facenet is frozen, and more accurate.  [default: the index's, or ours]",
)
_weights = click.option("--weights", type=_FILE, help="What face-search train wrote.  [default: the shipped model]")
_models = click.option("--models", type=_FOLDER, metavar="DIR", help="Holds facenet.pt. Else it is downloaded.")
_threshold = click.option(
    "--threshold", type=click.FloatRange(-1, 1), help="The cosine from which a face matches.  [default: the model's]"
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each photo.")
_report = click.option("--report", type=PATH, metavar="DIR", help="Write a contact sheet, DIR/report.html.")


@click.group(context_settings=CONTEXT)
@version_option
def main() -> None:
    """Find one person in a collection of photos and clips."""


@main.command("index")
@click.argument("photos", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="INDEX", help="A folder. It will hold biometric data.")
@click.option("--source", metavar="NAME", help="This camera or site.  [default: the index folder's name]")
@_backbone
@_weights
@_models
@device_option
def _index(photos: Path, out: Path, **options: Any) -> None:
    """Add the faces in PHOTOS to an index. The same command resumes, and takes in what has changed.

    Exits with 1 if a file could not be read.
    """
    with explained():
        done = api.index(photos, out, **options, progress=True)
    for path, reason in done.failed.items():
        click.echo(printable(f"failed: {path}: {reason}"))
    for path in done.faceless[:SHOWN]:
        click.echo(printable(f"no face: {path}"))
    click.echo(
        f"Added {done.faces:,} faces from {done.files:,} files, of which {len(done.faceless):,} show none. "
        f"{done.unchanged:,} files were unchanged, {done.removed:,} gone, and {len(done.failed):,} failed."
    )
    sys.exit(bool(done.failed))


def _print(answers: Sequence[Answer], *, as_json: bool) -> None:
    for answer in answers:
        if as_json:
            click.echo(json.dumps({name: value for name, value in asdict(answer).items() if value != ""}))
            continue
        which = f" (the face at {answer.box[0]}, {answer.box[1]}, of {answer.faces})" if answer.faces > 1 else ""
        count = f"{len(answer.matches):,} file{'s' * (len(answer.matches) > 1)}" if answer.matches else "nobody matches"
        click.echo(printable(f"{answer.query}{which}: {answer.error or count}"))
        for match in answer.matches:
            when, box = "" if match.time is None else f"  at {match.time:.1f} s", " ".join(map(str, match.box))
            click.echo(printable(f"  {match.score:.3f}  {match.path}{when}  box {box}  source {match.source}"))


@main.command("find")
@click.argument("index", type=PATH)
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
@click.option("--top", type=click.IntRange(1), metavar="K", help="The K best files, whatever their score.")
@_threshold
@_json
@_report
@_models
@device_option
def _find(index: Path, photos: Sequence[str], *, as_json: bool, **options: Any) -> None:
    """List the files that show the person in each PHOTO, best first. Exits with 1 if a PHOTO could not be used."""
    with explained():
        _print(answers := api.find(index, photos, **options), as_json=as_json)
    sys.exit(any(answer.error for answer in answers))


@main.command("forget")
@click.argument("index", type=PATH)
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True)
@_threshold
@_json
@_report
@_models
@device_option
def _forget(index: Path, photos: Sequence[str], *, as_json: bool, **options: Any) -> None:
    """Remove from the index what find would list, and list it. The files themselves are left alone."""
    with explained():
        _print(answers := api.find(index, photos, **options, forget=True), as_json=as_json)
    if any(answer.matches for answer in answers):
        click.echo(
            "These faces are gone from the index; their files are not. If the index is shared, push it again, and "
            "have each other source that is named forget them too.",
            err=True,
        )
    sys.exit(any(answer.error for answer in answers))


@main.command("push")
@click.argument("index", type=PATH)
@click.argument("shared", type=PATH)
def _push(index: Path, shared: Path) -> None:
    """Publish this source's part of the index in the folder SHARED."""
    with explained():
        click.echo(printable(f"Wrote {api.push(index, shared)}"))


@main.command("pull")
@click.argument("index", type=PATH)
@click.argument("shared", type=PATH)
def _pull(index: Path, shared: Path) -> None:
    """Copy the other sources' parts from SHARED, so that find searches them too."""
    with explained():
        click.echo(printable(f"Pulled {', '.join(api.pull(index, shared)) or 'nothing: no other source has pushed'}."))


@main.command("eval")
@click.argument("photos", type=_FOLDER)
@click.option("--pairs", type=_FILE, help="LFW's pairs.txt, for verification accuracy and the ROC.")
@click.option("--top", type=click.IntRange(1), multiple=True, default=(1, 10), metavar="K", help="May be repeated.")
@_backbone
@_weights
@_models
@device_option
def _eval(photos: Path, pairs: Path | None, top: Sequence[int], backbone: str | None, **options: Any) -> None:
    """Print a model's retrieval precision and recall on PERSON/PHOTO folders, in percent, as JSON."""
    with explained():
        reader = Reader(load_model(Searcher(backbone or Searcher.OURS), **options), options["device"])
        click.echo(json.dumps(evaluate(reader, photos, pairs, top, progress=True)))


@main.command("train")
@click.argument("data", type=_FOLDER)
@click.option("--out", type=PATH, default="runs/search", metavar="RUN", help="It will hold DATA's faces.")
@click.option("--minutes", type=click.FloatRange(0, 1e7, min_open=True), default=60.0, help="Of training.")
@click.option("--loss", type=click.Choice(Loss, case_sensitive=False), default="double")
@click.option("--mining/--no-mining", default=True, help="Take each anchor's nearest negative in the batch (OHNM).")
@click.option("--subspaces", type=click.IntRange(1, 1000), default=Method.subspaces, help="1 turns them off.")
@click.option("--head", type=click.Choice(Head, case_sensitive=False), default="focal", help="The classifier's loss.")
@click.option("--backbone", type=click.Choice(Backbone, case_sensitive=False), default="resnet")
@click.option("--warm", is_flag=True, help="Go on from the shipped model.")
@click.option("--identities", type=_FILE, help="identity_CelebA.txt, if DATA is CelebA and it is elsewhere.")
@click.option("--labels", type=_FILE, metavar="FILE.csv", help="Says who is in each photo: path, subject.")
@click.option("--utkface", type=_FOLDER, help="UTKFace's aligned crops, from which it also learns sex and age.")
@click.option("--teacher", type=_FILE, help="dlib's 68-point predictor.  [default: from Debian's libdlib-data]")
@click.option("--seed", type=click.IntRange(0), default=0)
@device_option
def _train(data: Path, out: Path, minutes: float, seed: int, device: str, **options: Any) -> None:
    """Train a model on CelebA or on PERSON/PHOTO folders. The same command resumes a run that was stopped."""
    method = Method(**{name: options.pop(name) for name in vars(Method())})
    given = {name: value for name, value in options.items() if value is not None}
    with explained(FloatingPointError):
        given["celeba" if "identities" in given or ("labels" not in given and is_celeba(data)) else "folder"] = data
        click.echo(printable(f"Wrote {train(Data(**given), out, method, minutes, seed, device)}"))
