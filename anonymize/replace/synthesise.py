"""Give faces pseudonyms, and check each result as it will be blended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.devices.base import Device
from anonymize.faces.align import CHIP, compose, invert, scale_of, to_chip, transform
from anonymize.faces.recognise import Recogniser
from anonymize.faces.warp import from_region, region_around, shrink
from anonymize.key import Key
from anonymize.replace.blend import Chip, Patch
from anonymize.replace.guides import FEATHER, HOLE, distance_to_outline
from anonymize.replace.painters import Painter
from anonymize.replace.pseudonyms import Pseudonym, likely_pseudonyms
from anonymize.replace.traits import coarse

MIN_CHANGE = 0.2  # The mean change inside a face, against the face's own contrast,
MIN_CHANGE_LEVELS = 2.5  # and in grey levels.
MARGINS = (0.1, 0.08, 0.04)  # By so much the first pseudonyms must pass the check. Later ones need only pass.
ROUGH = 1.15  # A face this much rougher than its source is likely to have streaks.
SETTLED_MARGIN = 0.12  # One that other photos or frames will share must leave room for them too,
CHOOSY = 8  # unless so many have been tried.


@dataclass(frozen=True)
class Persona:
    """The pseudonym that a subject or a track has settled on."""

    pseudonym: Pseudonym
    traits: Array | None = None  # None if no face of theirs could be read. Then each face goes by its own.
    embedding: Array | None = None  # of the real face, to know it among others. It is never stored.


@dataclass(frozen=True)
class Sitter:
    """A face to replace. Sitters with the same `subject` draw from the same pseudonyms."""

    photo: Pixels
    landmarks: Points
    subject: str
    persona: Persona | None = None

    def cropped(self) -> Sitter:
        """With little more of its photo than its chip needs."""
        matrix = to_chip(self.landmarks)
        corners = transform(invert(matrix), np.array([(0, 0), (CHIP, 0), (0, CHIP), (CHIP, CHIP)]))
        region = region_around(corners, 2, self.photo.shape)
        photo, smaller = shrink(self.photo[region], scale_of(matrix))
        return replace(
            self, photo=photo.copy(), landmarks=transform(compose(smaller, invert(from_region(region))), self.landmarks)
        )


def _barely_changed(chip: Chip, result: Pixels) -> bool:
    inside = (chip.distance < -4).view(np.uint8)
    change = sum(cv2.mean(cv2.absdiff(result, chip.pixels), inside)) / 3
    return bool(change < max(MIN_CHANGE * cv2.meanStdDev(chip.pixels, mask=inside)[1].mean(), MIN_CHANGE_LEVELS))


def _roughness(chip: Chip, result: Pixels) -> float:
    """How much more fine contrast the new face has than its source."""
    inside, amounts = (chip.distance < -2).view(np.uint8), []
    for image in (result, chip.pixels):
        green = np.ascontiguousarray(image[..., 1])
        amounts.append(cv2.mean(cv2.absdiff(green, cv2.blur(green, (5, 5))), inside)[0] + 0.5)
    return amounts[0] / amounts[1]


@dataclass(frozen=True)
class Synthesiser:
    device: Device
    painter: Painter
    checker: Recogniser
    too_alike: float | None  # The checker's cosine from which a result is a near match to its source, or no check.
    leanings: Array | None  # See `likely_pseudonyms`.

    def replace(self, sitters: Sequence[Sitter], key: Key) -> list[Patch | None]:
        """A patch for each face, from the first pseudonym that passes the check well, or None if none passes.

        The first that passes, not the furthest: always choosing the opposite of a face would say who it is.
        A sitter with a persona has that one alone.
        """
        patches: list[Patch | None] = [None] * len(sitters)
        if not sitters:
            return patches
        chips, sources, read = self._cut(sitters)
        traits = coarse(read)
        queues = []
        for own, source, sitter in zip(traits, sources, sitters, strict=True):
            if (persona := sitter.persona) and persona.traits is not None:
                own[:] = persona.traits
            likely = likely_pseudonyms(key, sitter.subject, self.leanings, source)
            queues.append(iter([persona.pseudonym]) if persona else likely)
        best: dict[int, tuple[float, Patch]] = {}
        for attempt in range(self.painter.attempts):
            waiting = [n for n, s in enumerate(sitters) if patches[n] is None and not (attempt and s.persona)]
            if not waiting:
                break
            pseudonyms = [next(queues[number]) for number in waiting]
            offers, room = self._tried([chips[n] for n in waiting], sources[waiting], traits[waiting], pseudonyms)
            margin = MARGINS[attempt] if attempt < min(len(MARGINS), self.painter.attempts - 1) else 0
            for number, offer, spare in zip(waiting, offers, room, strict=True):
                if number not in best or spare > best[number][0]:
                    best[number] = spare, offer
                if best[number][0] > (0 if sitters[number].persona else margin):
                    patches[number] = best[number][1]
        return patches

    def settle(self, sitters: Sequence[Sitter], key: Key, clear: int | None = None) -> Persona:
        """For a few faces of one person, the first pseudonym that passes with room to spare, or else the best.

        With `clear`, only the first so many show what the person looks like.
        """
        chips, sources, read = self._cut(sitters)
        traits, rooms, chips = coarse(read[:clear].mean(0)), np.zeros(len(chips)), [chip.alone() for chip in chips]
        likely = likely_pseudonyms(key, sitters[0].subject, self.leanings, sources.mean(0))
        pseudonyms = list(islice(likely, self.painter.attempts))
        best, most = pseudonyms[0], -np.inf
        for tried, pseudonym in enumerate(pseudonyms, 1):
            for n in np.argsort(rooms, kind="stable"):  # The hardest face first: most pseudonyms need no other.
                rooms[n] = self._tried([chips[n]], sources[[n]], traits[None], [pseudonym])[1][0]
                if rooms[n] <= most:
                    break
            else:
                best, most = pseudonym, rooms.min()
            if most > (SETTLED_MARGIN if tried < CHOOSY else 0):
                break
        embedding = sources[:clear].sum(0)
        return Persona(best, traits, embedding / np.linalg.norm(embedding))

    def _cut(self, sitters: Sequence[Sitter]) -> tuple[list[Chip], Array, Array]:
        """The chips, with the checker's embeddings and traits."""
        views = [(sitter.photo, to_chip(sitter.landmarks)) for sitter in sitters]
        cut = self.device.cut(views, CHIP, sharp=True)
        chips = [
            Chip(photo, sitter.landmarks, matrix, pixels, distance_to_outline(transform(matrix, sitter.landmarks)))
            for sitter, (photo, matrix), pixels in zip(sitters, views, cut, strict=True)
        ]
        return chips, *self.checker.read(cut)

    def _tried(
        self, chips: Sequence[Chip], sources: Array, traits: Array, pseudonyms: Sequence[Pseudonym]
    ) -> tuple[list[Patch], Array]:
        """The patches, and by how much each passes the check."""
        offers = self.painter.paint(chips, traits, pseudonyms)
        if self.too_alike is None:
            return offers, np.full(len(offers), np.inf)
        results = self._as_blended(chips, offers)
        room = self.too_alike - (self.checker.read(results)[0] * sources).sum(1)
        roughness = np.array([_roughness(chip, result) for chip, result in zip(chips, results, strict=True)])
        room = np.minimum(room, MARGINS[0] * (ROUGH / roughness) ** 6)  # Streaks pass the check, but never well.
        return offers, np.where([*map(_barely_changed, chips, results, strict=True)], -np.inf, room)

    def _as_blended(self, chips: Sequence[Chip], patches: Sequence[Patch]) -> list[Pixels]:
        """The chips that the photos will give once they have these patches."""
        views = [(p.pixels, compose(c.matrix, from_region(p.region))) for c, p in zip(chips, patches, strict=True)]
        return [
            cv2.copyTo(inside, (chip.distance < HOLE + FEATHER).view(np.uint8), chip.pixels.copy())
            for chip, inside in zip(chips, self.device.cut(views, CHIP, sharp=True), strict=True)
        ]
