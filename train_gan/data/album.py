"""Decoded faces, kept on the training device so that drawing a batch costs next to nothing."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched

import numpy as np
import torch
from torch import Tensor

from anonymize.arrays import Array
from train_gan.data.pack import Record

type Cut = Callable[[Record], tuple[Array, ...]]

ON_CPU = 2400  # Photos held at once: about what a CPU gets through between two checkpoints.
SHARE_OF_GPU = 0.15


def _cut_all(cut: Cut, records: Sequence[Record]) -> list[Array]:
    return [np.stack(column) for column in zip(*map(cut, records), strict=True)]


def columns_of(records: Sequence[Record], cut: Cut, device: torch.device) -> list[Tensor]:
    """One tensor for each array that `cut` makes of a record."""
    work, parts = partial(_cut_all, cut), batched(records, 128)
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:  # It starts its processes on first use.
        results = pool.map(work, parts) if device.type == "cuda" and len(records) > ON_CPU else map(work, parts)
        rows = [[torch.from_numpy(array).to(device) for array in arrays] for arrays in results]
    return [torch.cat(column) for column in zip(*rows, strict=True)]


class Album:
    """Holds everybody if there is room, and otherwise other people after each `restock`."""

    def __init__(self, people: Sequence[Sequence[Record]], cut: Cut, device: torch.device) -> None:
        self.people, self.cut, self.device = people, cut, device
        self.columns: list[Tensor] = []
        self.room = ON_CPU
        if device.type == "cuda":
            size = sum(array.nbytes for array in cut(people[0][0]))
            self.room = int(SHARE_OF_GPU * torch.cuda.get_device_properties(device).total_memory / size)

    def restock(self, rng: np.random.Generator) -> None:
        counts = np.array([len(photos) for photos in self.people])
        if self.columns and counts.sum() <= self.room:
            return
        order = rng.permutation(len(counts))
        chosen = order[counts[order].cumsum() - counts[order] < self.room]
        counts, self.columns = counts[chosen], []
        self.person, self.first, self.count = (
            torch.from_numpy(values.repeat(counts)).to(self.device)
            for values in (chosen, counts.cumsum() - counts, counts)
        )
        self.columns = columns_of([r for person in chosen for r in self.people[person]], self.cut, self.device)

    def draw(self, count: int, each: int = 1) -> list[Tensor]:
        """`each` photos in a row of `count` people => their places in `people`, and then the columns."""
        return self.with_fellows(torch.randint(len(self.person), (count,), device=self.device), each)

    def with_fellows(self, anchors: Tensor, each: int) -> list[Tensor]:
        """As `draw`, where each person's first photo is given by its row."""
        anchors = anchors[:, None]
        first, photos = self.first[anchors], self.count[anchors]
        ahead = 1 + (torch.rand(len(anchors), each - 1, device=self.device) * (photos - 1)).long()
        rows = torch.cat([anchors, first + (anchors - first + ahead) % photos], 1).flatten()
        return [column[rows] for column in (self.person, *self.columns)]
