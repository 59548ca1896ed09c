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


@dataclass(frozen=True)
class Pseudonym:
    identity: Array  # steers the generator
    build: Array  # moves the landmarks of brows, eyes, nose and lips


def draw_pseudonym(key: Key, subject: str, attempt: int) -> Pseudonym:
    stream = hashlib.shake_256(key.digest("pseudonym", f"{attempt} {subject}")).digest(IDENTITY_CODE + SHAPE_CODE)
    values = _NORMAL[np.frombuffer(stream, np.uint8)]
    return Pseudonym(values[:IDENTITY_CODE], values[IDENTITY_CODE:])


def likely_pseudonyms(key: Key, subject: str, leanings: Array | None, source: Array) -> Iterator[Pseudonym]:
    """A subject's pseudonyms in order, less the half that lean toward `source`, the real face's embedding.

    `leanings` is a linear estimate of how a pseudonym's numbers move the checker's embedding. Weight files need not
    have one. To ask more than this would make one person's new faces alike.
    """
    toward = np.zeros(IDENTITY_CODE + SHAPE_CODE) if leanings is None else np.nan_to_num(leanings @ source)
    for number in count():
        pseudonym = draw_pseudonym(key, subject, number)
        if toward @ np.concatenate([pseudonym.identity, pseudonym.build]) <= 0:
            yield pseudonym
