"""dlib's face recogniser, run by torch from dlib's own file. dlib itself takes 40 times as long."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # Width and blocks. All but the first start by halving.
MEAN = (122.782, 117.001, 104.298)


def _parameters(data: bytes) -> Iterator[Tensor]:
    """Each layer's, flat, from input to output. In the file an integer is a count of bytes and then those bytes."""
    at, layer = 0, re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04(fc_2)")
    while found := layer.search(data, at):
        at, numbers = found.end(), []
        for _ in range(7 if found[1] else 5):  # A version and four sizes, after a linear layer's own two.
            start, at = at + 1, at + 1 + data[at]
            numbers.append(int.from_bytes(data[start:at], "little"))
        values = np.frombuffer(data, "<f4", int(np.prod(numbers[-4:])), at)
        at += values.nbytes
        yield torch.tensor(values)


class DlibNet(nn.Module):
    mean: Tensor

    def __init__(self, path: Path) -> None:
        super().__init__()
        parameters = _parameters(path.read_bytes())

        def conv(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Conv2d:
            layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * (stride == 1))
            flat, (gain, shift) = next(parameters), next(parameters).chunk(2)
            weight = flat[:-outputs].view_as(layer.weight) * gain[:, None, None, None]
            layer.load_state_dict({"weight": weight, "bias": flat[-outputs:] * gain + shift})
            return layer

        self.enter, self.blocks, inputs = conv(3, 32, 7, 2), nn.ModuleList(), 32
        for stage, (width, blocks) in enumerate(STAGES):
            for block in range(blocks):
                first = conv(inputs, width, 3, 2 if stage and not block else 1)
                self.blocks.append(nn.Sequential(first, nn.ReLU(), conv(inputs := width, width, 3, 1)))
        self.leave = nn.Parameter(next(parameters).view(256, 128))
        self.register_buffer("mean", torch.tensor(MEAN)[:, None, None])

    def forward(self, chips: Tensor) -> Tensor:
        """N3HW in 0..255, 150 px wide => (N, 128)."""
        x = functional.max_pool2d(self.enter((chips - self.mean) / 256).relu(), 3, 2)
        for block in self.blocks:
            change = block(x)
            if change.shape != x.shape:  # dlib adds tensors of different sizes as if the smaller ended in zeros.
                x = functional.pad(functional.avg_pool2d(x, 2), (0, 0, 0, 0, 0, change.shape[1] - x.shape[1]))
                change = functional.pad(change, (0, x.shape[3] - change.shape[3], 0, x.shape[2] - change.shape[2]))
            x = (x + change).relu()
        return x.mean((2, 3)) @ self.leave
