"""The attackers: FaceNet, and dlib's recogniser."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist
from typing import ClassVar

import dlib
import numpy as np
import torch
from facenet_pytorch import InceptionResnetV1
from torch import nn

from anonymize.arrays import Array, Pixels
from eval.judges.dlib_net import DlibNet
from eval.judges.finders import Face
from train_gan.backbones import frozen, start_from
from train_gan.starts import tensors_in

FALSE_ALARMS = 0.01  # The chance that any face of a clean run is over the strict threshold.


def run_network(net: nn.Module, images: Sequence[Array], *, exact: bool = False) -> Array:
    """HW3 images => rows of features. bfloat16 is used where the CPU has it, unless `exact`."""
    device = next(net.parameters()).device
    quick = not exact and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, quick):
        batches = torch.from_numpy(np.stack(images)).split(8 if device.type == "cpu" else 128)
        return torch.cat([net(batch.to(device).permute(0, 3, 1, 2).float()).float() for batch in batches]).cpu().numpy()


class Recogniser(ABC):
    """A score is at most 1, and higher is more alike."""

    name: ClassVar[str]
    replaced: ClassVar[tuple[float, float]]  # The mean and spread of a well replaced face's score against its source.
    usual: ClassVar[float]  # The threshold for 0.1% false accepts, for a set that is too small to give its own.
    ceiling: ClassVar[float]  # A lightly blurred copy scores above this.

    @abstractmethod
    def embed(self, faces: Sequence[tuple[Pixels, Face]]) -> Array: ...

    @staticmethod
    @abstractmethod
    def scores(probes: Array, gallery: Array) -> Array:
        """(N, width) and (M, width) => (N, M)."""

    def strict(self, faces: int) -> float:
        """The score from which one face among so many is a leak, and no chance match."""
        return min(NormalDist(*self.replaced).inv_cdf(1 - FALSE_ALARMS / max(faces, 100)), self.ceiling)


class FaceNet(Recogniser):
    name, replaced, usual, ceiling = "facenet", (0.15, 0.135), 0.5, 0.85

    def __init__(self, path: Path, device: torch.device) -> None:
        self.net = frozen(start_from(tensors_in(path), InceptionResnetV1())).to(
            device, memory_format=torch.channels_last
        )

    def embed(self, faces: Sequence[tuple[Pixels, Face]]) -> Array:
        return run_network(self.net, [face.head(photo) / np.float32(127.5) - 1 for photo, face in faces])

    @staticmethod
    def scores(probes: Array, gallery: Array) -> Array:
        return probes @ gallery.T


class Dlib(Recogniser):
    """It needs landmarks. Its score is 1 less dlib's distance."""

    name, replaced, usual, ceiling = "dlib", (0.28, 0.075), 0.42, 0.68

    def __init__(self, path: Path, device: torch.device) -> None:
        self.net = DlibNet(path).to(device)

    def embed(self, faces: Sequence[tuple[Pixels, Face]]) -> Array:
        chips = []
        for photo, face in faces:
            assert face.points is not None
            points = dlib.points([dlib.point(*point) for point in face.points.astype(int).tolist()])
            shape = dlib.full_object_detection(dlib.rectangle(*face.box.astype(int).tolist()), points)
            chips.append(dlib.get_face_chip(np.require(photo, requirements=["C", "W"]), shape))
        return run_network(self.net, chips, exact=True)

    @staticmethod
    def scores(probes: Array, gallery: Array) -> Array:
        squares = (probes**2).sum(1)[:, None] + (gallery**2).sum(1) - 2 * probes @ gallery.T
        return 1 - np.sqrt(squares.clip(0))
