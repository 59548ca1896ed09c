"""Find the faces in a photo or a clip, and turn each into a vector."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from threading import Event

import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import worker_count
from anonymize.devices.choice import open_device
from anonymize.errors import NoFaceError, NotMediaError
from anonymize.faces.align import FIVE, similarity, to_chip
from anonymize.faces.finds import SURE
from anonymize.faces.landmarks import Outliner
from anonymize.media.find import PHOTO_SUFFIXES, suffix_of
from anonymize.media.photos import read_photo
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.options import Method
from anonymize.pipeline import Effort, Pipeline
from eval.retrieval.models import Model, Sitting
lazy from anonymize.media.videos import Still, open_video

SMALLEST = 24  # pixels
LOOKS = 5  # a second, in a clip
FULL_EVERY = 5  # looks. Those between are quick.
REPEAT, REMEMBERED = 0.85, 64  # A face this like one of a clip's latest entries adds nothing.


@dataclass(frozen=True)
class Sighting:
    vector: Array
    box: tuple[int, ...]  # left, top, right, bottom
    time: float | None = None  # seconds into a clip


class Reader:
    """Safe to call from several threads."""

    def __init__(self, model: Model, device: str) -> None:
        self.model, self.pipeline = model, Pipeline(Method.COVER, False, open_device(device), None)
        self.stop = Event()
        self.outliner = Outliner(self.pipeline.device, self.pipeline.device.load(read_weights(Kind.LANDMARKS)))

    def _faces(self, photo: Pixels, effort: Effort, time: float | None = None) -> list[Sighting]:
        """A face that has no usable landmarks, such as a profile, is aligned by the detector's five."""
        if not (finds := [f for f in self.pipeline.find([photo], effort)[0] if f.score >= SURE and f.size >= SMALLEST]):
            return []
        faces = []
        for find, placed in zip(finds, self.outliner.place([photo] * len(finds), [f.five for f in finds]), strict=True):
            matrix = similarity(find.five, FIVE) if placed.objection(find) else to_chip(placed.points)
            faces.append(Sitting(photo, find.box, placed.points, matrix))
        boxes = (np.clip(find.box.round(), 0, photo.shape[1::-1] * 2).astype(int).tolist() for find in finds)
        return [Sighting(vector, tuple(box), time) for vector, box in zip(self.model.embed(faces), boxes, strict=True)]

    def file(self, path: Path) -> list[Sighting]:
        """Raises what a decoder raises. Its content decides what a file is."""
        try:
            pictures = read_photo(path).pictures
        except NotMediaError:
            if suffix_of(path.name) in PHOTO_SUFFIXES:
                raise
            return list(_distinct(self._clip(path)))
        return list(_distinct(self._faces(picture.pixels, Effort.HARDER) for picture in pictures))

    def _clip(self, path: Path) -> Iterator[list[Sighting]]:
        def look(number: int, still: Still) -> list[Sighting]:
            if self.stop.is_set():
                raise CancelledError
            effort = Effort.QUICK if number % FULL_EVERY else Effort.FULL
            return self._faces(still.pixels(), effort, round(still.seconds, 3))

        with open_video(path) as video, ThreadPoolExecutor(helpers := min(worker_count(), 4)) as pool:
            step = max(round(video.rate / LOOKS), 1)
            stills = enumerate(some[0] for some in batched(video.stills(), step, strict=False))
            yield from pool.map(lambda numbered: look(*numbered), stills, buffersize=2 * helpers)

    def main_face(self, path: Path) -> tuple[Sighting, int]:
        """The largest near the middle, and how many faces there are."""
        photo = read_photo(path).pictures[0].pixels
        if not (faces := self._faces(photo, Effort.HARDER)):
            raise NoFaceError("no face was found")

        def prominence(face: Sighting) -> float:
            corners = np.reshape(face.box, (2, 2))
            return np.ptp(corners, axis=0).mean() - np.hypot(*(corners.mean(0) - np.divide(photo.shape[1::-1], 2)))

        return max(faces, key=prominence), len(faces)


def _distinct(frames: Iterator[Sequence[Sighting]]) -> Iterator[Sighting]:
    latest: deque[Array] = deque(maxlen=REMEMBERED)
    for faces in frames:
        new = [face for face in faces if not latest or (np.array(latest) @ face.vector).max() < REPEAT]
        latest.extend(face.vector for face in new)
        yield from new
