"""Fit the linear bases that separate who a face is from how it is posed and lit."""

import numpy as np

from anonymize.arrays import Array
from anonymize.replace.guides import POSE, SHAPE_CODE, ShapeBasis

BUILD_SPREAD = 0.4  # Of pseudonyms' proportions, against real people's. More changes the smile, and hides little more.


def principal(centred: Array, count: int) -> tuple[Array, Array]:
    """The main directions of some rows, (count, width), and the spread along each."""
    variances, directions = np.linalg.eigh(centred.T @ centred / len(centred))
    return directions.T[::-1][:count], np.sqrt(variances[::-1][:count].clip(1e-8))


def _gestures() -> Array:
    """(136, 7) measurements that are kept exactly: lips, smile, eyelids, and where nose and mouth point."""
    x, y = np.eye(136).reshape(68, 2, 136).swapaxes(0, 1)
    lips = [y[67] - y[61], y[66] - y[62], y[65] - y[63]]
    eyelids = y[[40, 41, 46, 47]].mean(0) - y[[37, 38, 43, 44]].mean(0)
    smile = y[[51, 62]].mean(0) - y[[48, 54]].mean(0)
    return np.stack([*lips, smile, eyelids, x[30], x[48:].mean(0)], 1)


def fit_shapes(landmarks: Array, people: Array) -> ShapeBasis:
    """(N, 68, 2) aligned landmarks. Pose is the gestures, and the directions that vary most within one person."""
    shapes = landmarks.reshape(len(landmarks), -1).astype(float)
    centred = shapes - (mean := shapes.mean(0))
    directions, spreads = principal(centred, 24)
    white = centred @ (whiten := directions.T / spreads)
    _, owner, counts = np.unique(people, return_inverse=True, return_counts=True)
    np.add.at(sums := np.zeros((len(counts), 24)), owner, white)
    within, _ = principal(white - (sums / counts[:, None])[owner], POSE - 7)
    to_pose = np.hstack([_gestures(), whiten @ within.T])
    to_pose /= (centred @ to_pose).std(0)
    from_pose = np.linalg.lstsq(centred @ to_pose, centred)[0]
    rest = centred - centred @ to_pose @ from_pose
    rest[:, :34] = 0  # The jaw is not drawn: the outline stays where the photo has it.
    builds, spreads = principal(rest, SHAPE_CODE)
    return ShapeBasis(mean, to_pose, from_pose, BUILD_SPREAD * builds * spreads[:, None])


def fit_codes(embeddings: Array, givens: Array, count: int) -> tuple[Array, Array]:
    """What `givens` (traits, pose, colour and a constant) explain of the embeddings, and a whitening of the rest.

    A code, `(embedding - givens @ explained) @ whiten`, is then standard normal and fits any face.
    """
    explained = np.linalg.solve(givens.T @ givens + np.eye(givens.shape[1]), givens.T @ embeddings)
    directions, spreads = principal(embeddings - givens @ explained, count)
    return explained, directions.T / spreads.clip(1e-2)


def fit_leanings(numbers: Array, effects: Array) -> Array:
    """The matrix that best takes pseudonyms' numbers to their effects. With few rows it stays near zero."""
    return np.linalg.solve(numbers.T @ numbers + 40 * np.eye(numbers.shape[1], dtype=np.float32), numbers.T @ effects)
