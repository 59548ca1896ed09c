"""Cut training views out of photos, and spoil them as cameras, screens and prints do."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from anonymize.arrays import Matrix, Points
from anonymize.faces.align import MIRROR, compose, invert, scale_of
from train_gan.data.pack import Record

_TO_PIXEL_CENTRES = np.array([(1, 0, -0.5), (0, 1, -0.5)])


def held_out(person: int) -> bool:
    """One person in twenty is kept from every stage, to measure on."""
    return person % 20 == 0


def warp(photo: Image.Image, matrix: Matrix, size: int, *, sharp: bool = False) -> Image.Image:
    if (shrink := int(1 / scale_of(matrix))) > 1:
        photo = photo.reduce(shrink)
        matrix = compose(matrix, np.array([(shrink, 0, (shrink - 1) / 2), (0, shrink, (shrink - 1) / 2)]))
    backward = compose(invert(_TO_PIXEL_CENTRES), compose(invert(matrix), _TO_PIXEL_CENTRES))
    resample = Image.Resampling.BICUBIC if sharp else Image.Resampling.BILINEAR
    return photo.transform((size, size), Image.Transform.AFFINE, tuple(backward.ravel()), resample)


def jitter(rng: np.random.Generator, size: int, degrees: float, zoom: float, shift: float) -> Matrix:
    """A random similarity about the middle of a square. The amounts are standard deviations."""
    turn = np.exp(rng.normal(0, zoom) + 1j * np.radians(rng.normal(0, degrees)))
    linear = np.array([(turn.real, -turn.imag), (turn.imag, turn.real)])
    middle = np.full(2, (size - 1) / 2)
    return np.column_stack([linear, middle - linear @ middle + rng.normal(0, shift, 2)])


def maybe_mirrored(record: Record, rng: np.random.Generator) -> tuple[Image.Image, Points]:
    photo = record.photo()
    if rng.random() < 0.5:
        return photo, record.marks
    return ImageOps.mirror(photo), record.marks[MIRROR] * (-1, 1) + (photo.width - 1, 0)


def spoil(image: Image.Image, rng: np.random.Generator, strength: float = 1) -> Image.Image:
    """Exposure, colour cast, haze, grey, blur and compression, each by chance."""
    if rng.random() < 0.7:
        gain = np.exp(strength * (rng.normal(-0.08, 0.25) + rng.normal(0, 0.06, (3, 1))))
        haze = strength * 0.3 * rng.random() ** 4
        curve = np.linspace(0, 1, 256) ** np.exp(strength * rng.normal(0, 0.2)) * gain * (1 - haze) + haze * 0.7
        image = image.point((curve.clip(0, 1) * 255).round().astype(int).ravel().tolist())
    if rng.random() < 0.08 * strength:
        image = image.convert("L").convert("RGB")
    if rng.random() < 0.3:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.4, 0.8 + strength)))
    if rng.random() < 0.15 * strength:
        image.save(buffer := io.BytesIO(), "JPEG", quality=int(rng.integers(20, 80)))
        image = Image.open(buffer).convert("RGB")
    return image


def occlude(image: Image.Image, rng: np.random.Generator, centre: Points, size: float) -> None:
    """Paint a blob of one colour, about `size` pixels wide, in place of a hand, mask or microphone."""
    radii = size * rng.uniform(0.3, 0.6, 2)
    colour = (rng.integers(256) + rng.normal(0, 25, 3)).clip(0, 255).astype(int)
    ImageDraw.Draw(image).ellipse([*(centre - radii), *(centre + radii)], tuple(colour.tolist()))
