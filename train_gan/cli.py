"""The `train-gan` command."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from anonymize.nets.kinds import Kind
from anonymize.usage import CONTEXT, device_option, explained, version_option
from train_gan.plan import Plan
from train_gan.recipes import BATCH_ON_CPU, DEFAULT, PAPER, RECIPES
lazy from anonymize.devices.choice import device_name
lazy from train_gan.api import train_gan
lazy from train_gan.data.sources import find_celeba
lazy from train_gan.prepare import Data

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_WEIGHT = click.FloatRange(0, 1e6)
_HELPERS = [kind for kind in Kind if kind is not Kind.GENERATOR]
_SEARCH = "\0"  # What a bare --celeba stands for. No path holds it.


@click.command(context_settings=CONTEXT)
@click.option(
    "--celeba",
    is_flag=False,
    flag_value=_SEARCH,
    metavar="[DIR]",
    help="Train on CelebA's aligned photos. Without DIR, look in the usual places and then download them.",
)
@click.option("--identities", type=_FILE, help="identity_CelebA.txt, if it is elsewhere.")
@click.option("--folder", type=_FOLDER, help="Train on PERSON/PHOTO folders instead.")
@click.option("--labels", type=_FILE, metavar="FILE.csv", help="Says who is in each photo of --folder: path, subject.")
@click.option(
    "--recipe",
    type=click.Choice(list(RECIPES)),
    default=DEFAULT.name,
    help="Ours, the paper's, or a quicker one that goes on from the shipped generator.",
)
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The run's folder.  [default: runs/RECIPE]"
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 1e7, min_open=True),
    help="A bound on the whole command.  [default: 120 to train the generator, and more for each --retrain]",
)
@click.option(
    "--retrain",
    type=click.Choice([*map(str, _HELPERS), "all"]),
    multiple=True,
    help="Train this network too, rather than use the shipped one. May be repeated.",
)
@click.option("--warm", is_flag=True, help="The networks that are trained go on from the shipped ones.")
@click.option("--sphereface", type=_FILE, help="The published sphere20a weights, or a sphereface.safetensors.")
@click.option("--utkface", type=_FOLDER, help="UTKFace's aligned crops. The checker and the detector need them.")
@click.option("--wider", type=_FOLDER, help="WIDER_train and wider_face_split, to retrain the detector.")
@click.option("--sharp", type=_FOLDER, help="Sharp portraits with faces 250 px or wider, to retrain the enlarger.")
@click.option("--teacher", type=_FILE, help="dlib's 68-point predictor.  [default: from Debian's libdlib-data]")
@click.option("--batch", type=click.IntRange(4), help="The generator's, over all processes.  [default: the recipe's]")
@click.option("--reconstruction", type=_WEIGHT, help="That loss's weight.  [default: the recipe's]")
@click.option("--identity", type=_WEIGHT, help="That loss's weight; 0 leaves it out.  [default: the recipe's]")
@device_option
@click.option("--seed", type=click.IntRange(0), default=0)
@version_option
def main(celeba: str | None, recipe: str, retrain: tuple[str, ...], device: str, **options: Any) -> None:
    """Train a generator for `anonymize --weights`. The same command resumes a run that was stopped."""
    since, given = time.monotonic(), {name: value for name, value in options.items() if value is not None}
    if (celeba is None) == ("folder" not in given):
        raise click.UsageError("Say what to train on, with either --celeba [DIR] or --folder DIR.")
    every = [kind for kind in _HELPERS if kind is not Kind.ENLARGER or "sharp" in given]
    kinds = {kind for name in retrain for kind in (every if name == "all" else [Kind(name)])}
    out, minutes = given.pop("out", Path("runs", recipe)), given.pop("minutes", None)
    with explained(FloatingPointError):
        if celeba == _SEARCH:
            given["celeba"], since = find_celeba(), time.monotonic()
        elif celeba is not None:
            given["celeba"] = _FOLDER.convert(celeba, None, None)
        changes = {"batch": BATCH_ON_CPU} if recipe != PAPER.name and device_name(device) == "cpu" else {}
        changes |= {name: given.pop(name) for name in ("batch", "reconstruction", "identity") if name in given}
        plan = Plan.share_out(kinds, minutes, given.pop("seed"), replace(RECIPES[recipe], **changes))  # type: ignore[arg-type]
        written = train_gan(Data(**given), out, plan, device, minutes and since)
    for path in written:
        click.echo(f"Wrote {path}")
