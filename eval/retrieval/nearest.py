"""The rows of a matrix that are most like a query."""

import numpy as np
lazy import faiss

from anonymize.arrays import Array

EXACT_NUMBERS = 140_000_000  # A scan of more takes over 50 ms on two cores.
SHORTLIST = 4096


class Nearest:
    """A large matrix is first narrowed by faiss, on the signs of its numbers. That needs no training."""

    def __init__(self, vectors: Array, *, exact: bool = False) -> None:
        self.vectors, self.signs = vectors, None
        if vectors.size > EXACT_NUMBERS and not exact:
            self.middle, self.signs = vectors[::97].mean(0), faiss.IndexBinaryFlat(vectors.shape[1])
            for part in np.array_split(vectors, 64):
                self.signs.add(np.packbits(part > self.middle, 1))

    def scores(self, query: Array, floor: float, wanted: int) -> tuple[Array, Array]:
        """Rows and their cosines, best first: all from `floor` up, or the `wanted` best of them if that is not 0."""
        if self.signs and wanted < SHORTLIST / 8:
            rows = self.signs.search(np.packbits(query > self.middle)[None], SHORTLIST)[1][0]
            scores = self.vectors[rows] @ query
            if wanted or (scores >= floor).sum() < SHORTLIST / 8:  # A crowded shortlist may have left matches out.
                return _best(rows, scores, floor, wanted)
        return _best(np.arange(len(self.vectors)), self.vectors @ query, floor, wanted)


def _best(rows: Array, scores: Array, floor: float, wanted: int) -> tuple[Array, Array]:
    if 0 < wanted < len(scores):
        floor = max(floor, np.partition(scores, -wanted)[-wanted])
    order = (kept := np.flatnonzero(scores >= floor))[np.argsort(-scores[kept], kind="stable")]
    return rows[order], scores[order]
