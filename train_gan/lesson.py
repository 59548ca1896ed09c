"""What the loop needs to know about the network that it trains."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from anonymize.arrays import Array
from train_gan.optimiser import Optimiser

WARM_UP = 40  # steps

type Figures = dict[str, float]


class Lesson(nn.Module, ABC):
    """What one stage trains. Everything in `state_dict()` and `optimisers` is saved."""

    optimisers: list[Optimiser]
    recordable = False  # True if `step` stays on the device: it draws with torch, and reads no value back.

    def restock(self, rng: np.random.Generator) -> None:
        """Called before the first step and after each checkpoint."""

    @abstractmethod
    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        """Draw a batch, update the weights and return the losses. `progress` runs from 0 to 1."""

    @abstractmethod
    def validate(self) -> Figures:
        """Figures on data that `step` never draws."""

    @abstractmethod
    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        """Typical inputs of the module named `net`, on which its 8-bit ranges are measured."""

    def extras(self, figures: Figures) -> dict[str, Array]:
        """Arrays that ship in the weight file, beside the module named `net`."""
        return {}

    def sheet(self) -> Image.Image | None:
        """A picture of how the network is doing."""
        return None

    def rate(self, number: int, progress: float) -> float:
        """Warm up, hold, then fall to nearly nothing over the second half."""
        return min((number + 1) / WARM_UP, 1, 0.02 + (1 - progress) * 2)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def place(self, device: torch.device) -> None:
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def tensor(self, arrays: object) -> Tensor:
        stacked = np.asarray(arrays)
        return torch.from_numpy(stacked.astype(np.float32) if stacked.dtype == np.float64 else stacked).to(self.device)

    def mixed_precision(self) -> torch.autocast:
        if self.device.type == "cuda":
            return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
        return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())
