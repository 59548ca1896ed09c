"""The portraits of a run, split into those that are trained on and those that are held out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from anonymize.errors import SetupError
from train_gan.data.album import Album, columns_of
from train_gan.data.augment import held_out
from train_gan.data.chips import cut_chip
from train_gan.data.pack import Record


def by_person(records: Sequence[Record]) -> dict[int, list[Record]]:
    people = defaultdict(list)
    for record in records:
        people[record.label].append(record)
    return people


class Faces:
    """`known` are photos of named people. `labelled` are UTKFace's, of which every fifth is held out."""

    def __init__(self, known: Sequence[Record], labelled: Sequence[Record], device: torch.device) -> None:
        people = by_person(known)
        if not (seen := [photos for person, photos in people.items() if not held_out(person)]):
            raise SetupError("Nobody is left to train on, once one person in twenty is held out. Use more people.")
        self.known, self.unseen = Album(seen, cut_chip, device), [v for k, v in people.items() if held_out(k)]
        singles = [[record] for number, record in enumerate(labelled) if number % 5]
        self.labelled, self.unseen_labelled = Album(singles, cut_chip, device) if singles else None, labelled[::5]

    def restock(self, rng: np.random.Generator) -> None:
        for album in filter(None, (self.known, self.labelled)):
            album.restock(rng)

    def sample(self, count: int) -> list[Tensor]:
        """`cut_chip` of held-out people, or of the others if there are few."""
        records = [photos[0] for photos in [*self.unseen, *self.known.people][:count]]
        return columns_of(records, cut_chip, self.known.device)
