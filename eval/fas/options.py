"""The options of `fas-eval`."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from anonymize.options import LayoutName, coerce


class Model(StrEnum):
    AENET = "aenet"
    LSTM = "lstm"
    FRAME = "frame"  # the LSTM's single-frame baseline


class View(StrEnum):
    FACE = "face"
    WIDE = "wide"


SEMANTIC, GEOMETRIC = ("attributes", "type", "illumination"), ("depth", "reflection")
VARIANTS = {
    "C+S+G": ("live", *SEMANTIC, *GEOMETRIC),
    "C+S": ("live", *SEMANTIC),
    "C+G": ("live", *GEOMETRIC),
    "C": ("live",),
    "S": SEMANTIC,
}


@dataclass(frozen=True, kw_only=True)
class FasOptions:
    """Each field is the commands' option of the same name. Plain strings are accepted for choices and paths."""

    model: Model = Model.AENET
    variant: str = "C+S+G"
    without: Sequence[str] = ()
    targets: Path | None = None
    view: View = View.FACE
    size: int | None = None  # None is 224 on CUDA and 112 on a CPU.
    minutes: float = 30
    seed: int = 0
    seeds: int = 3
    sample: int | None = None
    layout: LayoutName | None = None
    labels: Path | None = None
    protocol: str | None = None
    mapping: Path | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        coerce(self, model=Model, view=View, without=tuple, layout=LayoutName, targets=Path, labels=Path, mapping=Path)
