"""CUDA, through torch: networks in half precision, and warps, all in batches."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import override

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from anonymize.arrays import Array, Matrix, Pixels
from anonymize.devices.base import Device, Network
from anonymize.faces.align import invert, to_unit_square
from anonymize.faces.warp import narrowed, padded
from anonymize.nets.modules import load_module
from anonymize.nets.weights import Weights


def cuda_devices() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


class Cuda(Device):
    arrays, batch_pixels, size_step = torch, 16_000_000, 64

    def __init__(self, name: str) -> None:
        """Any device that torch knows will do, which is how this is tested without a GPU."""
        self.device, self.batch = torch.device(name), 256
        self._turn = threading.Lock()

    @override
    def load(self, weights: Weights) -> Network:
        module = load_module(weights.kind, weights.group("net."))
        module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

        def network(*batches: Array) -> list[Array]:
            def forward(rows: Sequence[int]) -> list[list[Array]]:
                with torch.autocast("cuda", torch.float16, enabled=self.device.type == "cuda"):
                    outputs = module(*(self.put(batch[rows[0] : rows[-1] + 1]) for batch in batches))
                return [[self.get(output.float()) for output in outputs]]

            parts = self.in_batches(forward, range(len(batches[0])))
            return [np.concatenate(column) for column in zip(*parts, strict=True)]

        return network

    @override
    def put(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self.device)

    @override
    def get(self, array: Tensor) -> Array:
        return array.cpu().numpy()

    @override
    def warp(self, views: Sequence[tuple[Pixels, Matrix]], size: tuple[int, int], *, sharp: bool = False) -> Tensor:
        images, matrices = zip(*(narrowed(image, matrix, size) for image, matrix in views), strict=True)
        height, width = np.max([image.shape[:2] for image in images], 0).tolist()
        batch = self.put(np.stack([padded(image, (width, height)) for image in images])).permute(0, 3, 1, 2).float()
        backward = [to_unit_square(invert(matrix), size, (width, height)) for matrix in matrices]
        grid = functional.affine_grid(self.put(np.array(backward, np.float32)), [len(views), 3, *size[::-1]], False)
        warped = functional.grid_sample(batch, grid, "bicubic" if sharp else "bilinear", "border", False)
        return warped.round_().clamp_(0, 255).byte().permute(0, 2, 3, 1).contiguous()

    @override
    def in_batches[Item, Result](
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Running out of memory halves the batch. One thread works at a time, so that it has all the memory."""
        results: list[Result] = []
        size = self.batch
        with self._turn, torch.no_grad():
            while part := items[:size]:
                try:
                    results += list(work(part))
                except torch.OutOfMemoryError:
                    if len(part) == 1:
                        raise
                    size = len(part) // 2
                else:
                    items = items[size:]
        return results
