"""The two kinds of generator, behind one call: chips in, patches out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import Device, Network
from anonymize.faces.align import CHIP, CHIP_IN_PORTRAIT, PORTRAIT, compose, invert, resizing, transform
from anonymize.nets.weights import Weights
from anonymize.replace.blend import Chip, Patch, blend
from anonymize.replace.detail import with_detail
from anonymize.replace.guides import MEASURED, PEN, ShapeBasis, gaze_of
from anonymize.replace.pseudonyms import Pseudonym
from anonymize.replace.texture import with_traces

_CHIP_IN_WHOLE = compose(resizing(CHIP / PORTRAIT[0], CHIP / PORTRAIT[1]), CHIP_IN_PORTRAIT)


def _finished(source: Pixels, generated: Array) -> Pixels:
    """As 8-bit pixels, and with no colour if the source has none."""
    result = cv2.convertScaleAbs(np.maximum(generated, 0))
    if np.ptp(source[::8, ::8], axis=2).max() <= 2:
        return cv2.cvtColor(cv2.cvtColor(result, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return result


@dataclass(frozen=True)
class BlindPainter:
    """The default recipe's generator, which paints a pseudonym without seeing the face."""

    attempts: ClassVar[int] = 20
    device: Device
    generator: Network
    enlarger: Network
    shapes: ShapeBasis
    condition: int  # How many numbers it takes. A generator in format 1 is not told the last, the gaze.

    def paint(self, chips: Sequence[Chip], traits: Array, pseudonyms: Sequence[Pseudonym]) -> list[Patch]:
        inputs = map(self._inputs, chips, traits, pseudonyms, strict=True)
        (generated,) = self.generator(*map(np.stack, zip(*inputs, strict=True)))
        results = [_finished(chip.pixels, with_traces(chip, new)) for chip, new in zip(chips, generated, strict=True)]
        return blend(self.device, chips, with_detail(self.device, self.enlarger, chips, results))

    def _inputs(self, chip: Chip, traits: Array, pseudonym: Pseudonym) -> tuple[Array, ...]:
        landmarks = transform(chip.matrix, chip.landmarks)
        pose, gaze = self.shapes.pose(landmarks), gaze_of(chip.pixels, landmarks)
        condition = np.concatenate([pseudonym.identity, traits, pose, [gaze]], dtype=np.float32)
        drawing = PEN.draw(self.shapes.landmarks(pose, pseudonym.build).astype(np.float32))
        return chip.pixels, chip.distance, drawing, condition[: self.condition]


@dataclass(frozen=True)
class WholePainter:
    """The paper's generator, which sees a whole portrait. It has one answer for each, and takes no pseudonym."""

    attempts: ClassVar[int] = 1
    device: Device
    generator: Network
    aligned: bool  # If not, a portrait is cut around each face, and only the face is put back.

    def paint(self, chips: Sequence[Chip], traits: Array, pseudonyms: Sequence[Pseudonym]) -> list[Patch]:
        if self.aligned:
            return self.repaint([chip.photo for chip in chips])
        views = [(chip.photo, compose(_CHIP_IN_WHOLE, chip.matrix)) for chip in chips]
        results = [(result, invert(_CHIP_IN_WHOLE)) for result in self._run(self.device.cut(views, CHIP, sharp=True))]
        return blend(self.device, chips, list(self.device.cut(results, CHIP, sharp=True)))

    def repaint(self, photos: Sequence[Pixels]) -> list[Patch]:
        """Whole photos, as in the paper."""
        small = np.stack([cv2.resize(photo, (CHIP, CHIP), interpolation=cv2.INTER_AREA) for photo in photos])
        patches = []
        for photo, result in zip(photos, self._run(small), strict=True):
            height, width = (everywhere := np.ones(photo.shape[:2], np.uint8)).shape
            pixels = cv2.resize(result, (width, height), interpolation=cv2.INTER_CUBIC)
            patches.append(Patch((slice(0, height), slice(0, width)), pixels, everywhere, everywhere))
        return patches

    def _run(self, portraits: Pixels) -> list[Pixels]:
        return list(map(_finished, portraits, self.generator(portraits)[0], strict=True))


def painter_for(weights: Weights, device: Device, generator: Network, enlarger: Network, *, aligned: bool) -> Painter:
    if not (shapes := weights.group("shapes.")):
        return WholePainter(device, generator, aligned)
    condition = weights.tensors["net.style.0.weight"].shape[1] - MEASURED
    return BlindPainter(device, generator, enlarger, ShapeBasis(**shapes), condition)


type Painter = BlindPainter | WholePainter
