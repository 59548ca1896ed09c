"""Boxes that come with a data set. Each marks a face, whether or not the detector sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from anonymize.arrays import Array
from anonymize.errors import FileError
from anonymize.faces.finds import SURE, Find, merged, overlaps

SAME_FACE = 0.25  # People and detectors draw very different boxes around one face.
_FIVE_IN_BOX = np.array([(0.28, 0.4), (0.72, 0.4), (0.5, 0.58), (0.32, 0.75), (0.68, 0.75)])


@dataclass(frozen=True, slots=True)
class Hint:
    box: tuple[float, float, float, float]  # left, top, right, bottom, in the upright photo
    scale: float = 0  # If not 0, the box is for a photo that is this wide and high.
    frame: int | None = None  # None is every frame.
    typed: bool = False  # by the user, for a face that would otherwise be missed


def boxes_in(hints: Iterable[Hint], shape: tuple[int, ...]) -> list[Array]:
    """In pixels, for a photo of this shape. A data set's own that miss the photo are left out."""
    size = np.array(shape[1::-1])
    boxes = []
    for hint in hints:
        box = np.array(hint.box) * (np.tile(size, 2) / hint.scale if hint.scale else 1)
        if (np.minimum(box[2:], size) - box[:2].clip(0) >= 1).all():
            boxes.append(box)
        elif hint.typed:
            raise FileError(f"its box in the labels is outside it: upright, it is {size[0]} x {size[1]} pixels")
    return boxes


def with_hints(finds: Sequence[Find], boxes: Sequence[Array]) -> list[Find]:
    """The finds, and a sure one at each box that has none."""
    result = list(finds)
    for box in boxes:
        near = [find for find in finds if overlaps(box, find.box[None])[0] > SAME_FACE]
        if not any(find.score >= SURE for find in near):
            guess = Find(box, box[:2] + _FIVE_IN_BOX * (box[2:] - box[:2]), SURE)
            result.append(replace(guess, five=near[0].five) if near else guess)
    return merged(result) if boxes else result
