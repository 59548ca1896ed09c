"""Teach the landmark network what dlib's predictor says, and to know when it is unsure."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from anonymize.arrays import Pixels, Points
from anonymize.faces.align import LANDMARK_VIEW, compose, five_points, to_landmark_view, transform
from anonymize.nets.landmarks import CELL, Landmarker
from train_gan.data.augment import held_out, jitter, maybe_mirrored, occlude, spoil, warp
from train_gan.data.pack import Record
from train_gan.lesson import Figures, Lesson
from train_gan.optimiser import Optimiser

BATCH, ASTRAY = 32, 2  # The last views of a batch miss the face, and teach only doubt.
UPPER, LOWER = [61, 62, 63, 37, 38, 43, 44], [67, 66, 65, 41, 40, 47, 46]  # lips and eyelids


def _gaps(points: Tensor) -> Tensor:
    return points[:, LOWER] - points[:, UPPER]


class LandmarkLesson(Lesson):
    def __init__(
        self, net: Landmarker, faces: Sequence[Record], labelled: Sequence[Record], device: torch.device
    ) -> None:
        super().__init__()
        self.faces = [record for record in faces if not held_out(record.label)]
        self.faces += [record for number, record in enumerate(labelled) if number % 5 in (1, 3)]
        self.unseen = [record for record in faces if held_out(record.label)]
        self.net = net
        self.place(device)
        self.optimisers = [Optimiser(self.net.parameters(), 5e-3, decay=0.05)]

    @staticmethod
    def view(record: Record, rng: np.random.Generator, *, hard: bool, astray: bool = False) -> tuple[Pixels, Points]:
        photo, points = maybe_mirrored(record, rng)
        shake = jitter(rng, LANDMARK_VIEW, *((90, 0.5, 30) if astray else (6, 0.07, 2.5) if hard else (2, 0.03, 1)))
        matrix = compose(shake, to_landmark_view(five_points(points)))
        view = warp(photo, matrix, LANDMARK_VIEW)
        if hard:
            if rng.random() < 0.12:
                occlude(view, rng, rng.uniform(15, 80, 2), 28)
            view = spoil(view, rng, 1.1)
        return np.asarray(view), transform(matrix, points) - (LANDMARK_VIEW - 1) / 2

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        picks = enumerate(rng.integers(len(self.faces), size=BATCH))
        batch = [self.view(self.faces[i], rng, hard=n % 4 > 0, astray=n >= BATCH - ASTRAY) for n, i in picks]
        views, target = map(self.tensor, zip(*batch, strict=True))
        with self.mixed_precision():
            logits, positions, doubt = self.net.ballots(views)
        points = self.net.count(logits, positions)
        errors = (points - target).norm(dim=2).mean(1)
        near = (-(self.net.cells - target[..., None]).square().sum(2) / (0.5 * CELL**2)).softmax(2)
        losses = {
            "points": errors[:-ASTRAY].mean(),
            "gaps": (_gaps(points) - _gaps(target))[:-ASTRAY].norm(dim=2).mean(),
            "cells": 0.5 * (1 - progress) * -(near * logits.log_softmax(2))[:-ASTRAY].sum(2).mean(),
            "doubt": 0.3 * functional.mse_loss(doubt, errors.detach().clamp(max=12).log()),
        }
        self.optimisers[0].descend(torch.stack(list(losses.values())).sum())
        return losses

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        return [
            self.tensor([self.view(self.faces[i], rng, hard=True)[0] for i in rng.integers(len(self.faces), size=96)])
        ]

    def validate(self) -> Figures:
        if len(self.unseen) < 2:
            return {}
        rng = np.random.default_rng(0)
        views, target = map(self.tensor, zip(*(self.view(r, rng, hard=False) for r in self.unseen[:1000]), strict=True))
        points = torch.cat([self.net(batch)[0] for batch in views.split(50)])
        errors = (points - target).norm(dim=2).mean(1) / (target[:, 36] - target[:, 45]).norm(dim=1)
        mouths = torch.stack([_gaps(p)[:, 1].norm(dim=1) for p in (points, target)])
        return {"error_pc_of_eye_span": 100 * errors.mean().item(), "mouth_correlation": mouths.corrcoef()[0, 1].item()}
