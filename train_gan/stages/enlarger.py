"""Teach the enlarger on sharp portraits, with pixel, feature and adversarial losses."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.faces.align import CHIP, ENLARGED, compose, resizing, to_chip
from anonymize.nets.enlarger import Enlarger
from train_gan.backbones import Vgg, feature_distance
from train_gan.data.album import Album, columns_of
from train_gan.data.augment import warp
from train_gan.data.chips import chance, spoiled
from train_gan.data.pack import Record
from train_gan.discriminator import PatchGan, lsgan
from train_gan.lesson import Figures, Lesson
from train_gan.optimiser import Optimiser
from train_gan.stages.watched import sheet_of

SIDE = 40 * ENLARGED  # of a training view


def _cut_large(record: Record) -> tuple[Array, ...]:
    matrix = compose(resizing(ENLARGED, ENLARGED), to_chip(record.marks))
    return (np.asarray(warp(record.photo(), matrix, CHIP * ENLARGED, sharp=True)),)


def _resized(images: Tensor, factor: float, mode: str) -> Tensor:
    planes = functional.interpolate(images.permute(0, 3, 1, 2).float(), scale_factor=factor, mode=mode)
    return planes.permute(0, 2, 3, 1)


class EnlargerLesson(Lesson):
    recordable = True

    def __init__(self, net: Enlarger, portraits: Sequence[Record], vgg: Vgg, device: torch.device) -> None:
        super().__init__()
        self.album = Album([[r] for number, r in enumerate(portraits, 1) if number % 20], _cut_large, device)
        self.unseen, self.size = portraits[19::20] or portraits, 40 if device.type == "cuda" else 4
        self.net, self.vgg, self.discriminator = net, vgg, PatchGan((48, 96, 192))
        self.place(device)
        self.optimisers = [
            Optimiser(self.net.parameters(), 2e-3),
            Optimiser(self.discriminator.parameters(), 4e-4, muon=False, momentum=0.3),
        ]

    def restock(self, rng: np.random.Generator) -> None:
        self.album.restock(rng)

    def views(self) -> Tensor:
        """Parts of faces, cut at whole pixels so that they stay sharp."""
        _, large = self.album.draw(self.size)
        corners = torch.randint(16 * ENLARGED, 112 * ENLARGED - SIDE, (2, self.size, 1), device=self.device)
        y, x = corners + torch.arange(SIDE, device=self.device)
        views = large[
            torch.arange(self.size, device=self.device)[:, None, None], y[..., None] + 8 * ENLARGED, x[:, None]
        ]
        return spoiled(torch.where(chance(views, 0.5), views.flip(2), views), 0.4)

    def enlarged(self, small: Tensor) -> Tensor:
        with self.mixed_precision():
            (detail,) = self.net(small)
        return _resized(small, ENLARGED, "bicubic") + detail[..., None]

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        real = self.views()
        small = _resized(real, 1 / ENLARGED, "area")  # A generated chip is a little softer and rougher than this.
        small = small.lerp(_resized(_resized(small, 0.5, "area"), 2, "bicubic"), 0.35 * chance(small, 0.5))
        fake = self.enlarged(small + 1.5 * chance(small, 0.5) * torch.randn_like(small[..., :1]))
        with self.mixed_precision():
            mistakes = (lsgan(self.discriminator(real), 1) + lsgan(self.discriminator(fake.detach()), 0)) / 2
        self.optimisers[1].descend(mistakes)
        with self.mixed_precision():
            terms = {
                "pixels": (fake - real).abs().mean() / 12,
                "features": feature_distance(self.vgg(fake), self.vgg(real)),
                "adversarial": 0.12 * min(progress / 0.2, 1) * lsgan(self.discriminator(fake), 1),
            }
        self.optimisers[0].descend(torch.stack(list(terms.values())).sum())
        return terms | {"discriminator": mistakes}

    def samples(self, count: int) -> tuple[Tensor, Tensor]:
        (large,) = columns_of(self.unseen[:count], _cut_large, self.device)
        return large.float(), _resized(large, 1 / ENLARGED, "area")

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        return [self.samples(16)[1]]

    @torch.no_grad()
    def sheet(self) -> Image.Image:
        large, small = self.samples(4)
        return sheet_of(large, _resized(small, ENLARGED, "bicubic"), self.enlarged(small), across=4)

    def validate(self) -> Figures:
        large, small = self.samples(8)
        results = {"enlarged": self.enlarged(small), "bicubic": _resized(small, ENLARGED, "bicubic")}
        with self.mixed_precision():
            truth = self.vgg(large)
            return {f"{name}_distance": feature_distance(self.vgg(x), truth).item() for name, x in results.items()}
