"""The judges' model files: from the user's folder, or from their makers and checked by hash."""

import bz2
import hashlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from train_gan.data.portraits import DEBIAN_TEACHER

_DLIB = "https://github.com/davisking/dlib-models/raw/master"


class MissingModelError(Exception):
    """Its message gives the remedy."""


@dataclass(frozen=True)
class ModelFile:
    name: str
    url: str
    sha256: str  # once unpacked

    def locate(self, folder: Path | None) -> Path:
        if folder and (folder / self.name).is_file():
            return folder / self.name
        cached = user_cache_path("anonymize", appauthor=False) / "models" / self.name
        for path in (cached, DEBIAN_TEACHER.with_name(self.name)):
            if path.is_file() and self._genuine(path.read_bytes()):
                return path
        try:
            with urlopen(self.url, timeout=20) as response:
                data = bz2.decompress(response.read()) if self.url.endswith(".bz2") else response.read()
            if not self._genuine(data):
                raise ValueError("its hash is not the known one")
            cached.parent.mkdir(parents=True, exist_ok=True)
            cached.write_bytes(data)
        except (OSError, ValueError, HTTPException) as error:
            unpack = " unpack it," * self.url.endswith(".bz2")
            raise MissingModelError(
                f"{self.name} could not be downloaded ({error}). Get {self.url},{unpack} save it as DIR/{self.name}, "
                "and pass --models DIR."
            ) from error
        return cached

    def _genuine(self, data: bytes) -> bool:
        return hashlib.sha256(data).hexdigest() == self.sha256

    def credit(self, path: Path) -> str:
        """How a report names the file that was used."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return "its maker's file" if digest == self.sha256 else f"a supplied {self.name}, SHA-256 {digest[:12]}"


FACENET = ModelFile(
    "facenet.pt",
    "https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9/20180402-114759-vggface2.pt",
    "281cebca8662831adb987a874bdcb36e73f5b1c6dc5ee5878f305e985625d99b",
)
DLIB_RECOGNISER = ModelFile(
    "dlib_face_recognition_resnet_model_v1.dat",
    f"{_DLIB}/dlib_face_recognition_resnet_model_v1.dat.bz2",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
DLIB_LANDMARKS = ModelFile(
    "shape_predictor_68_face_landmarks.dat",
    f"{_DLIB}/shape_predictor_68_face_landmarks.dat.bz2",
    "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
)
INCEPTION = ModelFile(
    "inception-2015-12-05.pt",
    "https://nvlabs-fi-cdn.nvidia.com/stylegan2-ada-pytorch/pretrained/metrics/inception-2015-12-05.pt",
    "f58cb9b6ec323ed63459aa4fb441fe750cfe39fafad6da5cb504a16f19e958f4",
)
