"""What both recipes share: the paper's two alternating stages, and how a generator is watched."""

from abc import abstractmethod

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from train_gan.lesson import Figures, Lesson
from train_gan.stages.recognisers import recognise


def sheet_of(*rows: Tensor, across: int = 12) -> Image.Image:
    """Batches of NHW3 => one picture, in which each image stands above its fellows from the other batches."""
    tiles = torch.cat(rows, 1).clamp(0, 255).byte()
    tiles = functional.pad(tiles, (0,) * 7 + (-len(tiles) % across,)).unflatten(0, (-1, across))
    return Image.fromarray(tiles.transpose(1, 2).flatten(2, 3).flatten(0, 1).cpu().numpy())


class AdversarialLesson[Batch](Lesson):
    """`optimisers` are those of G, D and F. The checker judges held-out faces; no gradient passes through it."""

    recordable = True
    checker: list[nn.Module]  # In a list, so that it is no part of the checkpoint or of any optimiser.

    @abstractmethod
    def forge(self, progress: float) -> Batch:
        """Draw real faces, and run the generator on them."""

    @abstractmethod
    def discriminator_loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def sphereface_loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def generator_losses(self, batch: Batch, progress: float) -> dict[str, Tensor]: ...

    @abstractmethod
    def samples(self, count: int) -> tuple[Tensor, Tensor]:
        """Chips of people who are held out, and their replacements."""

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        self.get_submodule("sphereface").eval()
        batch = self.forge(progress)
        # Stage one: G is fixed; D and F learn.
        losses = {"discriminator": self.discriminator_loss(batch), "sphereface": self.sphereface_loss(batch)}
        for optimiser, loss in zip(self.optimisers[1:], losses.values(), strict=True):
            optimiser.descend(loss)
        # Stage two: D and F are fixed; G learns.
        terms = self.generator_losses(batch, progress)
        self.optimisers[0].descend(torch.stack(list(terms.values())).sum())
        return losses | terms

    @torch.no_grad()
    def sheet(self) -> Image.Image:
        return sheet_of(*self.samples(24))

    def validate(self) -> Figures:
        real, fake = self.samples(400 if self.device.type == "cuda" else 24)
        figures = {"change_in_grey_levels": (fake - real).abs().mean().item()}
        for name, net in (("sphereface", self.get_submodule("sphereface").eval()), ("checker", self.checker[0])):
            scores = recognise(self, net, fake)[0] @ recognise(self, net, real)[0].T
            figures[f"{name}_to_source"] = scores.diagonal().mean().item()
            figures[f"{name}_to_anyone"] = scores.mean().item()
            figures[f"{name}_rank1"] = 100 * (scores.diagonal() >= scores.amax(1)).float().mean().item()
        return figures
