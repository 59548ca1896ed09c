"""What became of each face, each file and the whole run."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class FaceResult:
    box: tuple[float, float, float, float]  # left, top, right, bottom, in the upright photo
    replaced: bool
    reason: str = ""  # why the face was covered instead
    kept: bool = False  # left as it was, for --keep


@dataclass(frozen=True)
class Counts:
    """Of faces."""

    replaced: int = 0
    covered: int = 0
    kept: int = 0

    @staticmethod
    def of(faces: Sequence[FaceResult]) -> "Counts":
        replaced, kept = sum(face.replaced for face in faces), sum(face.kept for face in faces)
        return Counts(replaced, len(faces) - replaced - kept, kept)

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.replaced + other.replaced, self.covered + other.covered, self.kept + other.kept)


class Status(StrEnum):
    DELIVERED = "delivered"
    WITHHELD = "withheld"  # no face was found
    FAILED = "failed"
    SKIPPED = "skipped"  # not a photo or a video, so not copied
    ORPHANED = "orphaned"  # still in OUT, though its source is gone
    PRUNED = "pruned"  # removed from OUT for that reason
    COPIED = "copied"  # a label file, or one that --copy names
    PLANNED = "planned"  # would be done, but for --dry-run


@dataclass(frozen=True, slots=True)
class Outcome:
    path: str  # relative to RAW, or to OUT if its source is gone, with forward slashes
    status: Status
    reason: str = ""
    replaced: int = 0
    covered: int = 0
    reused: bool = False  # delivered by an earlier run
    kept: int = 0


_HARMLESS = (Status.SKIPPED, Status.PRUNED, Status.PLANNED)
GROUP_COUNTS = ("replaced", "covered", "withheld", "failed")


@dataclass
class Summary:
    """Counts for the whole job, and the outcome of each file that the user should know about."""

    delivered: int = 0
    reused: int = 0
    without_face: int = 0
    replaced: int = 0
    covered: int = 0
    undelivered: list[Outcome] = field(default_factory=list)
    kept: int = 0
    copied: int = 0
    layout: str = ""
    mapping: str = ""
    covered_files: list[str] = field(default_factory=list)  # delivered with any face covered
    kept_files: list[str] = field(default_factory=list)  # delivered with an original face, for --keep
    labels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # of files
    subjects: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    removed_entries: dict[str, int] = field(default_factory=dict)  # from each label file

    def add(self, outcome: Outcome, label: str = "", subject: str = "") -> None:
        fate: str = outcome.status
        if outcome.status is Status.COPIED:
            self.copied += 1
        elif outcome.status is not Status.DELIVERED:
            self.undelivered.append(outcome)
        else:
            self.delivered += 1
            self.reused += outcome.reused
            self.without_face += outcome.replaced + outcome.covered + outcome.kept == 0
            self.replaced += outcome.replaced
            self.covered += outcome.covered
            self.kept += outcome.kept
            self.covered_files += [outcome.path] * bool(outcome.covered)
            self.kept_files += [outcome.path] * bool(outcome.kept)
            fate = "covered" if outcome.covered else "replaced" if outcome.replaced else fate
        for groups, name in ((self.labels, label), (self.subjects, subject)):
            if name and fate in GROUP_COUNTS:
                groups[name][fate] += 1

    def with_status(self, status: Status) -> list[Outcome]:
        return sorted((outcome for outcome in self.undelivered if outcome.status is status), key=lambda o: o.path)

    @property
    def complete(self) -> bool:
        """Whether OUT holds every photo and clip in RAW, and none that has left RAW."""
        return all(outcome.status in _HARMLESS for outcome in self.undelivered)

    def to_json(self) -> str:
        lists = {
            status: [{"path": outcome.path, "reason": outcome.reason} for outcome in self.with_status(status)]
            for status in Status
            if status not in (Status.DELIVERED, Status.COPIED)
        }
        files = {name: getattr(self, name) for name in ("delivered", "reused", "without_face", "copied")}
        head = {
            "format": 1,
            "layout": self.layout,
            "faces": {"replaced": self.replaced, "covered": self.covered, "kept": self.kept},
            "files": files | {status: len(entries) for status, entries in lists.items()},
            "removed_entries": self.removed_entries,
        }
        groups = {
            title: {name: {fate: counts[fate] for fate in GROUP_COUNTS} for name, counts in sorted(table.items())}
            for title, table in (("labels", self.labels), ("subjects", self.subjects))
        }
        files_with = {"covered": sorted(self.covered_files), "kept": sorted(self.kept_files)}
        return json.dumps({**head, **groups, **lists, **files_with}, indent=2) + "\n"
