"""Bring generated chips back into their photos, with each photo's own grain."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from anonymize.arrays import Array, Matrix, Pixels, Points
from anonymize.devices.base import Device, OnDevice
from anonymize.faces.align import CHIP, compose, invert, outline, resizing, scale_of, transform
from anonymize.faces.finds import Find
from anonymize.faces.warp import Region, from_region, padded, region_around
from anonymize.replace.guides import FEATHER, HOLE

MAX_GRAIN = 5  # grey levels
_WHOLE = 128  # The rim's weight where it is all source. Times a grey level, it fits 16 bits.


@dataclass(frozen=True)
class Patch:
    """New pixels for a region. `core` marks those that show nothing of the source; `reach` adds the faded rim."""

    region: Region
    pixels: Pixels
    core: Array
    reach: Array

    def hides(self, find: Find, shape: tuple[int, ...]) -> bool:
        """Whether nearly all is repainted that a photo of this shape shows of a find's middle."""
        middle = region_around(find.centre + 0.33 * np.array([-find.sides, find.sides]), 0, shape)
        rows, columns = (
            slice(max(span.start - own.start, 0), max(span.stop - own.start, 0))
            for span, own in zip(middle, self.region, strict=True)
        )
        return bool(self.core[rows, columns].sum() > 0.8 * math.prod(span.stop - span.start for span in middle))


@dataclass(frozen=True)
class Chip:
    """A face cut out of its photo."""

    photo: Pixels
    landmarks: Points  # in the photo
    matrix: Matrix  # from the photo to the chip
    pixels: Pixels
    distance: Array  # from the face's outline

    def alone(self) -> Chip:
        """As if its photo were the chip itself, which is much quicker to paint than a large face."""
        return Chip(self.pixels, transform(self.matrix, self.landmarks), resizing(1, 1), self.pixels, self.distance)

    @cached_property
    def region(self) -> Region:
        """The part of the photo that the new face can reach."""
        return region_around(outline(self.landmarks), (HOLE + FEATHER + 1) / scale_of(self.matrix), self.photo.shape)

    @cached_property
    def from_region(self) -> Matrix:
        return compose(self.matrix, from_region(self.region))

    @property
    def rim(self) -> Pixels:
        weights = cv2.convertScaleAbs(np.clip(self.distance - HOLE, 0, FEATHER), alpha=_WHOLE / FEATHER)
        return cv2.cvtColor(weights, cv2.COLOR_GRAY2RGB)


def _grain_only(device: Device, detail: OnDevice, core: OnDevice) -> OnDevice:
    """Keep detail as faint as the face's median grain. Stronger detail is an edge, a mole or a wrinkle, and goes."""
    arrays, strength, step = device.arrays, abs(detail), max(detail.shape[1] // 48, 1)
    sample, inside = strength[:, ::step, ::step, 1], core[:, ::step, ::step]
    half = inside.sum((1, 2)) / 2
    median = sum(((sample > level) & inside).sum((1, 2)) > half for level in range(MAX_GRAIN))
    room = arrays.asarray(4 * median + 2, dtype=arrays.int16)[:, None, None, None] - strength
    room *= room > 0
    return arrays.maximum(arrays.minimum(detail, room), -room)


def _blend(device: Device, size: tuple[int, int], faces: Sequence[tuple[Chip, Pixels]]) -> Iterator[Patch]:
    arrays, chips = device.arrays, [chip for chip, _ in faces]
    matrices = [invert(chip.from_region) for chip in chips]

    def back(images: Sequence[Pixels], *, sharp: bool) -> OnDevice:
        views = zip(images, matrices, strict=True)
        return device.warp(
            [(x, compose(m, resizing(CHIP / len(x), CHIP / len(x)))) for x, m in views], size, sharp=sharp
        )

    originals = device.put(np.stack([padded(chip.photo[chip.region], size) for chip in chips]))
    rim = back([chip.rim for chip in chips], sharp=False)
    core, reach = rim[..., 0] <= 1, rim[..., 0] < _WHOLE - 1
    detail = arrays.asarray(originals, dtype=arrays.int16) - back([chip.pixels for chip in chips], sharp=True)
    grain = _grain_only(device, detail, core)
    detail -= grain
    detail *= rim
    detail += _WHOLE // 2
    detail //= _WHOLE
    detail += grain
    detail += back([result for _, result in faces], sharp=True)
    blended = arrays.asarray(arrays.clip(detail, 0, 255, out=detail), dtype=arrays.uint8)
    for chip, *layers in zip(chips, *map(device.get, (blended, core, reach)), strict=True):
        height, width, _ = chip.photo[chip.region].shape
        yield Patch(chip.region, *(layer[:height, :width].view(np.uint8) for layer in layers))


def blend(device: Device, chips: Sequence[Chip], results: Sequence[Pixels]) -> list[Patch]:
    """`results` are the chips as the generator repainted them, at any size.

    What a photo has and its chip lacks is fine detail. The rim keeps all of it, so there is no seam at any size.
    The core keeps only grain: sensor noise, print dots and moiré.
    """
    by_size = defaultdict(list)
    for number, chip in enumerate(chips):
        height, width = (side + -side % device.size_step for side in chip.photo[chip.region].shape[:2])
        by_size[width, height].append(number)
    patches: dict[int, Patch] = {}
    for size, numbers in by_size.items():
        faces = [(chips[number], results[number]) for number in numbers]
        patches |= zip(numbers, device.in_batches(partial(_blend, device, size), faces), strict=True)
    return [patches[number] for number in range(len(chips))]
