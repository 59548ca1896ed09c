"""People who do not exist. Each is drawn from a keyed hash of a subject's name, never from the subject's face."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from statistics import NormalDist

import numpy as np

from anonymize.arrays import Array
from anonymize.key import Key
from anonymize.replace.guides import SHAPE_CODE
from anonymize.replace.traits import IDENTITY_CODE

# 256 equally likely values of a normal distribution. A table, because NumPy's random streams may change by release.
_NORMAL = np.array([NormalDist().inv_cdf((step + 0.5) / 256) for step in range(256)], np.float32)

# How far a pseudonym must lean, in standard deviations of all pseudonyms: from the source, and toward its sex.
AWAY, SAME_SEX = 1.0, 0.5
PATIENCE = 500  # One draw in so many is offered wherever it leans, since the two demands may conflict.


@dataclass(frozen=True)
class Pseudonym:
    identity: Array  # steers the generator
    build: Array  # moves the landmarks of brows, eyes, nose and lips


def draw_pseudonym(key: Key, subject: str, attempt: int) -> Pseudonym:
    stream = hashlib.shake_256(key.digest("pseudonym", f"{attempt} {subject}")).digest(IDENTITY_CODE + SHAPE_CODE)
    values = _NORMAL[np.frombuffer(stream, np.uint8)]
    return Pseudonym(values[:IDENTITY_CODE], values[IDENTITY_CODE:])


def likely_pseudonyms(key: Key, subject: str, leanings: Array | None, source: Array, sex: float) -> Iterator[Pseudonym]:
    """A subject's pseudonyms in order, less those that are not worth painting.

    `leanings` is a linear estimate of how a pseudonym's numbers move the checker's embedding and, in the last column,
    its logit of sex. Weight files need not have one. `source` is the real face's embedding.
    """
    if leanings is None:
        leanings = np.zeros((IDENTITY_CODE + SHAPE_CODE, len(source) + 1))
    directions = np.stack([-leanings[:, :-1] @ source, sex * leanings[:, -1]])
    limits = (AWAY, SAME_SEX) * np.linalg.norm(directions, axis=1)
    for number in count():
        pseudonym = draw_pseudonym(key, subject, number)
        leans = directions @ np.concatenate([pseudonym.identity, pseudonym.build])
        if (leans >= limits).all() or (number + 1) % PATIENCE == 0:
            yield pseudonym
