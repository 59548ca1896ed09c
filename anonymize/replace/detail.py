"""Make a generated chip as sharp as the large face that it replaces."""

from collections.abc import Sequence

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import Device, Network
from anonymize.faces.align import CHIP, ENLARGED, compose, resizing, scale_of
from anonymize.replace.blend import Chip

FROM_ZOOM, FULL_ZOOM = 1.4, 1.8  # Photo pixels to a chip pixel. Detail fades in between the two.
MAX_GAIN = 1.4
_SIDE = CHIP * ENLARGED


def _enlarged(image: Array, interpolation: int = cv2.INTER_CUBIC) -> Array:
    return cv2.resize(image, (_SIDE, _SIDE), interpolation=interpolation)


def _strength(detail: Array, weights: Array) -> float:
    return cv2.norm(detail * weights) + 1


def _sharpened(chip: Chip, source: Pixels, result: Pixels, detail: Array) -> Pixels:
    """One number is taken from the source: how much detail it has beyond its chip. A blurred face stays blurred."""
    inside = _enlarged(np.clip((2 - chip.distance) / 3, 0, 1), cv2.INTER_LINEAR)
    grey = cv2.cvtColor(source, cv2.COLOR_RGB2GRAY).astype(np.float32)
    own = grey - _enlarged(cv2.resize(grey, (CHIP, CHIP), interpolation=cv2.INTER_AREA))
    fade = min((1 / scale_of(chip.matrix) - FROM_ZOOM) / (FULL_ZOOM - FROM_ZOOM), 1)
    gain = fade * min(_strength(own, inside) / _strength(detail, inside), MAX_GAIN)
    return cv2.add(_enlarged(result), cv2.cvtColor(gain * inside * detail, cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)


def with_detail(device: Device, enlarger: Network, chips: Sequence[Chip], results: Sequence[Pixels]) -> list[Pixels]:
    """The results, of which those for large faces are enlarged."""
    detailed = list(results)
    if large := [number for number, chip in enumerate(chips) if scale_of(chip.matrix) < 1 / FROM_ZOOM]:
        views = [(chips[n].photo, compose(resizing(ENLARGED, ENLARGED), chips[n].matrix)) for n in large]
        (details,) = enlarger(np.stack([results[number] for number in large]))
        for number, source, detail in zip(large, device.cut(views, _SIDE, sharp=True), details, strict=True):
            detailed[number] = _sharpened(chips[number], source, results[number], detail)
    return detailed
