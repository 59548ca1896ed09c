"""The one interface behind which networks and warps run."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from anonymize.arrays import Array, Matrix, Pixels
from anonymize.nets.weights import Weights

type OnDevice = Any  # An array of the device's own kind.


def worker_count() -> int:
    return min(os.process_cpu_count() or 1, 16)


class Network(Protocol):
    def __call__(self, *batches: Array) -> list[Array]:
        """Arrays whose first axis is the batch => the module's outputs."""


class Device(ABC):
    """Safe to call from several threads."""

    arrays: Any  # NumPy or torch, for arithmetic on what `warp` and `put` return
    batch_pixels: int  # About so many are worked on in one call.
    size_step: int  # Sizes are rounded up to this, so that they share a batch.

    @abstractmethod
    def load(self, weights: Weights) -> Network: ...

    @abstractmethod
    def put(self, array: Array) -> OnDevice: ...

    @abstractmethod
    def get(self, array: OnDevice) -> Array: ...

    @abstractmethod
    def warp(self, views: Sequence[tuple[Pixels, Matrix]], size: tuple[int, int], *, sharp: bool = False) -> OnDevice:
        """`faces.warp.warp` of each image by its matrix => NHW3, uint8."""

    @abstractmethod
    def in_batches[Item, Result](
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """Everything that `work` yields, when it is given `items` in the batches that suit this device."""

    def cut(self, views: Sequence[tuple[Pixels, Matrix]], side: int, *, sharp: bool = False) -> Pixels:
        """Square views, in main memory."""
        return np.stack(self.in_batches(lambda part: self.get(self.warp(part, (side, side), sharp=sharp)), views))
