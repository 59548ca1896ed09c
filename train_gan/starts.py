"""The weights from which a run starts: ImageNet backbones, the shipped networks, or a user's SphereFace."""

import pickle
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from anonymize.errors import SetupError
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import State
from anonymize.nets.weights import read_weights
from train_gan.sphereface import load_sphereface

BACKBONES = {
    "resnet": "timm/resnet18.a1_in1k",
    "mobilenet": "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "vgg": "timm/vgg16.tv_in1k",
}
_UNUSED = (
    "layer4",
    "fc",
    "classifier",
    "pre_logits",
    "head",
    "features.19",
    *(f"features.{n}." for n in range(20, 30)),
)


def imagenet(name: str, *, whole: bool = False) -> State:
    """Unless `whole`, without the last layers, which no network here uses."""
    try:
        with safe_open(hf_hub_download(BACKBONES[name], "model.safetensors"), "pt") as file:
            return {key: file.get_tensor(key) for key in file.keys() if whole or not key.startswith(_UNUSED)}  # noqa: SIM118
    except OSError as error:
        raise SetupError(f"{BACKBONES[name]} could not be fetched from the Hugging Face hub: {error}") from error


def ours(kind: Kind, path: Path | None = None) -> State:
    return {name: torch.tensor(array) for name, array in read_weights(kind, path).group("net.").items()}


def shipped_bases(*, codes: bool) -> State:
    """The shipped generator's. Its codes hold only for the shipped SphereFace."""
    weights = read_weights(Kind.GENERATOR)
    arrays = {f"shapes.{name}": array for name, array in weights.group("shapes.").items()}
    return {name: torch.tensor(array) for name, array in (arrays | (weights.group("codes.") if codes else {})).items()}


class _TensorsOnly(pickle.Unpickler):
    """Published weights often predate the format that torch can load without running whatever code it names."""

    def find_class(self, module: str, name: str) -> Any:
        rebuilders = [f"torch._utils._rebuild_{what}" for what in ("tensor", "tensor_v2", "parameter")]
        if f"{module}.{name}" not in ("collections.OrderedDict", *rebuilders):
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return super().find_class(module, name)

    @classmethod
    def read(cls, file: IO[bytes], **options: Any) -> Any:
        return cls(file, **options).load()


def tensors_in(path: Path) -> State:
    """A torch state of any age, from a file that need not be trusted."""
    reader = SimpleNamespace(__name__=__name__, Unpickler=_TensorsOnly, load=_TensorsOnly.read)
    return {name.removeprefix("module."): t for name, t in torch.load(path, "cpu", reader, weights_only=False).items()}


def sphereface(path: Path) -> State:
    """The published `sphere20a`, or a `sphereface.safetensors` of ours."""
    if path.suffix.lower() == ".safetensors":
        return ours(Kind.SPHEREFACE, path)
    try:
        return load_sphereface(tensors_in(path))[0].state_dict()
    except Exception as error:  # A pickle that is something else fails in every possible way.
        raise SetupError(
            f"{path} is neither sphere20a's weights (unpacked, as .pth) nor a sphereface.safetensors: {error}"
        ) from error
