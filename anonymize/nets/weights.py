"""Weight files: safetensors that hold a network's tensors, its ONNX graph, and what it was trained with.

net.NAME    the torch module's state, in half precision
graph       the module as ONNX, with that state as named inputs, so that it runs without torch
range.NAME  the lowest and highest input of the convolution with that kernel, to run it in 8 bits
other names arrays that belong with these weights, such as the generator's landmark basis
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.nets.kinds import Kind

FORMAT = 2


@dataclass(frozen=True)
class Weights:
    kind: Kind
    tensors: Mapping[str, Array]
    checksum: str

    def group(self, prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): array for name, array in self.tensors.items() if name.startswith(prefix)}


def shipped(kind: Kind) -> Path:
    return Path(str(files("anonymize_weights") / f"{kind}.safetensors"))


def _checksum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode())
        digest.update(np.ascontiguousarray(tensors[name]).data)
    return digest.hexdigest()


def write_weights(path: Path, kind: Kind, tensors: Mapping[str, Array], notes: str) -> None:
    metadata = {"format": str(FORMAT), "kind": kind.value, "sha256": _checksum(tensors), "notes": notes}
    draft = path.with_suffix(".draft")
    draft.write_bytes(save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata))
    draft.replace(path)


def read_weights(kind: Kind, path: Path | None = None) -> Weights:
    """The weights at `path`, or the shipped ones."""
    remedy = (
        "Copy it again, or leave out --weights to use the shipped generator." if path else "Install the package again."
    )
    path = path or shipped(kind)
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind or not metadata.get("format", "").isdigit():
                raise SetupError(f"{path} is not a {kind} that train-gan wrote. {remedy}")
            if int(metadata["format"]) > FORMAT:
                raise SetupError(f"{path} was written by a newer release. Upgrade to use it.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise SetupError(f"The weights {path} cannot be read: {error}. {remedy}") from error
    if (checksum := _checksum(tensors)) != metadata.get("sha256"):
        raise SetupError(f"The weights {path} are damaged. {remedy}")
    return Weights(kind, tensors, checksum)
