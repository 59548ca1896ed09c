"""Each command prints one of the model card's tables."""

from pathlib import Path

import click
import torch

from anonymize.devices.choice import device_name
from eval.card import clues, fairness, labels, motion, strangers, texture
from eval.judges.files import DLIB_LANDMARKS, FACENET, MissingModelError
from eval.judges.finders import Finders
from eval.judges.recognisers import FaceNet
from train_gan.data.pack import read_pack
from train_gan.data.sources import celeba_photos
from train_gan.plan import Run

_PATH = click.Path(exists=True, path_type=Path)
_MODELS = click.option("--models", type=_PATH, help="A folder with facenet.pt, as for privacy-audit.")
_WEIGHTS = click.option("--weights", type=_PATH, help="A generator in place of the shipped one.")
_COUNT = click.option(
    "--count", type=click.IntRange(10), default=5000, show_default=True, help="At most so many photos."
)


def _facenet(models: Path | None) -> FaceNet:
    try:
        return FaceNet(FACENET.locate(models), torch.device(device_name("auto")))
    except MissingModelError as error:
        raise click.UsageError(str(error)) from error


@click.group(help=__doc__)
def main() -> None: ...


@main.command("fairness", help=fairness.__doc__)
@click.argument("utkface", type=_PATH)
@_MODELS
@_WEIGHTS
@_COUNT
def _fairness(utkface: Path, models: Path | None, weights: Path | None, count: int) -> None:
    click.echo("\n".join(fairness.fairness(utkface, _facenet(models), weights, count)))


@main.command("labels", help=labels.__doc__)
@click.argument("celeba", type=_PATH)
@click.argument("attributes", type=_PATH)
@_WEIGHTS
@_COUNT
def _labels(celeba: Path, attributes: Path, weights: Path | None, count: int) -> None:
    click.echo("\n".join(labels.labels_kept(celeba_photos(celeba, None), attributes, weights, count)))


@main.command("strangers", help=strangers.__doc__)
@click.argument("celeba", type=_PATH)
@_MODELS
@_WEIGHTS
@_COUNT
def _strangers(celeba: Path, models: Path | None, weights: Path | None, count: int) -> None:
    click.echo("\n".join(strangers.strangers(celeba_photos(celeba, None), _facenet(models), weights, count)))


@main.command("clues", help=clues.__doc__)
@click.argument("run", type=_PATH)
@_COUNT
def _clues(run: Path, count: int) -> None:
    records = sorted(read_pack(Run(run).pack("celeba")), key=lambda record: record.label)
    click.echo("\n".join(clues.clues(records[:count])))


@main.command("texture", help=texture.__doc__)
@click.argument("raw", type=_PATH)
@click.argument("outputs", type=_PATH, nargs=-1, required=True)
@_MODELS
def _texture(raw: Path, outputs: tuple[Path, ...], models: Path | None) -> None:
    facenet, finders = _facenet(models), Finders(DLIB_LANDMARKS.locate(models))
    click.echo("\n".join(texture.texture(raw, {path.name: path for path in outputs}, finders, facenet)))


@main.command("motion", help=motion.__doc__)
@click.argument("raw", type=_PATH)
@click.argument("out", type=_PATH)
@_MODELS
@click.option("--every", type=click.IntRange(1), default=1, help="FaceNet sees one face in so many.")
def _motion(raw: Path, out: Path, models: Path | None, every: int) -> None:
    facenet = _facenet(models)
    for line in motion.motion(raw, out, Finders(DLIB_LANDMARKS.locate(models)), facenet, every):
        click.echo(line)


if __name__ == "__main__":
    main()
