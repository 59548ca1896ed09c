"""Turn a trained module into a weight file that runs with or without torch."""

import json
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from anonymize.arrays import Array
from anonymize.faces.align import CHIP, LANDMARK_VIEW
from anonymize.nets.detector import Detector
from anonymize.nets.generator import Generator
from anonymize.nets.kinds import Kind
from anonymize.nets.landmarks import Landmarker
from anonymize.nets.modules import load_module
from anonymize.nets.weights import write_weights
from anonymize.replace.guides import DRAWING, LAYERS
from train_gan.lesson import Figures, Lesson

CLIPPED = 2e-5  # The share of a convolution's inputs that may fall outside its 8-bit range, at each end.
_NEVER_QUANTISED = ("enter", "leave")  # They read and write a generator's pixels.


def example_inputs(module: nn.Module) -> list[Tensor]:
    """A batch of one, as the CPU runtime runs it."""
    side, guides = {Detector: 192, Landmarker: LANDMARK_VIEW}.get(type(module), CHIP), []
    if isinstance(module, Generator):
        guides = [(1, CHIP, CHIP), (1, LAYERS, DRAWING, DRAWING), (1, module.condition)]
    return [torch.zeros(1, side, side, 3, dtype=torch.uint8), *map(torch.zeros, guides)]


class _Stateless(nn.Module):
    """Takes a module's state as inputs, so that the graph holds no second copy of it."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.call: Callable[..., Any] = lambda state, inputs: torch.func.functional_call(module, state, tuple(inputs))

    def forward(self, inputs: list[Tensor], state: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.call(state, inputs))


def _graph(module: nn.Module) -> Array:
    inputs = example_inputs(module)
    state = {name: tensor for name, tensor in module.state_dict().items() if tensor.is_floating_point()}
    shapes = torch.export.ShapesCollection()
    if isinstance(module, Detector):
        shapes[inputs[0]] = {1: 32 * torch.export.Dim("rows", min=2), 2: 32 * torch.export.Dim("columns", min=2)}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        exported = torch.export.export(_Stateless(module).eval(), (inputs, state), dynamic_shapes=shapes)
        names = [*(f"input{number}" for number in range(len(inputs))), *state]
        program = torch.onnx.export(exported, input_names=names, verbose=False)
    assert program is not None
    model = program.model_proto
    part: Any
    for part in (
        model,
        model.graph,
        *model.graph.node,
        *model.graph.input,
        *model.graph.output,
        *model.graph.value_info,
    ):
        del part.metadata_props[:]  # Stack traces, which name the folders of whoever trained it.
    return np.frombuffer(model.SerializeToString(), np.uint8)


@torch.no_grad()
def _ranges(module: nn.Module, inputs: list[Tensor]) -> dict[str, Array]:
    ranges = {}

    def note(name: str, _layer: nn.Module, arguments: tuple[Tensor]) -> None:
        values = arguments[0].flatten()
        count = 1 + int(CLIPPED * len(values))
        ranges[f"range.{name}.weight"] = np.array(
            [sign * (sign * values).topk(count)[0][-1].item() for sign in (-1, 1)]
        )

    layers = {
        name: m for name, m in module.named_modules() if isinstance(m, nn.Conv2d) and name not in _NEVER_QUANTISED
    }
    hooks = [layer.register_forward_pre_hook(partial(note, name)) for name, layer in layers.items()]
    module.eval()(*inputs)
    for hook in hooks:
        hook.remove()
    return ranges


class Exporter:
    """The graph does not depend on the weights, so it is made before training, and little is left for after."""

    def __init__(self, kind: Kind, lesson: Lesson) -> None:
        self.kind, self.lesson, self.module = kind, lesson, lesson.get_submodule("net")
        self.graph = _graph(load_module(kind, {name: t.cpu() for name, t in self.module.state_dict().items()}))

    def write(self, path: Path, figures: Figures) -> None:
        def compact(tensor: Tensor) -> Array:
            return (tensor.half() if tensor.ndim > 1 else tensor).cpu().numpy()

        tensors = {f"net.{name}": compact(tensor) for name, tensor in self.module.state_dict().items()}
        if examples := self.lesson.examples(np.random.default_rng(0)):
            tensors |= _ranges(self.module, examples)
        notes = json.dumps({name: round(float(value), 4) for name, value in figures.items()})
        write_weights(path, self.kind, tensors | {"graph": self.graph} | self.lesson.extras(figures), notes)
