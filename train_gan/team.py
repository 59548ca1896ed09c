"""The processes that `torchrun` starts. Each draws its own batches, and all take the same steps."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Yields this process's own device. The others wait for hours, if need be, while the first prepares data."""
    together = distributed.is_torchelastic_launched()
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) if together else device.index or 0)
        torch.cuda.set_device(device)
    if together:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo", None, timedelta(1))
    try:
        yield device
    finally:
        if together:
            distributed.destroy_process_group()


def average(tensors: list[Tensor]) -> None:
    """In place, over all processes."""
    if size() > 1 and tensors:
        distributed.all_reduce(flat := torch.cat([tensor.flatten() for tensor in tensors]) / size())
        for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def follow_leader(tensors: Iterable[Tensor]) -> None:
    """In place, take the first process's values."""
    for tensor in tensors if size() > 1 else ():
        distributed.broadcast(values := tensor.detach().contiguous(), 0)
        tensor.detach().copy_(values)


def agreed(value: float) -> float:
    """The first process's value. Nobody returns before it has got here."""
    follow_leader([shared := torch.tensor([value], dtype=torch.float64)])
    return shared.item()
