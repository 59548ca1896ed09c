"""Muon for the hidden layers' matrices and AdamW for the rest, behind one `descend`."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from train_gan import team


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.permute(0, 2, 3, 1).flatten(1) if weight.ndim == 4 else weight


class _WithoutBfloat16(TorchFunctionMode):
    """Muon multiplies in bfloat16, which takes a CPU that lacks it 25 times as long as float32."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.bfloat16:
            return args[0].clone()
        return func(*args, **{k: torch.float32 if v is torch.bfloat16 else v for k, v in (kwargs or {}).items()})


class Optimiser:
    """Convolutions must be channels-last: Muon takes only matrices, so it is given 2-d views of their memory."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        rate: float,
        *,
        muon: bool = True,
        momentum: float = 0.9,
        decay: float = 0.02,
    ) -> None:
        self.rate = rate
        self.parameters = [p for p in parameters if p.requires_grad]
        hidden = [p for p in self.parameters if muon and p.ndim > 1 and min(p.shape[:2]) >= 20]
        self.views = {p: _as_matrix(p.detach()) for p in hidden}
        if any(p.data_ptr() != view.data_ptr() for p, view in self.views.items()):
            raise ValueError("Convolution weights must be channels-last.")
        rest = [p for p in self.parameters if p not in self.views]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, rate, (momentum, 0.99), weight_decay=0, fused=True)
        ]
        if hidden:
            views = list(self.views.values())
            self.parts.append(
                torch.optim.Muon(views, rate, decay, momentum, ns_steps=4, adjust_lr_fn="match_rms_adamw")
            )

    def scale_rate(self, factor: float) -> None:
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = self.rate * factor

    def descend(self, loss: Tensor) -> None:
        """One step down `loss`. Gradients are computed for these parameters alone."""
        loss.backward(inputs=self.parameters)
        self.apply()

    def apply(self) -> None:
        """One step along the gradients that the parameters hold."""
        team.average([p.grad for p in self.parameters if p.grad is not None])
        recording = self.parameters[0].is_cuda and torch.cuda.is_current_stream_capturing()
        self.parts[0].param_groups[0]["capturable"] = recording
        for parameter, view in self.views.items():
            view.grad = None if parameter.grad is None else _as_matrix(parameter.grad)
        quick = self.parameters[0].is_cuda or torch.cpu._is_avx512_bf16_supported()
        with nullcontext() if quick else _WithoutBfloat16():
            for part in self.parts:
                part.step()
        for parameter in self.parameters:
            parameter.grad = None

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self.parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
