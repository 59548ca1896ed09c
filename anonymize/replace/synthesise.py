"""Give faces pseudonyms, and check each result as it will be blended."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.devices.base import Device, Network
from anonymize.faces.align import CHIP, compose, to_chip, transform
from anonymize.faces.warp import from_region
from anonymize.key import Key
from anonymize.replace.blend import Chip, Patch
from anonymize.replace.guides import FEATHER, HOLE, distance_to_outline
from anonymize.replace.painters import Painter
from anonymize.replace.pseudonyms import draw_pseudonym
from anonymize.replace.traits import coarse

MIN_CHANGE = 0.2  # The mean change inside a face, against the face's own contrast,
MIN_CHANGE_LEVELS = 2.5  # and in grey levels.


@dataclass(frozen=True)
class Sitter:
    """A face to replace. Sitters with the same `subject` are offered the same pseudonyms."""

    photo: Pixels
    landmarks: Points
    subject: str


def _barely_changed(chip: Chip, result: Pixels) -> bool:
    inside = (chip.distance < -4).view(np.uint8)
    change = sum(cv2.mean(cv2.absdiff(result, chip.pixels), inside)) / 3
    return bool(change < max(MIN_CHANGE * cv2.meanStdDev(chip.pixels, mask=inside)[1].mean(), MIN_CHANGE_LEVELS))


@dataclass(frozen=True)
class Synthesiser:
    device: Device
    painter: Painter
    checker: Network
    too_alike: float | None  # The checker's cosine from which a result is a near match to its source, or no check.

    def replace(self, sitters: Sequence[Sitter], key: Key) -> list[Patch | None]:
        """A patch for each face, from the first pseudonym that passes the check, or None if none does.

        The first that passes, not the furthest: always choosing the opposite of a face would say who it is.
        """
        patches: list[Patch | None] = [None] * len(sitters)
        if not sitters:
            return patches
        chips = self._cut(sitters)
        sources, traits = self._recognise([chip.pixels for chip in chips])
        for attempt in range(self.painter.attempts):
            if not (waiting := [number for number, patch in enumerate(patches) if patch is None]):
                break
            sitting = [chips[number] for number in waiting]
            pseudonyms = [draw_pseudonym(key, sitters[number].subject, attempt) for number in waiting]
            offers = self.painter.paint(sitting, traits[waiting], pseudonyms)
            if self.too_alike is None:
                return [*offers]
            results = self._as_blended(sitting, offers)
            likeness = (self._recognise(results)[0] * sources[waiting]).sum(1)
            for number, offer, result, alike in zip(waiting, offers, results, likeness, strict=True):
                if alike < self.too_alike and not _barely_changed(chips[number], result):
                    patches[number] = offer
        return patches

    def _cut(self, sitters: Sequence[Sitter]) -> list[Chip]:
        views = [(sitter.photo, to_chip(sitter.landmarks)) for sitter in sitters]
        return [
            Chip(photo, sitter.landmarks, matrix, pixels, distance_to_outline(transform(matrix, sitter.landmarks)))
            for sitter, (photo, matrix), pixels in zip(
                sitters, views, self.device.cut(views, CHIP, sharp=True), strict=True
            )
        ]

    def _recognise(self, chips: Sequence[Pixels]) -> tuple[Array, Array]:
        embeddings, traits = self.checker(np.stack(chips))
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), coarse(traits)

    def _as_blended(self, chips: Sequence[Chip], patches: Sequence[Patch]) -> list[Pixels]:
        """The chips that the photos will give once they have these patches."""
        views = [(p.pixels, compose(c.matrix, from_region(p.region))) for c, p in zip(chips, patches, strict=True)]
        return [
            cv2.copyTo(inside, (chip.distance < HOLE + FEATHER).view(np.uint8), chip.pixels.copy())
            for chip, inside in zip(chips, self.device.cut(views, CHIP, sharp=True), strict=True)
        ]
