"""All the parts of an index, in memory and ready to be searched."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass

import numpy as np

from anonymize.arrays import Array
from eval.retrieval.folder import IndexFolder, remember_forgotten
from eval.retrieval.nearest import Nearest
from eval.retrieval.parts import Part, open_part


@dataclass(frozen=True)
class Match:
    """A file, by its face that is most like the query."""

    path: str
    score: float
    box: tuple[int, ...]
    time: float | None
    source: str


@dataclass(frozen=True)
class Answer:
    query: str
    matches: Sequence[Match] = ()
    box: tuple[int, ...] = ()  # of the face that was looked for
    faces: int = 0  # in the query
    error: str = ""  # why nothing could be looked for


class Collection:
    def __init__(self, parts: Sequence[Part], *, exact: bool) -> None:
        """The index's own part comes first."""
        self.parts = parts
        rows = [np.zeros((0, 3), int)]
        chunks: list[Array] = []
        for place, part in enumerate(parts):
            for numbers, files, vectors in part.vectors():
                rows.append(np.column_stack([np.full(len(files), place), files, numbers]))
                chunks.append(vectors)
        self.rows = np.concatenate(rows)  # part, file, face
        self.nearest = Nearest(np.concatenate(chunks, dtype=np.float32), exact=exact) if chunks else None

    def _files(self, rows: Array, scores: Array) -> Iterator[Match]:
        for first in np.sort(np.unique(self.rows[rows, :2], axis=0, return_index=True)[1]):
            place, _, number = self.rows[rows[first]].tolist()
            if found := (part := self.parts[place]).place(number):
                yield Match(**asdict(found), score=round(float(scores[first]), 4), source=part.facts["source"])

    def matches(self, query: Array, floor: float = -math.inf, top: int = 0) -> list[Match]:
        """The files with a face from `floor` up, best first. With `top`, only so many."""
        wanted = 4 * top
        while self.nearest:
            found = list(self._files(*(faces := self.nearest.scores(query, floor, wanted))))
            if len(found) >= top or len(faces[0]) < wanted:
                return found[: top or None]
            wanted *= 8  # A few clips hold all of the best faces.
        return []

    def forget(self, query: Array, floor: float) -> None:
        """Remove every face from `floor` up. Those of other sources stay away after the next pull too."""
        rows = self.rows[self.nearest.scores(query, floor, 0)[0]] if self.nearest else self.rows
        for place, part in enumerate(self.parts):
            part.drop_faces(numbers := rows[rows[:, 0] == place, 2].tolist())
            if numbers and place:
                remember_forgotten(self.parts[0], part, numbers)


@contextmanager
def open_collection(folder: IndexFolder, *, writing: bool = False) -> Iterator[Collection]:
    """One that is opened for writing is always searched exactly."""
    with ExitStack() as stack:
        parts = [stack.enter_context(open_part(path, writing=writing)) for path in folder.parts()]
        yield Collection(parts, exact=writing)
