"""What turns a face into a vector: a search model of ours, or a frozen FaceNet."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
lazy import torch

from anonymize.arrays import Array, Matrix, Pixels, Points
from anonymize.devices.base import Device
from anonymize.devices.choice import device_name, open_device
from anonymize.errors import SetupError
from anonymize.faces.align import CHIP
from anonymize.faces.recognise import Recogniser
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from eval.retrieval.method import Searcher
lazy from eval.judges.files import FACENET, MissingModelError
lazy from eval.judges.finders import Face
lazy from eval.judges.recognisers import FaceNet

FACENET_MATCH = 0.6


@dataclass(frozen=True)
class Sitting:
    """One face in a photo or a frame."""

    photo: Pixels
    box: Array
    points: Points
    to_chip: Matrix


class Model(Protocol):
    name: str  # with a checksum: vectors of two models cannot be compared
    match: float  # The cosine from which two faces are taken for one person.

    def embed(self, faces: Sequence[Sitting]) -> Array:
        """Unit vectors."""


def _with_mirrors(vectors: Array) -> Array:
    """The rows of some faces and then of their mirror images => a unit vector for each face."""
    summed = vectors.reshape(2, -1, vectors.shape[1]).sum(0)
    return summed / np.linalg.norm(summed, axis=1, keepdims=True)


class Ours:
    def __init__(self, device: Device, path: Path | None = None) -> None:
        weights = read_weights(Kind.CHECKER, path)
        if "match" not in weights.tensors:
            raise SetupError(f"{path} has no threshold for searching. Use a file that `face-search train` wrote.")
        self.name, self.match = f"{Searcher.OURS} {weights.checksum[:16]}", float(weights.tensors["match"])
        self.recogniser = Recogniser(device, device.load(weights))

    def embed(self, faces: Sequence[Sitting]) -> Array:
        chips = self.recogniser.device.cut([(face.photo, face.to_chip) for face in faces], CHIP, sharp=True)
        return _with_mirrors(self.recogniser.read(np.concatenate([chips, chips[:, :, ::-1]]))[0])


class FrozenFaceNet:
    match = FACENET_MATCH

    def __init__(self, device: str, folder: Path | None) -> None:
        try:
            path = FACENET.locate(folder)
        except MissingModelError as missing:
            raise SetupError(str(missing)) from missing
        try:
            self.judge = FaceNet(path, torch.device(device_name(device)))
        except Exception as error:  # A pickle that is something else fails in every possible way.
            raise SetupError(f"{path} is damaged, or is not FaceNet. Get it again from {FACENET.url}.") from error
        last = self.judge.net.state_dict()["last_linear.weight"]  # Its file may have been saved in several ways.
        self.name = f"{Searcher.FACENET} {hashlib.sha256(last.cpu().numpy().tobytes()).hexdigest()[:16]}"

    def embed(self, faces: Sequence[Sitting]) -> Array:
        return self.judge.embed([(face.photo, Face(face.box, True, False, face.points)) for face in faces])


def load_model(searcher: Searcher, device: str, weights: Path | None, models: Path | None) -> Model:
    if searcher is Searcher.OURS:
        return Ours(open_device(device), weights)
    if weights:
        raise SetupError("--weights names a model of ours. FaceNet's file comes from --models DIR.")
    return FrozenFaceNet(device, models)
