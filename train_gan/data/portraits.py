"""Label portraits with dlib's 68 landmarks, which teach our landmark network and align every training face."""

import io
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

import dlib
import numpy as np
from PIL import Image
from tqdm import tqdm

from anonymize.arrays import Array, Points
from anonymize.errors import FileError, SetupError
from anonymize.faces.align import CHIP_IN_PORTRAIT, PORTRAIT, compose, invert, resizing, to_chip, transform
from anonymize.faces.warp import warp
from anonymize.media.photos import read_photo
from train_gan.data.pack import Record

DEBIAN_TEACHER = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
SEARCHED = 640  # The longer side at which a loose photo is searched.


class Framing(Enum):
    PORTRAIT = auto()  # CelebA's. A face that the teacher cannot find, mostly a profile, is left out.
    EVERY_PORTRAIT = auto()  # The same, but such a face is taken to be where all the others are.
    TIGHT = auto()  # The face fills the photo.
    LOOSE = auto()  # Any photo. A portrait is cut around its largest face.


@dataclass(frozen=True)
class Teacher:
    model: Path
    framing: Framing
    zoom: int = 1  # of the portrait that is cut from a loose photo

    def __call__(self, path: Path, label: int) -> Record | None:
        try:
            pixels = read_photo(path).pictures[0].pixels
        except (OSError, FileError) as error:
            tqdm.write(f"Left out {path}: {error}")
            return None
        grey = Image.fromarray(pixels).convert("L")
        if self.framing is not Framing.LOOSE:
            points = self._aligned(np.asarray(grey))
            return None if points is None else Record(path.read_bytes(), points, label)
        grey.thumbnail((SEARCHED, SEARCHED))
        find, _ = _models(self.model)
        if not (boxes := find(np.asarray(grey), int(max(grey.size) < SEARCHED / 2))):
            return None
        points = self._points(np.asarray(grey), max(boxes, key=dlib.rectangle.area))
        points = transform(invert(resizing(grey.width / pixels.shape[1], grey.height / len(pixels))), points)
        matrix = compose(compose(resizing(self.zoom, self.zoom), CHIP_IN_PORTRAIT), to_chip(points))
        portrait = warp(pixels, matrix, (self.zoom * PORTRAIT[0], self.zoom * PORTRAIT[1]), sharp=True)
        Image.fromarray(portrait).save(data := io.BytesIO(), "JPEG", quality=93)
        return Record(data.getvalue(), transform(matrix, points).astype(np.float32), label)

    def _aligned(self, grey: Array) -> Points | None:
        height, width = grey.shape
        if self.framing is Framing.TIGHT:
            return self._points(grey, dlib.rectangle(0, height // 20, width, height * 21 // 20))
        # The predictor expects this detector's boxes. Only the middle is searched, which halves the time.
        (find, _), left, top = _models(self.model), width // 8, height // 4
        if boxes := find(np.ascontiguousarray(grey[top : height - height // 12, left : width - left]), 0):
            return self._points(grey, dlib.translate_rect(boxes[0], dlib.point(left, top)))
        usual = dlib.rectangle(width // 4, height * 2 // 5, width * 3 // 4, height * 41 // 50)
        return self._points(grey, usual) if self.framing is Framing.EVERY_PORTRAIT else None

    def _points(self, grey: Array, box: dlib.rectangle) -> Points:
        return np.array([(p.x, p.y) for p in _models(self.model)[1](grey, box).parts()], np.float32)


@cache
def _models(teacher: Path) -> tuple[dlib.fhog_object_detector, dlib.shape_predictor]:
    return dlib.get_frontal_face_detector(), dlib.shape_predictor(str(teacher))


def teach(photos: dict[Path, int], teacher: Teacher, seconds: float) -> Iterator[Record]:
    """A record for each photo in which the teacher finds a face, for as long as `seconds` from the first allow."""
    if not teacher.model.is_file():
        raise SetupError(
            f"{teacher.model} is missing. Install Debian's libdlib-data, or name the file with --teacher FILE."
        )
    workers, deadline = min(os.process_cpu_count() or 1, 16), None
    with ProcessPoolExecutor(workers) as pool:
        results = pool.map(teacher, photos, photos.values(), chunksize=32, buffersize=2 * workers)
        for done, record in enumerate(tqdm(results, "Landmarks", len(photos), disable=None), 1):
            deadline = deadline or time.monotonic() + seconds
            yield from filter(None, [record])
            if done % 128 == 0 and done < len(photos) and time.monotonic() > deadline:
                tqdm.write(
                    f"--minutes leaves time to prepare {done:,} of {len(photos):,} photos. This run keeps to those."
                )
                pool.shutdown(cancel_futures=True)
                return
