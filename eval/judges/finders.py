"""Find faces and their landmarks with dlib's HOG detector and MTCNN."""

import threading
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import dlib
import numpy as np
from PIL import Image

from anonymize.arrays import Array, Pixels, Points
from anonymize.faces.align import invert, transform
from anonymize.faces.finds import overlaps
from anonymize.faces.warp import shrink
from anonymize.nets.mtcnn import load_mtcnn

SEARCHED = 1200  # A larger photo is halved until its longer side is under twice this.
CERTAIN, LIKELY = 0.99, 0.9  # MTCNN's score alone, and where HOG agrees
HEAD = 160


@dataclass(frozen=True)
class Face:
    box: Array  # left, top, right, bottom: square, from the brows to the chin
    certain: bool
    by_hog: bool
    points: Points | None = None

    @property
    def size(self) -> float:
        return float(self.box[2] - self.box[0])

    @property
    def centre(self) -> Points:
        return (self.box[:2] + self.box[2:]) / 2

    def head(self, photo: Pixels) -> Pixels:
        """With about the margin that FaceNet was trained on."""
        corners = self.box.reshape(2, 2) if self.points is None else self.points
        middle, size = (corners.min(0) + corners.max(0)) / 2, np.ptp(corners, axis=0).max()
        box = np.round(np.tile(middle, 2) + size * np.array([-0.61, -0.9, 0.61, 0.6])).astype(int)
        left, top = box[:2].clip(0)
        part = Image.fromarray(photo[top : max(box[3], top + 1), left : max(box[2], left + 1)])
        return np.asarray(part.crop((box - (left, top, left, top)).tolist()).resize((HEAD, HEAD)))


class Finders:
    """Safe to call from several threads."""

    def __init__(self, landmarks: Path | None) -> None:
        self._hog, self._turn, self._mtcnn = dlib.get_frontal_face_detector(), threading.Lock(), load_mtcnn()
        self._predictor = dlib.shape_predictor(str(landmarks)) if landmarks else None

    def _by_hog(self, photo: Pixels) -> list[Array]:
        with self._turn:
            return [np.array([b.left(), b.top(), b.right(), b.bottom()], float) for b in self._hog(photo.copy(), 0)]

    def _by_mtcnn(self, photo: Pixels) -> list[tuple[Array, float]]:
        boxes, scores = self._mtcnn.detect(photo) if min(photo.shape[:2]) >= 32 else (None, ())
        found = []
        for (left, top, right, bottom), score in zip(boxes, scores, strict=True) if boxes is not None else ():
            x, y, half = (left + right) / 2, 0.42 * top + 0.58 * bottom, (right - left + bottom - top) * 0.22
            found.append((np.array([x - half, y - half, x + half, y + half], float), float(score)))
        return found

    def _outlined(self, photo: Pixels, face: Face) -> Face:
        if self._predictor is None:
            return face
        shape = self._predictor(photo, dlib.rectangle(*face.box.round().astype(int).tolist()))
        return replace(face, points=np.array([(point.x, point.y) for point in shape.parts()], float))

    def faces(self, photo: Pixels) -> list[Face]:
        """What either detector finds. The main face, the largest near the middle, comes first."""
        small, matrix = shrink(photo, SEARCHED / max(photo.shape[:2]))
        others, found = self._by_mtcnn(small), []
        for box in self._by_hog(small):
            agrees = [score for other, score in others if overlaps(box, other[None])[0] > 0.3]
            others = [pair for pair in others if overlaps(box, pair[0][None])[0] <= 0.3]
            found.append(Face(box, max(agrees, default=0) >= LIKELY, by_hog=True))
        found += [Face(box, score >= CERTAIN, by_hog=False) for box, score in others if score >= LIKELY]
        moved = (replace(face, box=transform(invert(matrix), face.box.reshape(2, 2)).ravel()) for face in found)
        middle, photo = np.array(photo.shape[1::-1]) / 2, np.require(photo, requirements=["C", "W"])
        return sorted(
            (self._outlined(photo, face) for face in moved),
            key=lambda face: (not face.certain, np.hypot(*(face.centre - middle)) - face.size),
        )

    def largest(self, photo: Pixels) -> Face | None:
        """By HOG alone, which is quick, at the smallest size at which it finds one."""
        for zoom in (side / min(photo.shape[:2]) for side in (240, 720)):
            small = cv2.resize(
                photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
            )
            if boxes := self._by_hog(small):
                box = max(boxes, key=lambda box: box[2] - box[0]) / zoom
                return self._outlined(np.require(photo, requirements=["C", "W"]), Face(box, True, True))
        return None

    def again(self, photo: Pixels, face: Face) -> Face | None:
        """HOG's own find of a face at the same place in another version of the photo."""
        left, top = (face.centre - 1.5 * face.size).clip(0).astype(int)
        right, bottom = (face.centre + 1.5 * face.size).astype(int)
        small, matrix = shrink(photo[top:bottom, left:right], 130 / face.size)
        for box in self._by_hog(small):
            box = (transform(invert(matrix), box.reshape(2, 2)) + np.array([left, top])).ravel()
            if overlaps(box, face.box[None])[0] > 0.3:
                return self._outlined(np.require(photo, requirements=["C", "W"]), Face(box, True, True))
        return None

    def mtcnn_sees(self, head: Pixels) -> bool:
        """Shrunk, so that it searches only at about the face's size."""
        return any(
            box[2] - box[0] > 20 for box, _ in self._by_mtcnn(cv2.resize(head, (64, 64), None, 0, 0, cv2.INTER_AREA))
        )
