"""Say which original each output was made from: by its name, and failing that by its look."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import PurePosixPath

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.layouts.dataset import DataSet
from anonymize.media.find import MEDIA_SUFFIXES, suffix_of

SAME_SCENE = 0.5  # Two glances that correlate less than this are not of one photo, even if a face fills it.
SAME_PHOTO = 0.9  # With no name to go by, they must correlate this well.
GLANCE = 16


@dataclass(frozen=True)
class Pair:
    output: str
    original: str | None
    person: str | None = None


class Tree:
    """The files under a folder, to be looked up by a name that an anonymizer may have changed a little."""

    def __init__(self, data: DataSet, mapping: Mapping[str, str] | None = None) -> None:
        """`mapping` leads from the names that `anonymize --rename` gave to those here."""
        self.data, self.root, self.paths, self.others = data, data.root, data.sources, data.others
        self._mapping = mapping or {}
        self._stems = {_stem(path): path for path in self.paths if suffix_of(path) in MEDIA_SUFFIXES}

    def namesake(self, path: str) -> str | None:
        path = self._mapping.get(path, path)
        return path if path in self.paths else self._stems.get(_stem(path))

    def pair(self, output: str, original: str | None) -> Pair:
        """Without labels, each top folder may be a person."""
        folder, slash, _ = (original or "").partition("/")
        return Pair(output, original, (original and self.data.facts(original).subject) or (folder if slash else None))


def _stem(path: str) -> str:
    """deface adds `_anonymized` to a name."""
    return str(PurePosixPath(path).with_suffix("")).removesuffix("_anonymized").casefold()


def pairs_by_name(raw: Tree, outputs: Iterable[str]) -> list[Pair]:
    """Shuffled, always the same way, with each person's files together. Any start of it is a fair sample."""
    pairs = [raw.pair(path, raw.namesake(path)) for path in outputs]
    return sorted(pairs, key=lambda pair: (_shuffled(pair.person or pair.output), _shuffled(pair.output)))


def _shuffled(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="surrogateescape")).digest()


def glance(photo: Pixels) -> Array:
    """A unit vector that survives resizing and compression."""
    small = cv2.resize(photo[..., 1], (GLANCE, GLANCE), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return (small - small.mean()) / (np.linalg.norm(small - small.mean()) + 1e-3)


def _turned(image: Array, way: int) -> Array:
    return np.rot90(image[:, ::-1] if way >= 4 else image, way)


def _every_way(seen: Array) -> Array:
    return np.stack([_turned(seen.reshape(GLANCE, GLANCE), way).ravel() for way in range(8)])


def same_scene(output: Pixels, original: Pixels) -> bool:
    return bool((_every_way(glance(output)) @ glance(original)).max() >= SAME_SCENE)


def laid_over(output: Pixels, original: Pixels) -> Pixels:
    """The output at the original's size and turn, which a tool may have changed."""
    agreement = _every_way(glance(output)) @ glance(original)
    way = int(agreement.argmax()) if agreement.max() > max(agreement[0] + 0.15, 0.8) else 0
    return cv2.resize(np.ascontiguousarray(_turned(output, way)), original.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def lookalikes(strays: Sequence[Array], originals: Iterable[tuple[str, Array]]) -> list[str | None]:
    """For each glance, the original that has the same one, if any. The originals stream past."""
    best, names = np.full(len(strays), SAME_PHOTO), np.full(len(strays), None, object)
    for part in batched(originals, 1024, strict=False):
        ways = np.concatenate([_every_way(seen) for _, seen in part])
        for start in range(0, len(strays), 1024):
            rows = slice(start, start + 1024)
            agreement = np.stack(strays[rows]) @ ways.T
            better = agreement.max(1) > best[rows]
            names[rows][better] = [part[column // 8][0] for column in agreement.argmax(1)[better]]
            best[rows] = np.maximum(best[rows], agreement.max(1))
    return names.tolist()
