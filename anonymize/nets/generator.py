"""The generator: down, residual blocks, up, steered by a pseudonym. It never sees the face that it replaces."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.replace.guides import FEATHER, HOLE, LAYERS, MEASURED, POSE
from anonymize.replace.traits import IDENTITY_CODE, TRAITS

WIDTHS = (48, 80, 128, 192)  # at 64, 32, 16 and 8 px
STYLE = 160
CONDITION = IDENTITY_CODE + TRAITS + POSE + 1  # The last is the gaze.


def _active(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.2)


def _capped(x: Tensor, ceiling: Tensor) -> Tensor:
    """No place's features grow past its ceiling. Unchecked, a few faces set them off, and come out blotched."""
    strength = (x.float().square().mean(1, keepdim=True) + 1e-6).sqrt()
    return x * (ceiling / strength).clamp(max=1).to(x.dtype)


def skin_of(distance: Tensor) -> Tensor:
    """NHW distances from the outline => N1HW weights, which stop short of the edge."""
    return (-distance[:, None] / 4 - 0.5).clamp(0, 1)


def light_of(images: Tensor, skin: Tensor) -> Tensor:
    """N3HW => (N, 3, 4, 4): the face's average colour in each cell. A cell with little face takes the overall one."""
    sums, areas = functional.avg_pool2d(images * skin, 32), functional.avg_pool2d(skin, 32)
    overall = sums.mean((2, 3), keepdim=True) / (areas.mean((2, 3), keepdim=True) + 1e-6)
    return (sums + 0.25 * overall) / (areas + 0.25)


# The next three are sums and products, because OpenVINO's resizing and pooling of so few channels is ten times slower.
def _enlarged(light: Tensor) -> Tensor:
    """(N, 3, 4, 4) => (N, 3, 128, 128), bilinear."""
    spread = functional.interpolate(torch.eye(4, device=light.device)[None], scale_factor=32, mode="linear")[0]
    return spread.T @ light @ spread


def _grey(images: Tensor) -> Tensor:
    return (images[:, 0] + images[:, 1] + images[:, 2]) / 3


def _finish_of(images: Tensor, skin: Tensor, fill: Tensor) -> Tensor:
    """N3HW => (N, 2): the logs of the face's sharpness and contrast."""
    grey, weights = _grey(images), skin[:, 0, 1:-1, 1:-1]
    rows = grey[:, :-2] + grey[:, 1:-1] + grey[:, 2:]
    smooth, middle = (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9, grey[:, 1:-1, 1:-1]
    details = 80 * (middle - smooth), 7 * (middle - _grey(fill)[:, 1:-1, 1:-1])
    amounts = torch.stack([(detail.abs() * weights).flatten(1).mean(1) for detail in details], 1)
    return 2 * (amounts / (weights.flatten(1).mean(1, keepdim=True) + 1e-6) + 0.05).log()


class StyledConv(nn.Module):
    """StyleGAN2's modulation and demodulation, applied to the activations, and a shift from the style."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.scale, self.shift = nn.Linear(STYLE, width), nn.Linear(STYLE, width)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale = 1 + 0.5 * self.scale(style)
        gain = 1.3 * functional.linear(scale * scale, self.conv.weight.square().sum((2, 3))).add(1e-6).rsqrt()
        x = self.conv(x * scale[:, :, None, None])
        return _active(x * gain.to(x.dtype)[:, :, None, None] + 0.5 * self.shift(style)[:, :, None, None])


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.styled, self.plain = StyledConv(width), nn.Conv2d(width, width, 3, padding=1)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        return x + self.plain(self.styled(x, style))


class Generator(nn.Module):
    def __init__(self, widths: Sequence[int] = WIDTHS, condition: int = CONDITION, *, capped: bool = True) -> None:
        super().__init__()
        self.condition, steps = condition, list(pairwise(widths))
        self.style = nn.Sequential(nn.Linear(condition + MEASURED, STYLE), nn.LeakyReLU(0.2), nn.Linear(STYLE, STYLE))
        self.enter = nn.Conv2d(4 * 4 + LAYERS + 1, widths[0], 3, padding=1)
        self.down = nn.ModuleList(nn.Conv2d(fine, coarse, 3, 2, 1) for fine, coarse in steps)
        self.place = nn.Parameter(0.1 * torch.randn(1, widths[2], 16, 16))
        self.middle = nn.ModuleList(Block(widths[-1]) for _ in range(2))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in reversed(steps))
        self.ceilings = nn.ParameterList(torch.full((1, 1, side, side), 0.7) for side in (8, 16, 32) if capped)
        self.up = nn.ModuleList(Block(fine) for fine, _ in reversed(steps))
        self.leave = nn.Conv2d(widths[0], 3 * 4, 3, padding=1)
        for layer in (self.enter, *self.down):
            nn.init.kaiming_normal_(layer.get_parameter("weight"), 0.2)
        nn.init.zeros_(self.leave.weight)

    def forward(self, chips: Tensor, distance: Tensor, drawing: Tensor, condition: Tensor) -> tuple[Tensor]:
        """NHW3 chips, NHW distances from the outline, (N, 6, 64, 64) drawings and (N, 67) conditions => NHW3 chips.

        Of the pixels inside the outline only `light` (48 numbers) and `finish` (2) get through.
        """
        images, skin = chips.permute(0, 3, 1, 2).contiguous().float() / 127.5 - 1, skin_of(distance)
        light = light_of(images, skin)
        fill = _enlarged(light).float()
        hole = (HOLE + 1 - distance[:, None]).clamp(0, 1)
        blind = images * (1 - hole) + fill * hole
        style = self.style(torch.cat([condition, _finish_of(images, skin, fill), light.flatten(1)], 1))

        depth = functional.avg_pool2d(distance[:, None], 2) / 24
        x = torch.cat([functional.pixel_unshuffle(torch.cat([blind, hole], 1), 2), drawing, depth], 1)
        skips = [_active(self.enter(x.contiguous(memory_format=torch.channels_last)))]
        for level, down in enumerate(self.down):
            x = down(skips[-1])
            skips.append(_active(x + self.place.to(x.dtype) if level == 1 else x))
        x = skips.pop()
        for block in self.middle:
            x = block(x, style)
        for level, (narrow, block) in enumerate(zip(self.narrow, self.up, strict=True)):
            x = _capped(narrow(x), self.ceilings[level]) if self.ceilings else narrow(x)
            x = block(functional.interpolate(x, scale_factor=2) + skips.pop(), style)
        change = functional.pixel_shuffle(self.leave(_active(x)), 2).float()

        fade = ((HOLE + FEATHER - distance[:, None]) / FEATHER).clamp(0, 1)
        return (((blind + 0.5 * fade * change + 1) * 127.5).permute(0, 2, 3, 1),)
