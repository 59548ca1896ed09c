"""The path of a batch of frames: detect, outline, replace, check, and cover what could not be replaced."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched, chain
from pathlib import Path

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import Device, worker_count
from anonymize.devices.choice import open_device
from anonymize.faces.detect import detect
from anonymize.faces.finds import SURE, Find, any_sure
from anonymize.faces.landmarks import Outliner
from anonymize.faces.second_look import look_harder
from anonymize.key import Key
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.options import Method, Options
from anonymize.outcomes import FaceResult
from anonymize.replace.blend import Patch
from anonymize.replace.cover import cover
from anonymize.replace.painters import WholePainter, painter_for
from anonymize.replace.synthesise import Sitter, Synthesiser

MIN_SIZE = 32  # The smallest face that is synthesised, as the side of a square with its box's area.
FACES_PER_BATCH = 128
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    name: str  # With a face's place in the frame, this names its subject.


@dataclass(frozen=True)
class Rendered:
    pixels: Pixels
    touched: Array  # HW, 1 where pixels were replaced or covered
    faces: tuple[FaceResult, ...]
    has_face: bool  # False if there were only weak finds, or none


@dataclass
class _Face:
    frame: Frame
    subject: str
    find: Find
    patch: Patch | None = None
    reason: str = ""


class Pipeline:
    def __init__(
        self, method: Method, aligned: bool, device: Device, generator: Path | None, check: bool = True
    ) -> None:
        self.method, self.aligned, self.device = method, aligned, device
        kinds = [Kind.LANDMARKS if aligned else Kind.DETECTOR]
        if method is Method.GAN:
            kinds = sorted({*kinds, Kind.LANDMARKS, Kind.CHECKER, Kind.GENERATOR, Kind.ENLARGER})
        weights = {kind: read_weights(kind, generator if kind is Kind.GENERATOR else None) for kind in kinds}
        with ThreadPoolExecutor(worker_count()) as pool:
            self.networks = dict(zip(kinds, pool.map(device.load, weights.values()), strict=True))
        self.checksums = " ".join(weights[kind].checksum for kind in kinds)
        if Kind.LANDMARKS in kinds:
            self.outliner = Outliner(device, self.networks[Kind.LANDMARKS])
        if method is Method.GAN:
            networks = self.networks[Kind.GENERATOR], self.networks[Kind.ENLARGER]
            painter = painter_for(weights[Kind.GENERATOR], device, *networks, aligned=aligned)
            too_alike = float(weights[Kind.CHECKER].tensors["too_alike"]) if check else None
            self.synthesiser = Synthesiser(device, painter, self.networks[Kind.CHECKER], too_alike)

    def find(self, photos: Sequence[Pixels]) -> list[list[Find]]:
        if self.aligned:
            return [[self.outliner.find_in_crop(photo)] for photo in photos]
        detector = self.networks[Kind.DETECTOR]
        looks = zip(photos, detect(detector, photos), strict=True)
        return [finds if any_sure(finds) else look_harder(detector, photo, finds) for photo, finds in looks]

    def render(self, frames: Sequence[Frame], key: Key) -> list[Rendered]:
        """Faces are batched across all the frames. The frames' own pixels are left as they are."""
        by_frame = [
            [_Face(frame, f"{place} {frame.name}", find) for place, find in enumerate(sorted(finds, key=_order))]
            for frame, finds in zip(frames, self.find([frame.pixels for frame in frames]), strict=True)
        ]
        if self.method is Method.GAN:
            for batch in batched(chain.from_iterable(by_frame), FACES_PER_BATCH, strict=False):
                self._replace(batch, key)
        return [self._paint(frame.pixels, faces) for frame, faces in zip(frames, by_frame, strict=True)]

    def _replace(self, faces: Sequence[_Face], key: Key) -> None:
        painter = self.synthesiser.painter
        if self.aligned and self.synthesiser.too_alike is None and isinstance(painter, WholePainter):
            for face, whole in zip(faces, painter.repaint([face.frame.pixels for face in faces]), strict=True):
                face.patch = whole
            return
        for face in faces:
            face.reason = "weak find" if face.find.score < SURE else "too small" if face.find.size < MIN_SIZE else ""
        faces = [face for face in faces if not face.reason]
        placed = self.outliner.place([f.frame.pixels for f in faces], [f.find.five for f in faces])
        sitters = []
        for face, landmarks in zip(faces, placed, strict=True):
            face.reason = landmarks.objection(face.find)
            if not face.reason:
                sitters.append(Sitter(face.frame.pixels, landmarks.points, face.subject))
        for face, patch in zip([f for f in faces if not f.reason], self.synthesiser.replace(sitters, key), strict=True):
            if patch and patch.hides(face.find, face.frame.pixels.shape):
                face.patch = patch
            else:
                face.reason = "no usable landmarks" if patch else "too like the source"

    def _paint(self, photo: Pixels, faces: Sequence[_Face]) -> Rendered:
        """Rims go first: they are made of the source, and must not end up on a neighbour's cover or new face."""
        method = Method.COVER if self.method is Method.GAN else self.method
        patches = [face.patch for face in sorted(faces, key=lambda face: face.find.size) if face.patch]
        faces = [face for face in faces if face.patch or not any(p.hides(face.find, photo.shape) for p in patches)]
        covers = [cover(photo, face.find, method) for face in faces if not face.patch]
        pixels, touched = photo.copy(), np.zeros(photo.shape[:2], np.uint8)
        for patch, mask in [(p, p.reach) for p in patches] + [(p, p.core) for p in covers + patches]:
            cv2.copyTo(patch.pixels, mask, pixels[patch.region])
            touched[patch.region] |= mask
        results = tuple(
            FaceResult(tuple(face.find.box.tolist()), face.patch is not None, face.reason) for face in faces
        )
        return Rendered(pixels, touched, results, self.aligned or any_sure(face.find for face in faces))


def _order(find: Find) -> tuple[bool, float]:
    """Sure faces from left to right, so that a weak find that comes and goes does not rename them."""
    return find.score < SURE, find.centre[0]


@lru_cache(maxsize=2)
def _cached(
    method: Method, aligned: bool, device: str, generator: Path | None, check: bool, _modified: int
) -> Pipeline:
    return Pipeline(method, aligned, open_device(device), generator, check)


def pipeline_for(options: Options) -> Pipeline:
    """Networks are loaded once for each process, and again if the weights file changes."""
    generator = options.weights and options.weights.resolve()
    modified = generator.stat().st_mtime_ns if generator and generator.is_file() else 0
    with _LOADING:
        return _cached(options.method, options.aligned, options.device, generator, options.check, modified)
