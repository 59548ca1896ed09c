"""The torch module that a network's saved state belongs to."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from anonymize.nets.cyclegan import CycleGan
from anonymize.nets.detector import Detector
from anonymize.nets.enlarger import Enlarger
from anonymize.nets.generator import Generator
from anonymize.nets.kinds import Kind
from anonymize.nets.landmarks import Landmarker
from anonymize.nets.recogniser import VIEWS, Recogniser
from anonymize.replace.guides import MEASURED

type State = Mapping[str, Tensor]


def _empty(kind: Kind, state: State) -> nn.Module:
    match kind:
        case Kind.DETECTOR:
            return Detector()
        case Kind.ENLARGER:
            return Enlarger()
        case Kind.LANDMARKS:
            return Landmarker()
        case Kind.SPHEREFACE | Kind.CHECKER:
            cells = state["embed.2.weight"].shape[1] // len(state["embed.0.weight"])
            view = next(view for view in VIEWS if view[0] * view[1] == 256 * cells)
            return Recogniser(view, vgg="trunk.features.0.weight" in state)
        case Kind.GENERATOR if "style.0.weight" in state:
            widths = [len(state[f"{name}.bias"]) for name in ("enter", "down.0", "down.1", "down.2")]
            return Generator(widths, state["style.0.weight"].shape[1] - MEASURED, capped="ceilings.0" in state)
        case Kind.GENERATOR:
            return CycleGan()


def load_module(kind: Kind, state: Mapping[str, object]) -> nn.Module:
    """`state` holds tensors or arrays, and their shapes give the module's sizes."""
    tensors = {name: torch.asarray(array, copy=True) for name, array in state.items()}
    module = _empty(kind, tensors)
    module.load_state_dict(tensors)
    return module.eval()
