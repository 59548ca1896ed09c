"""How any generator is watched as it trains."""

from abc import abstractmethod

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


class WatchedLesson(Lesson):
    """The checker judges held-out faces. No gradient passes through it."""

    recordable = True
    checker: list[nn.Module]  # In a list, so that it is no part of the checkpoint or of any optimiser.

    @abstractmethod
    def samples(self, count: int) -> tuple[Tensor, Tensor]:
        """Chips of people who are held out, and their replacements."""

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
