"""Cut aligned chips out of records, and vary whole batches of them on the training device."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.faces.align import CHIP, to_chip, transform
from anonymize.replace.guides import distance_to_outline, gaze_of
from train_gan.data.augment import warp
from train_gan.data.pack import Record


def cut_chip(record: Record) -> tuple[Array, ...]:
    """The chip, its landmarks, the distances from its outline, the gaze and the record's label."""
    photo = np.asarray(record.photo())
    margin = max(photo.shape) // 3  # The edge repeats, as it does in `anonymize`.
    padded = Image.fromarray(np.pad(photo, [(margin, margin), (margin, margin), (0, 0)], "edge"))
    matrix = to_chip(record.marks + margin)
    chip, points = np.asarray(warp(padded, matrix, CHIP, sharp=True)), transform(matrix, record.marks + margin)
    distance, gaze = distance_to_outline(points).astype(np.float16), np.full(1, gaze_of(chip, points), np.float32)
    return chip, points.astype(np.float32), distance, gaze, np.array(record.label)


def chance(batch: Tensor, share: float) -> Tensor:
    """(N, 1, 1, 1), true for about this share of a batch."""
    return _uniform(batch) < share


def _uniform(batch: Tensor) -> Tensor:
    return torch.rand(len(batch), 1, 1, 1, device=batch.device)


def _normal(batch: Tensor, spread: float, channels: int = 1) -> Tensor:
    return spread * torch.randn(len(batch), channels, 1, 1, device=batch.device)


def blurred(images: Tensor, radius: Tensor | float) -> Tensor:
    """Square NCHW, by a Gaussian. The radius may be (N, 1, 1, 1)."""
    along = torch.arange(images.shape[-1], device=images.device)
    blur = (-0.5 * ((along[:, None] - along) / radius) ** 2).softmax(-1)
    return blur @ images @ blur.mT


def spoiled(chips: Tensor, strength: float) -> Tensor:
    """NHW3 => NHW3 floats. Exposure, colour cast, haze, grey, and blur or sharpening, each by chance."""
    x, toned = chips.permute(0, 3, 1, 2).contiguous().float() / 255, strength * chance(chips, 0.7)
    gain, haze = (toned * (_normal(x, 0.25) + _normal(x, 0.06, 3) - 0.08)).exp(), toned * 0.3 * _uniform(x) ** 4
    x = x ** (toned * _normal(x, 0.2)).exp() * gain * (1 - haze) + haze * 0.7
    x = torch.where(chance(x, 0.08 * strength), x.mean(1, keepdim=True), x)
    sharpen = chance(x, 0.3)
    radius = 0.4 + _uniform(x) ** 2 * (0.6 + 1.4 * strength * ~sharpen)
    x = x.lerp(blurred(x, radius), chance(x, 0.45) * (1 - 2.0 * sharpen))
    return (255 * x.clamp(0, 1)).permute(0, 2, 3, 1)


def resampled(images: Tensor, matrices: Tensor, size: tuple[int, int]) -> Tensor:
    """NHW3 => NHW3 of `size` (height, width). The matrices lead back into the images; both span -1 to 1."""
    y, x = (torch.linspace(1 / side - 1, 1 - 1 / side, side, device=images.device) for side in size)
    across, down, shift = matrices[:, None, None].unbind(-1)
    grid = across * x[:, None] + down * y[:, None, None] + shift
    planes = functional.grid_sample(images.permute(0, 3, 1, 2).float(), grid, "bilinear", "border", False)
    return planes.permute(0, 2, 3, 1)


def shakes(batch: Tensor, amount: float) -> Tensor:
    """(N, 2, 3) for `resampled`: each turns, zooms, shears and shifts by about `amount` of half a side."""
    return torch.eye(2, 3, device=batch.device) + amount * torch.randn(len(batch), 2, 3, device=batch.device)


def roughened(chips: Tensor, strength: float) -> Tensor:
    """NHW3 => NHW3, as a recogniser must cope with them: mirrored, shaken, spoiled, noisy and partly hidden."""
    matrices = shakes(chips, 0.025)
    matrices[:, 0] *= 1 - 2.0 * chance(chips, 0.5)[:, 0, 0]
    x = spoiled(resampled(chips, matrices, (CHIP, CHIP)), strength)
    along = torch.arange(CHIP, device=x.device)
    down, across = ((along[:, None] - 20 - 90 * _uniform(x)).abs() < 6 + 20 * _uniform(x) for _ in range(2))
    x = torch.where(down.transpose(1, 2) & across & chance(x, 0.4), 255 * _uniform(x), x)
    return x + 12 * _uniform(x) ** 3 * torch.randn_like(x)
