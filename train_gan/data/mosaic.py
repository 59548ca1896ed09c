"""The detector's training views: crops of crowded scenes, with portraits laid on them like prints and screens."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from anonymize.arrays import Array, Matrix, Pixels, Points
from anonymize.faces.align import MIRROR_FIVE, five_points, outline, resizing, scale_of, transform
from train_gan.data.augment import maybe_mirrored, occlude, spoil, warp
from train_gan.data.pack import Record

VIEW = 192
GIANT = 320  # Of a face this large a view shows only parts, and no part is a face.


def placing(
    rng: np.random.Generator, point: Array, zoom: float, degrees: float, margin: float, side: int = VIEW
) -> Matrix:
    """Zoom and turn about `point`, and put it anywhere in the view up to `margin` from its edge."""
    turn = zoom * np.exp(1j * np.radians(degrees))
    linear = np.array([(turn.real, -turn.imag), (turn.imag, turn.real)])
    return np.column_stack([linear, rng.uniform(margin, side - margin, 2) - linear @ point])


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def share_seen(marks: Array, side: int) -> Array:
    """How much of each box lies inside a square view."""
    seen = marks[:, :4].clip(0, side)
    return (seen[:, 2:] - seen[:, :2]).prod(1) / (marks[:, 2:4] - marks[:, :2]).prod(1).clip(1)


def moved_marks(marks: Array, matrix: Matrix, degrees: float) -> Array:
    """Boxes stay upright, and turn only by right angles."""
    centres, sizes = transform(matrix, (marks[:, :2] + marks[:, 2:4]) / 2), marks[:, 2:4] - marks[:, :2]
    halves = scale_of(matrix) * (sizes[:, ::-1] if round(degrees / 90) % 2 else sizes) / 2
    five = transform(matrix, marks[:, 5:].reshape(-1, 5, 2))
    return np.column_stack([centres - halves, centres + halves, marks[:, 4], five.reshape(-1, 10)])


def mirrored(view: Image.Image, marks: Array) -> tuple[Image.Image, Array]:
    five = marks[:, 5:].reshape(-1, 5, 2)[:, MIRROR_FIVE] * (-1, 1) + (VIEW - 1, 0)
    boxes = marks[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (VIEW - 1, 0, VIEW - 1, 0)
    return ImageOps.mirror(view), np.column_stack([boxes, marks[:, 4], five.reshape(-1, 10)])


def _portrait_mark(points: Points) -> Array:
    hull = outline(points)
    return np.array([[*hull.min(0), *hull.max(0), 1, *five_points(points).ravel()]])


def part_of_giant(record: Record, rng: np.random.Generator) -> tuple[Image.Image, Array]:
    """An eye, an ear, hair or a collar, as a phone's close-up shows them at full size."""
    photo, points = maybe_mirrored(record, rng)
    size = np.ptp(points[:, 0])
    point = (points.mean(0) + rng.normal(0, 0.45 * size, 2)).clip(20, np.subtract(photo.size, 20))
    matrix = placing(rng, point, log_uniform(rng, GIANT, 700) / size, rng.normal(0, 15), 80)
    return warp(photo, matrix, VIEW, sharp=True), _portrait_mark(transform(matrix, points))


def scene_view(photo: Image.Image, marks: Array, rng: np.random.Generator) -> tuple[Image.Image, Array]:
    centres, sizes = (marks[:, :2] + marks[:, 2:4]) / 2, marks[:, 2:4] - marks[:, :2]
    degrees = rng.normal(0, 8) + (90 * rng.integers(1, 4) if rng.random() < 0.03 else 0)
    if rng.random() < 0.75 and len(usable := np.flatnonzero((sizes.min(1) >= 12) & (marks[:, 4] > 0))):
        face = rng.choice(usable)
        size = np.sqrt(sizes[face].prod())
        point, zoom = centres[face], min(log_uniform(rng, 14, 70 if rng.random() < 0.6 else 170) / size, 2.5)
    else:
        point, zoom = rng.uniform(0.1, 0.9, 2) * photo.size, log_uniform(rng, 0.2, 1.8)
    matrix = placing(rng, point, max(zoom, 0.12), degrees, 16)
    marks = moved_marks(marks, matrix, degrees)
    marks[(sizes.min(1) < 12) & (zoom > 1.3), 4] = 0  # Enlarged, these are blots: they would teach false finds.
    return warp(photo, matrix, VIEW), marks


def _askew(photo: Image.Image, points: Points, rng: np.random.Generator) -> tuple[Image.Image, Points]:
    """Squashed, as a print or a screen is when it is turned away."""
    size = (np.array(photo.size) * rng.permutation([1, rng.uniform(0.4, 0.85)])).astype(int)
    return photo.resize(size.tolist()), transform(resizing(*size / photo.size), points)


def lay_portrait(view: Image.Image, marks: Array, record: Record, rng: np.random.Generator, size: float) -> Array:
    """Paste a portrait whose face is `size` pixels wide, and return the marks of what can still be seen."""
    photo, points = maybe_mirrored(record, rng)
    if rng.random() < 0.15:
        photo, points = _askew(photo, points, rng)
    degrees = rng.uniform(-180, 180) if rng.random() < 0.12 else rng.normal(0, 14)
    matrix = placing(
        rng, points.mean(0), size / np.ptp(points[:, 0]), degrees, 0 if rng.random() < 0.3 else min(size / 2, 70)
    )
    portrait = warp(spoil(photo, rng, 1.2), matrix, VIEW)
    sheet = warp(Image.new("L", photo.size, 255), matrix, VIEW)
    points = transform(matrix, points)
    if rng.random() < 0.25:  # a mask over the mouth, or something before the eyes or a cheek
        occlude(portrait, rng, points[rng.choice([57, 57, 51, 27, 3, 13])], 70 * scale_of(matrix) * rng.uniform(0.6, 1))
    view.paste(portrait, mask=sheet)
    opaque = np.pad(np.asarray(sheet) > 0, 1)
    corners = (marks[:, [0, 1, 2, 1, 0, 3, 2, 3]].reshape(-1, 4, 2) + 1).clip(0, VIEW + 1).astype(int)
    hidden = opaque[corners[..., 1], corners[..., 0]].sum(1)
    marks[hidden > 0, 4] = 0
    return np.vstack([marks[hidden < 4], _portrait_mark(points)])


def mosaic(
    photo: Image.Image, marks: Array, portraits: Sequence[Record], rng: np.random.Generator
) -> tuple[Pixels, Array]:
    """One view, with marks in the layout of `wider_scenes`."""
    view, marks = scene_view(photo, marks, rng)
    if (kind := rng.random()) < 0.32:
        if kind < 0.04:
            view, marks = Image.new("RGB", view.size, (int(rng.integers(256)),) * 3), marks[:0]
        sizes = [log_uniform(rng, 55, 190)] if kind < 0.2 else [log_uniform(rng, 16, 60) for _ in range(2)]
        for size in sizes:
            marks = lay_portrait(view, marks, portraits[int(rng.integers(len(portraits)))], rng, size)
    elif kind < 0.37:
        view, marks = part_of_giant(portraits[int(rng.integers(len(portraits)))], rng)
    if rng.random() < 0.5:
        view, marks = mirrored(view, marks)
    if rng.random() < 0.04:
        view = ImageEnhance.Brightness(view).enhance(rng.uniform(0.12, 0.4))
    return np.asarray(spoil(view, rng, 0.8) if rng.random() < 0.7 else view), marks
