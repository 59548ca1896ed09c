"""The options of `privacy-audit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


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
    sample: int = 3000
    device: str = "auto"

    def __post_init__(self) -> None:
        for name in ("models", "quarantine"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(value))
        object.__setattr__(self, "compare", {name: Path(folder) for name, folder in self.compare.items()})
        object.__setattr__(self, "ratings", tuple(map(Path, self.ratings)))
