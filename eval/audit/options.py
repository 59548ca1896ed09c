"""The options of `privacy-audit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from anonymize.options import LayoutName, coerce


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """Each field is the command's option of the same name. Plain strings are accepted for paths."""

    models: Path | None = None
    max_match: float = 3.0
    compare: Mapping[str, Path] = field(default_factory=dict)
    quarantine: Path | None = None
    show_originals: bool = False
    rating_page: bool = False
    ratings: Sequence[Path] = ()
    adaptive: bool = False
    sample: int = 3000
    device: str = "auto"
    layout: LayoutName | None = None
    labels: Path | None = None
    mapping: Path | None = None
    keep: Path | None = None
    keep_audio: bool = False

    def __post_init__(self) -> None:
        coerce(self, layout=LayoutName, **dict.fromkeys(("models", "quarantine", "labels", "mapping", "keep"), Path))
        object.__setattr__(self, "compare", {name: Path(folder) for name, folder in self.compare.items()})
        object.__setattr__(self, "ratings", tuple(map(Path, self.ratings)))
