"""Run a training step on CUDA as one recorded graph. Our networks are so small that launching their kernels one by
one from Python takes longer than running them.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

type Step = Callable[[], dict[str, Tensor]]

PLAIN_STEPS = 3  # Optimisers allocate, and cuDNN picks its kernels, in these.
REPEATS = 8  # steps between two looks at the losses and the clock


class Stepper:
    """A recording holds its rate and loss weights fixed, so it is made anew every `seconds`."""

    def __init__(self, *, record: bool, seconds: float) -> None:
        self.record, self.seconds, self.calls, self.expires = record, seconds, 0, 0.0
        self.graph: torch.cuda.CUDAGraph | None = None
        self.losses: dict[str, Tensor] = {}

    def __call__(self, step: Step, *, settled: bool) -> tuple[int, dict[str, Tensor]]:
        """Returns how many steps were taken, and the losses of the last. `settled` is false while rates warm up."""
        self.calls += 1
        if not (self.record and settled and self.calls > PLAIN_STEPS):
            return 1, step()
        if self.graph is None or time.monotonic() > self.expires:
            graph, self.losses = torch.cuda.CUDAGraph(), {}
            graph.capture_begin(self.graph.pool() if self.graph else None)
            self.losses = {name: loss.detach() for name, loss in step().items()}
            graph.capture_end()
            self.graph, self.expires = graph, time.monotonic() + self.seconds
        for _ in range(REPEATS):
            self.graph.replay()
        return REPEATS, self.losses

    def forget(self) -> None:
        """The tensors that the recording reads are about to be replaced."""
        self.expires = 0


@contextmanager
def own_stream(device: torch.device) -> Iterator[None]:
    """CUDA cannot record its default stream."""
    if device.type != "cuda":
        yield
        return
    torch.backends.cudnn.benchmark = True
    torch.cuda.synchronize(device)
    with torch.cuda.stream(torch.cuda.Stream(device)):
        yield
    torch.cuda.synchronize(device)
