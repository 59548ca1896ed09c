"""One face through a clip: where it was seen, and where it must be covered because it was not."""

from dataclasses import dataclass, field

import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.faces.face import Face
from anonymize.faces.finds import SURE, Find
from anonymize.replace.consent import CONFIDENT, LIKELY
from anonymize.replace.synthesise import Persona, Sitter

HOLD, BRIEF = 15, 4  # frames
CONFIRMED = 3  # So many weak finds in one track are taken for a face.
SHORTEST_RUN = 4  # frames. A face that can be replaced for fewer is covered, so that it does not blink in and out.
JITTER = 0.03  # Landmarks are steadied against movements below this share of the face's size.
SAMPLES = 8  # At most so many frames, spread over a track, on which its pseudonym is tried too.
GAP_MARGIN = 0.08  # A box that was not seen is widened by this share on each side.


@dataclass(slots=True)
class Sighting:
    """Kept for every frame, so it is small."""

    numbers: Array  # the box, and then the 68 landmarks if they can be used
    score: float
    reason: str
    consent: float

    @property
    def points(self) -> Points | None:
        return self.numbers[4:].reshape(68, 2) if len(self.numbers) > 4 else None


@dataclass(eq=False)
class Track:
    box: Array  # where it is now, seen or not
    look: Array  # its pattern when it was last seen
    seen: dict[int, Sighting] = field(default_factory=dict)
    gaps: dict[int, Array] = field(default_factory=dict)  # boxes to cover
    sure: bool = False
    evidence: float = 0  # by how much its scores passed SURE, summed
    following: bool = True
    marked: int = 0  # frames in which a supplied box was on it
    weight: float = 0  # how much of the clip it fills
    embedding: Array | float = 0.0  # a sum over its frames
    portrait: Sitter | None = None  # its best frame
    quality: float = 0
    samples: list[Sitter] = field(default_factory=list)
    spacing: int = 16  # frames between them
    persona: Persona | None = None
    consenting: bool = False

    @property
    def last(self) -> int:
        return next(reversed(self.seen))

    @property
    def hold(self) -> int:
        """For how many frames it is covered before and after it is seen: more, the surer it is a face."""
        least = BRIEF if self.sure or len(self.seen) >= CONFIRMED else 0
        return min(max(round(2.5 * HOLD * self.evidence), least), HOLD)

    def likeness(self, embedding: Array | float | None) -> float:
        """A cosine, or 0 where either face could not be read."""
        if not (isinstance(embedding, np.ndarray) and isinstance(self.embedding, np.ndarray)):
            return 0
        return float(self.embedding @ embedding / np.linalg.norm(self.embedding) / np.linalg.norm(embedding))

    def see(self, number: int, face: Face, look: Array) -> None:
        numbers = np.concatenate([face.find.box, [] if face.points is None else face.points.ravel()], dtype=np.float32)
        self.seen[number] = Sighting(numbers, face.find.score, face.reason, face.consent)
        self.box, self.look, self.following = face.find.box, look, True
        self.sure |= face.find.score >= SURE
        self.evidence += 1 if face.marked else max(face.find.score - SURE, 0)
        self.marked += face.marked
        self.weight += face.find.size
        if face.points is not None and face.embedding is not None:
            self.embedding = self.embedding + face.embedding
            if (quality := min(face.find.size, 128) * face.find.score) > 1.05 * self.quality:
                self.portrait, self.quality = Sitter(face.photo, face.points, "").cropped(), quality
            if len(self.seen) >= (len(self.samples) + 1) * self.spacing:
                self.samples.append(Sitter(face.photo, face.points, "").cropped())
                if len(self.samples) == SAMPLES:
                    self.samples, self.spacing = self.samples[1::2], 2 * self.spacing

    def cover(self, number: int, box: Array) -> None:
        other = self.gaps.get(number, box)
        self.gaps[number] = np.concatenate([np.minimum(box[:2], other[:2]), np.maximum(box[2:], other[2:])])

    def finish(self) -> None:
        """Its person is left alone only if most of its frames say so."""
        usable = [sighting.consent for sighting in self.seen.values() if sighting.points is not None]
        self.consenting = bool(usable) and bool(np.median(usable) >= CONFIDENT)

    def _points(self, number: int) -> Points | None:
        return sighting.points if (sighting := self.seen.get(number)) else None

    def _steady(self, number: int, size: float) -> Points | None:
        """Each landmark leans toward the midpoints of its neighbours in time, unless it moved too far for jitter."""
        if (points := self._points(number)) is None:
            return None
        total, weights = points.astype(float), np.ones((68, 1))
        for step, weight in ((1, 1.8), (2, 1.3), (3, 0.8)):
            if (before := self._points(number - step)) is not None and (
                after := self._points(number + step)
            ) is not None:
                middle = (before + after) / 2
                share = weight * np.exp(-((middle - points) ** 2).sum(1, keepdims=True) / (JITTER * size) ** 2)
                total, weights = total + share * middle, weights + share
        return total / weights

    def _lasts(self, number: int) -> bool:
        run = 1
        for direction in (-1, 1):
            step = 1
            while step < SHORTEST_RUN and self._points(number + direction * step) is not None:
                step += 1
            run += step - 1
        return run >= min(SHORTEST_RUN, len(self.seen))

    def face(self, number: int, photo: Pixels) -> Face:
        """What to do with it in a frame that is in `seen` or `gaps`."""
        if (sighting := self.seen.get(number)) is None:
            box = self.gaps[number]
            wider = box + GAP_MARGIN * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
            return Face(photo, Find(wider, np.zeros((5, 2)), SURE), reason="lost by the detector")
        find = Find(sighting.numbers[:4].astype(float), np.zeros((5, 2)), max(sighting.score, SURE * self.sure))
        face = Face(photo, find, reason=sighting.reason, kept=self.consenting and sighting.consent >= LIKELY)
        if self.persona and self._lasts(number):
            face.points, face.persona = self._steady(number, find.size), self.persona
        if face.points is None:
            face.reason = face.reason or ("no usable landmarks" if self.sure else "weak find")
        return face
