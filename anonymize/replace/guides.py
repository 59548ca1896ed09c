"""What the generator is told about a face: its outline, and a drawing of its landmarks with identity removed.

Everything here is smooth in the landmarks, so that a small movement between video frames is a small change.
Training imports this file, so it needs NumPy alone.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from anonymize.arrays import Array, Numbers, Pixels, Points
from anonymize.faces.align import CHIP, outline

SHAPE_CODE, POSE = 16, 16
DRAWING = CHIP // 2
MEASURED = 2 + 48  # The numbers that the generator reads off the face: finish and light.

HOLE = 2.0  # The generator is blind up to this many chip pixels outside the outline,
FEATHER = 4.0  # and its work fades out over the next few.

_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_NORMALS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)
_UP = 30
_ALONG = np.arange(CHIP, dtype=np.float32)

# Distances are linear nearly everywhere, so they are taken at every third pixel and spread to those between.
_KNOTS = np.arange(0, CHIP + 2, 3, dtype=np.float32)
_BEFORE, _PAST = np.arange(CHIP) // 3, _ALONG[:, None] % 3 / 3
_REACHES = _NORMALS[:, 0, None, None] * _KNOTS + _NORMALS[:, 1, None, None] * _KNOTS[:, None]


def _spread(rows: Array) -> Array:
    """Not a matrix product: one of this size wakes BLAS's threads, which then spin on the cores that we need."""
    return rows[_BEFORE] + _PAST * np.diff(rows, axis=0)[_BEFORE]


def distance_to_outline(landmarks: Points) -> Array:
    """Landmarks in the chip => (128, 128) distances from the convex hull of face and forehead, negative inside."""
    reach = (outline(landmarks) @ _NORMALS.T).max(0).astype(np.float32)
    reach[_UP] = min(reach[_UP], -HOLE - FEATHER)  # A high forehead ends inside the chip, or its edge would smear.
    return _spread(_spread((_REACHES - reach[:, None, None]).max(0).T).T)


def _strokes(*paths: list[int], dots: int = 48) -> Array:
    """(dots, 68) weights that spread dots evenly along paths through the landmarks."""
    segments = np.eye(68)[[segment for path in paths for segment in pairwise(path)]]
    index, fraction = np.divmod((np.arange(dots) + 0.5) * len(segments) / dots, 1)
    start, end = segments[index.astype(int)].swapaxes(0, 1)
    return start + fraction[:, None] * (end - start)


_STROKES = np.stack(
    [
        _strokes([*range(17, 22)], [*range(22, 27)]),
        _strokes([*range(36, 42), 36], [*range(42, 48), 42]),
        _strokes([*range(27, 31)], [*range(31, 36)]),
        _strokes([*range(48, 60), 48]),
        _strokes([*range(60, 65)]),
        _strokes([64, 65, 66, 67, 60]),
    ]
)
LAYERS = len(_STROKES)


@dataclass(frozen=True)
class Pen:
    """Like `ShapeBasis`, this uses operators alone: training fills it with tensors, and passes whole batches."""

    strokes: Numbers
    ink: Numbers
    along: Numbers

    def draw(self, landmarks: Numbers) -> Numbers:
        """(..., 68, 2) in the chip => (..., 6, 64, 64): brows, eyes, nose, lips, and the inner edge of each lip."""
        dots = (self.strokes @ landmarks[..., None, :, :] - 0.5) / 2
        across, down = (math.e ** -((dots[..., n, None] - self.along) ** 2 / 1.6).clip(max=30) for n in (0, 1))
        return down.mT @ across * self.ink


_INK = np.array([0.4, 0.35, 0.25, 0.35, 0.2, 0.2], np.float32)[:, None, None]
PEN = Pen(_STROKES.astype(np.float32), _INK, _ALONG[:DRAWING])

_ACROSS_EYES = np.stack(
    [
        (_strokes([n, n + 1, n + 2, n + 3], dots=11) + _strokes([n, n + 5, n + 4, n + 3], dots=11))[1:-1] / 2
        for n in (36, 42)
    ]
)


def gaze_of(chip: Pixels, landmarks: Points) -> float:
    """How far right the irises lie between the corners of the eyes. Its spread over portraits is about 1."""
    whole, part = np.divmod((_ACROSS_EYES @ landmarks).clip(0, CHIP - 2), 1)
    (x, y), (right, down) = np.moveaxis(whole.astype(int), 2, 0), np.moveaxis(part, 2, 0)
    upper, lower = (chip[row, x, 0] * (1 - right) + chip[row, x + 1, 0] * right for row in (y, y + 1))
    red = upper * (1 - down) + lower * down
    darkness = np.exp((red.min(1, keepdims=True) - red) / (0.6 * red.std(1, keepdims=True) + 4))
    return float((darkness @ np.linspace(-2, 2, 9) / darkness.sum(1)).sum())


@dataclass(frozen=True)
class ShapeBasis:
    """Splits 68 aligned landmarks into pose (with expression), which is kept, and build, which is replaced.

    landmarks = mean + pose @ from_pose + build @ from_build, and no build changes the pose that is read back.
    """

    mean: Numbers  # (136)
    to_pose: Numbers  # (136, POSE)
    from_pose: Numbers  # (POSE, 136)
    from_build: Numbers  # (SHAPE_CODE, 136), with rows at right angles

    def pose(self, landmarks: Numbers) -> Numbers:
        return (landmarks.reshape(*landmarks.shape[:-2], 136) - self.mean) @ self.to_pose

    def build(self, landmarks: Numbers) -> Numbers:
        rest = landmarks.reshape(*landmarks.shape[:-2], 136) - self.mean - self.pose(landmarks) @ self.from_pose
        return rest @ self.from_build.T / (self.from_build**2).sum(1)

    def landmarks(self, pose: Numbers, build: Numbers) -> Numbers:
        return (self.mean + pose @ self.from_pose + build @ self.from_build).reshape(*pose.shape[:-1], 68, 2)
