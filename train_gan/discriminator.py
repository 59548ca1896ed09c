"""The two-scale PatchGAN, and LSGAN's loss."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.nets.layers import standardise


def patches(inputs: int, widths: Sequence[int]) -> nn.Sequential:
    """A map of scores. Each layer but the last two halves the size."""
    layers: list[nn.Module] = [nn.Conv2d(inputs, widths[0], 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    for number, (fine, coarse) in enumerate(pairwise(widths), 2):
        kernel, stride = (4, 2) if number < len(widths) else (3, 1)
        norm = nn.BatchNorm2d(coarse, track_running_stats=False)
        layers += [nn.Conv2d(fine, coarse, kernel, stride, 1, bias=False), norm, nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 3, padding=1))


class PatchGan(nn.Module):
    def __init__(self, widths: Sequence[int], layers: int = 0) -> None:
        """The half-size scale may also be shown `layers` of drawing."""
        super().__init__()
        self.full_size, self.half_size = patches(3, widths), patches(3 + layers, widths)

    def forward(self, pixels: Tensor, *drawing: Tensor) -> list[Tensor]:
        """NHW3 => a map of scores for each scale."""
        images = standardise(pixels).contiguous(memory_format=torch.channels_last)
        half = torch.cat([functional.avg_pool2d(images, 2), *drawing], 1).contiguous(memory_format=torch.channels_last)
        return [self.full_size(images), self.half_size(half)]


def lsgan(scores: Sequence[Tensor], target: float) -> Tensor:
    return torch.stack([(score.float() - target).square().mean() for score in scores]).mean()
