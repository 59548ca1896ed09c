"""The path of a batch of frames: detect, outline, replace, check, and cover what could not be replaced."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from itertools import batched, chain
from pathlib import Path

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import Device, worker_count
from anonymize.faces.detect import detect
from anonymize.faces.face import Face
from anonymize.faces.finds import SURE, Find, any_sure, overlaps
from anonymize.faces.hints import SAME_FACE, Hint, boxes_in, with_hints
from anonymize.faces.landmarks import Outliner
from anonymize.faces.recognise import Recogniser
from anonymize.faces.second_look import look_harder
from anonymize.key import Key
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.options import Method
from anonymize.outcomes import FaceResult
from anonymize.replace import consent
from anonymize.replace.cover import cover
from anonymize.replace.painters import WholePainter, painter_for
from anonymize.replace.synthesise import Persona, Sitter, Synthesiser

MIN_SIZE = 32  # The smallest face that is synthesised, as the side of a square with its box's area.
FACES_PER_BATCH = 128


class Effort(Enum):
    QUICK = auto()  # A large frame is searched at half size, which misses faces too small to recognise.
    FULL = auto()
    HARDER = auto()  # where no face is sure


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    name: str  # With a face's place in the frame, this names its person.
    hints: Sequence[Hint] = ()
    subject: Persona | None = None  # whom the labels say that it shows


@dataclass(frozen=True)
class Rendered:
    pixels: Pixels
    touched: Array  # HW, 1 where pixels were replaced or covered
    faces: tuple[FaceResult, ...]
    has_face: bool  # False if there were only weak finds, or none


class Pipeline:
    def __init__(
        self,
        method: Method,
        aligned: bool,
        device: Device,
        generator: Path | None,
        check: bool = True,
        keeping: bool = False,
    ) -> None:
        self.method, self.aligned, self.device = method, aligned, device
        wanted = {Kind.LANDMARKS if aligned else Kind.DETECTOR}
        if method is Method.GAN:
            wanted |= {Kind.LANDMARKS, Kind.CHECKER, Kind.GENERATOR, Kind.ENLARGER}
        if keeping:
            wanted |= {Kind.LANDMARKS, Kind.CHECKER, Kind.SPHEREFACE}
        weights = {kind: read_weights(kind, generator if kind is Kind.GENERATOR else None) for kind in sorted(wanted)}
        with ThreadPoolExecutor(worker_count()) as pool:
            self.networks = dict(zip(weights, pool.map(device.load, weights.values()), strict=True))
        self.checksum = " ".join(each.checksum for each in weights.values())
        self.recognisers = [
            Recogniser(device, self.networks[k]) for k in (Kind.CHECKER, Kind.SPHEREFACE) if k in wanted
        ]
        self.consent: consent.Consent | None = None
        if Kind.LANDMARKS in wanted:
            self.outliner = Outliner(device, self.networks[Kind.LANDMARKS])
        if method is Method.GAN:
            networks = self.networks[Kind.GENERATOR], self.networks[Kind.ENLARGER]
            painter = painter_for(weights[Kind.GENERATOR], device, *networks, aligned=aligned)
            too_alike = float(weights[Kind.CHECKER].tensors["too_alike"]) if check else None
            leanings = weights[Kind.GENERATOR].tensors.get("leanings") if check else None
            self.synthesiser = Synthesiser(device, painter, self.recognisers[0], too_alike, leanings)

    def find(self, photos: Sequence[Pixels], effort: Effort = Effort.HARDER) -> list[list[Find]]:
        if self.aligned:
            return [[self.outliner.find_in_crop(photo)] for photo in photos]
        detector = self.networks[Kind.DETECTOR]
        looks = zip(photos, detect(detector, photos, quick=effort is Effort.QUICK), strict=True)
        harder = effort is Effort.HARDER
        return [look_harder(detector, p, finds) if harder and not any_sure(finds) else finds for p, finds in looks]

    def look(
        self, frames: Sequence[Frame], effort: Effort = Effort.HARDER, *, moving: bool = False
    ) -> list[list[Face]]:
        """Each frame's faces, outlined where they can be. In a `moving` picture weak finds are outlined too."""
        by_frame = []
        for frame, finds in zip(frames, self.find([frame.pixels for frame in frames], effort), strict=True):
            boxes = boxes_in(frame.hints, frame.pixels.shape) if frame.hints else []
            ordered = sorted(with_hints(finds, boxes), key=_order)
            by_frame.append([Face(frame.pixels, find, f"{place} {frame.name}") for place, find in enumerate(ordered)])
            for face in by_frame[-1] if boxes else ():
                face.marked = bool(overlaps(face.find.box, np.array(boxes)).max() > SAME_FACE)
        for faces in batched(chain.from_iterable(by_frame) if self.recognisers else (), FACES_PER_BATCH, strict=False):
            self._outline(faces, moving=moving)
            if moving:
                self.embed(faces)
        return by_frame

    def _outline(self, faces: Sequence[Face], *, moving: bool) -> None:
        for face in faces:
            weak = face.find.score < SURE and (not moving or face.find.size < MIN_SIZE)
            face.reason = "weak find" if weak else "too small" if face.find.size < MIN_SIZE else ""
        faces = [face for face in faces if not face.reason]
        placed = self.outliner.place([face.photo for face in faces], [face.find.five for face in faces])
        for face, landmarks in zip(faces, placed, strict=True):
            face.reason = landmarks.objection(face.find)
            face.points = None if face.reason else landmarks.points
        clear = {f: f.points for f in faces if f.points is not None and f.find.size >= consent.MIN_SIZE}
        if self.consent and clear:
            for face, alike in zip(clear, self.consent.likeness([(f.photo, p) for f, p in clear.items()]), strict=True):
                face.consent, face.kept = float(alike), bool(alike >= consent.CONFIDENT)

    def embed(self, faces: Sequence[Face]) -> None:
        if outlined := {face: (face.photo, face.points) for face in faces if face.points is not None}:
            for face, embedding in zip(outlined, self.recognisers[0].embed([*outlined.values()]), strict=True):
                face.embedding = embedding

    def subject_among(self, faces: Sequence[Face], embedding: Array | None = None) -> Face | None:
        """The face that a supplied box marks, or else the best in size and in likeness to the subject's `embedding`."""
        sure = [face for face in faces if face.find.score >= SURE]
        if embedding is not None and len(sure) > 1:
            self.embed(sure)

        def claim(face: Face) -> tuple[bool, float]:
            known = embedding is not None and face.embedding is not None
            return face.marked, face.find.size * (100 ** float(face.embedding @ embedding) if known else 1)  # type: ignore[operator]

        return max(sure, key=claim, default=None)

    def render(self, frames: Sequence[Frame], key: Key) -> list[Rendered]:
        """Faces are batched across all the frames. The frames' own pixels are left as they are."""
        by_frame = self.look(frames)
        for frame, faces in zip(frames, by_frame, strict=True):
            if frame.subject and (face := self.subject_among(faces, frame.subject.embedding)):
                face.persona = frame.subject
        return self.paint([frame.pixels for frame in frames], by_frame, key)

    def paint(self, photos: Sequence[Pixels], by_frame: Sequence[Sequence[Face]], key: Key) -> list[Rendered]:
        if self.method is Method.GAN:
            waiting = (face for face in chain.from_iterable(by_frame) if not face.kept)
            for batch in batched(waiting, FACES_PER_BATCH, strict=False):
                self._replace(batch, key)
        return [self._composed(photo, faces) for photo, faces in zip(photos, by_frame, strict=True)]

    def _replace(self, faces: Sequence[Face], key: Key) -> None:
        painter = self.synthesiser.painter
        if self.aligned and self.synthesiser.too_alike is None and isinstance(painter, WholePainter):
            for face, whole in zip(faces, painter.repaint([face.photo for face in faces]), strict=True):
                face.patch, face.reason = whole, ""
            return
        sitters = {f: Sitter(f.photo, f.points, f.name, f.persona) for f in faces if f.points is not None}
        for face, patch in zip(sitters, self.synthesiser.replace([*sitters.values()], key), strict=True):
            if patch and patch.hides(face.find, face.photo.shape):
                face.patch = patch
            else:
                face.reason = "no usable landmarks" if patch else "too like the source"

    def _composed(self, photo: Pixels, faces: Sequence[Face]) -> Rendered:
        """Rims go first: they are made of the source, and must not end up on a neighbour's cover or new face."""
        method = Method.COVER if self.method is Method.GAN else self.method
        patches = [face.patch for face in sorted(faces, key=lambda face: face.find.size) if face.patch]
        faces = [f for f in faces if f.patch or f.kept or not any(p.hides(f.find, photo.shape) for p in patches)]
        covers = [cover(photo, face.find, method) for face in faces if not (face.patch or face.kept)]
        pixels, touched = photo.copy(), np.zeros(photo.shape[:2], np.uint8)
        for patch, mask in [(p, p.reach) for p in patches] + [(p, p.core) for p in covers + patches]:
            cv2.copyTo(patch.pixels, mask, pixels[patch.region])
            touched[patch.region] |= mask
        results = tuple(FaceResult(tuple(f.find.box.tolist()), f.patch is not None, f.reason, f.kept) for f in faces)
        return Rendered(pixels, touched, results, self.aligned or any_sure(face.find for face in faces))


def _order(find: Find) -> tuple[bool, float]:
    """Sure faces from left to right, so that a weak find that comes and goes does not rename them."""
    return find.score < SURE, find.centre[0]
