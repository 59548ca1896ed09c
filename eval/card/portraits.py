"""Anonymize portraits in memory, for measuring."""

import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from anonymize import FaceResult, NoFace, Options, anonymize_image
from anonymize.arrays import Pixels
from anonymize.devices.base import worker_count
from anonymize.media.photos import read_photo


@dataclass(frozen=True)
class Result:
    before: Pixels
    after: Pixels
    face: FaceResult | None  # the largest that lies over the middle


def anonymized(paths: Sequence[Path], weights: Path | None) -> Iterator[Result]:
    def one(path: Path) -> Result:
        before = read_photo(path).pictures[0].pixels
        result, (y, x) = anonymize_image(before, options, name=path.name), np.array(before.shape[:2]) / 2
        central = [f for f in result.faces if f.box[0] < x < f.box[2] and f.box[1] < y < f.box[3]]
        return Result(before, np.asarray(result.image), max(central, key=lambda f: f.box[2] - f.box[0], default=None))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(worker_count()) as pool:
        options = Options(key=Path(folder, "key"), weights=weights, no_face=NoFace.COPY)
        yield from pool.map(one, paths, buffersize=32)
