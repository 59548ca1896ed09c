"""How much each thing that the generator is told says about who a person is."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from scipy.linalg import eigh

from anonymize.arrays import Array
from anonymize.faces.align import outline
from anonymize.nets.generator import light_of, skin_of
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.replace.guides import ShapeBasis
from eval.audit.attacks import Scores
from eval.judges.recognisers import FaceNet
from train_gan.data.augment import held_out
from train_gan.data.chips import cut_chip
from train_gan.data.pack import Record


def _clues(record: Record, shapes: ShapeBasis) -> dict[str, Array]:
    chip, points, distance, gaze, _ = cut_chip(record)
    light = light_of(
        torch.tensor(chip).permute(2, 0, 1)[None] / 127.5 - 1, skin_of(torch.tensor(distance)[None].float())
    )
    told = {
        "The outline": outline(points)[np.r_[:17, 68:78]].ravel(),
        "The light": light.numpy().ravel(),
        "Pose, expression and gaze": np.r_[shapes.pose(points), gaze],
    }
    return told | {
        "All three": np.concatenate(list(told.values())),
        "All 68 landmarks, which it is not told": points.ravel(),
    }


def _discriminated(clues: Array, people: Array, taught: Array) -> Array:
    """Unit vectors along the directions that best tell the taught people apart (Fisher's discriminant)."""
    centred = (clues - clues[taught].mean(0)) / clues[taught].std(0)
    _, owner, counts = np.unique(people[taught], return_inverse=True, return_counts=True)
    np.add.at(sums := np.zeros((len(counts), clues.shape[1])), owner, centred[taught])
    means = (sums / counts[:, None])[owner]
    ratios, directions = eigh(np.cov(means.T), np.cov((centred[taught] - means).T) + 1e-3 * np.eye(clues.shape[1]))
    projected = centred @ directions * np.sqrt((ratios - np.mean(1 / counts[owner])).clip(0))
    return projected / np.linalg.norm(projected, axis=1, keepdims=True)


def clues(records: Sequence[Record]) -> Iterator[str]:
    """The lines of a table. A linear attacker learns on some people, and verifies pairs of those held out."""
    shapes, people = ShapeBasis(**read_weights(Kind.GENERATOR).group("shapes.")), np.array([r.label for r in records])
    rows, tested = [_clues(record, shapes) for record in records], np.array(list(map(held_out, people)))
    yield f"| From {tested.sum():,} photos | Area under the curve |\n|---|---|"
    for name in rows[0]:
        vectors = _discriminated(np.stack([row[name] for row in rows]).astype(float), people, ~tested)[tested]
        yield f"| {name} | {Scores.of(FaceNet.scores, vectors, vectors, people[tested]).auc()} |"
