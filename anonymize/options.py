"""What the user can choose."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Method(StrEnum):
    GAN = "gan"
    BLUR = "blur"
    PIXELATE = "pixelate"
    COVER = "cover"


class NoFace(StrEnum):
    WITHHOLD = "withhold"
    COPY = "copy"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the command's option of the same name. Plain strings are accepted for choices and paths."""

    method: Method = Method.GAN
    no_face: NoFace = NoFace.WITHHOLD
    aligned: bool = False
    check: bool = True  # False is --no-check.
    device: str = "auto"
    weights: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        for name, kind in (("method", Method), ("no_face", NoFace), ("weights", Path), ("key", Path)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, kind(value))
