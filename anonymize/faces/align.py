"""The geometry of a chip: the 128 px upright square in which every network sees a face.

Landmarks follow the 68-point iBUG numbering. Training imports this file, so it needs NumPy alone.
"""

import math

import numpy as np

from anonymize.arrays import Matrix, Points

CHIP = 128
ENLARGED = 3  # For a large face, the chip is made this many times as wide.

JAW, BROWS, NOSE = slice(0, 17), slice(17, 27), slice(27, 36)
LEFT_EYE, RIGHT_EYE, MOUTH = slice(36, 42), slice(42, 48), slice(48, 68)

# For each landmark, the one that takes its place in a mirror.
MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]
MIRROR_FIVE = [1, 0, 2, 4, 3]

# Where eyes, nose tip and mouth corners of an average face lie in its chip.
FIVE = np.array([(44.5, 47), (82.5, 47), (63.5, 69), (47.5, 87), (79.5, 87)])

# The cheeks and chin take part in the fit, so that a turned head stays inside the chip.
_ANCHORS = (LEFT_EYE, RIGHT_EYE, MOUTH, slice(0, 4), slice(13, 17), slice(7, 10))
_ANCHORS_IN_CHIP = np.array([(44.5, 47), (82.5, 47), (63.5, 88), (24.5, 64), (102.5, 64), (63.5, 112)])

PORTRAIT = (178, 218)  # The width and height of CelebA's aligned photos,
CHIP_IN_PORTRAIT = np.array([(1, 0, 25), (0, 1, 64)], float)  # and where a chip lies in one.

LANDMARK_VIEW = 96  # The landmark network's input, which shows the chip and a margin around it.
LANDMARK_ZOOM = 0.68
_FIVE_IN_VIEW = (FIVE - (CHIP - 1) / 2) * LANDMARK_ZOOM + (LANDMARK_VIEW - 1) / 2


def similarity(source: Points, target: Points) -> Matrix:
    """The rotation, scale and shift that best map one set of points onto another."""
    a, b = source @ (1, 1j), target @ (1, 1j)
    centred = a - a.mean()
    turn = np.vdot(centred, b - b.mean()) / (np.vdot(centred, centred).real + 1e-9)
    shift = b.mean() - turn * a.mean()
    return np.array([(turn.real, -turn.imag, shift.real), (turn.imag, turn.real, shift.imag)])


def transform(matrix: Matrix, points: Points) -> Points:
    return points @ matrix[:, :2].T + matrix[:, 2]


def compose(outer: Matrix, inner: Matrix) -> Matrix:
    """Written out, like `invert`: these run a hundred times a photo, and NumPy's calls cost more than the sums."""
    ((a, b, c), (d, e, f)), ((g, h, i), (j, k, m)) = outer.tolist(), inner.tolist()
    return np.array(
        [(a * g + b * j, a * h + b * k, a * i + b * m + c), (d * g + e * j, d * h + e * k, d * i + e * m + f)], float
    )


def invert(matrix: Matrix) -> Matrix:
    (a, b, c), (d, e, f) = matrix.tolist()
    return np.array([(e, -b, b * f - c * e), (-d, a, c * d - a * f)]) / (a * e - b * d)


def scale_of(matrix: Matrix) -> float:
    return math.hypot(matrix[0, 0], matrix[1, 0])


def resizing(x_factor: float, y_factor: float) -> Matrix:
    """Where resizing an image takes its pixel centres."""
    return np.array([(x_factor, 0, (x_factor - 1) / 2), (0, y_factor, (y_factor - 1) / 2)])


def to_unit_square(matrix: Matrix, source: tuple[int, int], target: tuple[int, int]) -> Matrix:
    """A matrix between images of these sizes (width, height) => the same in torch's terms, where both span -1 to 1."""
    start, end = (resizing(2 / width, 2 / height) - [(0, 0, 0.5), (0, 0, 0.5)] for width, height in (source, target))
    return compose(end, compose(matrix, invert(start)))


def five_points(landmarks: Points) -> Points:
    """68 points => eye centres, nose tip and mouth corners."""
    return np.stack([landmarks[LEFT_EYE].mean(0), landmarks[RIGHT_EYE].mean(0), *landmarks[[30, 48, 54]]])


def to_chip(landmarks: Points) -> Matrix:
    return similarity(np.stack([landmarks[part].mean(0) for part in _ANCHORS]), _ANCHORS_IN_CHIP)


def to_landmark_view(five: Points) -> Matrix:
    return similarity(five, _FIVE_IN_VIEW)


def outline(landmarks: Points) -> Points:
    """Points whose convex hull holds the face and its forehead, at any tilt."""
    up = landmarks[BROWS].mean(0) - landmarks[8]
    arch = np.array([0.17, 0.2, 0.22, 0.24, 0.26, 0.26, 0.24, 0.22, 0.2, 0.17])
    return np.vstack([landmarks, landmarks[BROWS] + arch[:, None] * up])
