"""The CPU: networks through OpenVINO, warps through OpenCV.

Each calling thread gets a core, and items run one by one. That keeps a face in the core's cache, and its result the
same whatever else is in the batch.
"""

from collections.abc import Callable, Iterable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, override

import numpy as np

from anonymize.arrays import Array, Matrix, Pixels
from anonymize.devices.base import Device, Network
from anonymize.devices.cache import cached
from anonymize.devices.graphs import build_model, compiler, core, ov
from anonymize.faces.warp import warp
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import Weights

_IN_THE_CALLING_THREAD = {"NUM_STREAMS": 1, "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}


class _OpenVinoNetwork:
    """Keeps a compiled copy for each thread that is busy at once. OpenVINO runs a copy with one stream in the caller's
    own thread; with several streams it hands each call to another thread, which costs as much as a small network.
    """

    def __init__(self, weights: Weights, levels: int | None, precision: str) -> None:
        self._settings = {"INFERENCE_PRECISION_HINT": precision} | _IN_THE_CALLING_THREAD
        self._idle: SimpleQueue[Any] = SimpleQueue()

        def compile_() -> bytes:
            compiled = core.compile_model(build_model(weights, levels), "CPU", self._settings)
            return compiled.export_model().getvalue()

        self._exported = cached(f"{weights.checksum} {levels} {self._settings} {compiler()}", compile_)
        self._idle.put(self._copy())

    def _copy(self) -> Any:
        return core.import_model(self._exported, "CPU", self._settings).create_infer_request()

    def __call__(self, *batches: Array) -> list[Array]:
        try:
            request = self._idle.get_nowait()
        except Empty:
            request = self._copy()
        results, inputs = [], [np.require(batch, requirements=["C", "W"]) for batch in batches]
        for rows in zip(*inputs, strict=True):
            for number, row in enumerate(rows):  # Passing arrays to `infer` costs a tenth of a small network.
                request.set_input_tensor(number, ov.Tensor(row[None], shared_memory=True))
            results.append(request.infer().to_tuple())
        self._idle.put(request)
        return [np.concatenate(column) for column in zip(*results, strict=True)]


class Cpu(Device):
    arrays, batch_pixels, size_step = np, 1_000_000, 1

    def __init__(self, *, bfloat16: bool = True) -> None:
        """`bfloat16` allows it, where the CPU has it."""
        self.bfloat16 = bfloat16 and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")

    @override
    def load(self, weights: Weights) -> Network:
        """Convolutions run in 8 bits. Only the generator has enough else to do to gain from bfloat16."""
        # Older CPUs add pairs of products in 16 bits, which overflows unless kernels keep to 7.
        levels = 127 if self.bfloat16 else 63
        return _OpenVinoNetwork(weights, levels, "bf16" if self.bfloat16 and weights.kind is Kind.GENERATOR else "f32")

    @override
    def put(self, array: Array) -> Array:
        return array

    @override
    def get(self, array: Array) -> Array:
        return array

    @override
    def warp(self, views: Sequence[tuple[Pixels, Matrix]], size: tuple[int, int], *, sharp: bool = False) -> Pixels:
        warped = [warp(image, matrix, size, sharp=sharp) for image, matrix in views]
        return warped[0][None] if len(warped) == 1 else np.stack(warped)

    @override
    def in_batches[Item, Result](
        self, work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]
    ) -> list[Result]:
        return [result for item in items for result in work([item])]
