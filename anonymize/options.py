"""What the user can choose."""

from collections.abc import Sequence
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


class LayoutName(StrEnum):
    PLAIN = "plain"
    PEOPLE = "people"
    CELEBA_SPOOF = "celeba-spoof"
    OULU_NPU = "oulu-npu"
    NUAA = "nuaa"
    CELEBA = "celeba"


def coerce(options: object, **kinds: type) -> None:
    """Lets the fields of a frozen dataclass be given as plain strings."""
    for name, kind in kinds.items():
        if (value := getattr(options, name)) is not None:
            object.__setattr__(options, name, (value,) if kind is tuple and isinstance(value, str) else kind(value))


PATHS = ("weights", "key", "labels", "mapping", "keep")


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
    keep: Path | None = None
    keep_audio: bool = False

    layout: LayoutName | None = None  # None recognises it.
    labels: Path | None = None
    columns: Sequence[str] = ()
    copy: Sequence[str] = ()
    rename: bool = False
    mapping: Path | None = None

    shard: tuple[int, int] = (1, 1)
    cluster: str | None = None
    prune: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        coerce(self, method=Method, no_face=NoFace, layout=LayoutName, columns=tuple, copy=tuple, shard=tuple)
        coerce(self, **dict.fromkeys(PATHS, Path))
        if len(self.shard) != 2 or not 1 <= self.shard[0] <= self.shard[1]:
            raise ValueError(f"A shard is (I, N) with I from 1 to N, not {self.shard}.")
