"""Weigh the findings: which files leak, and whether the whole passes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eval.audit.examine import Finding, Likeness
from eval.audit.pairing import Tree
from eval.audit.versions import UNCHANGED
from eval.judges.recognisers import Recogniser
from eval.rates import rate

TITLES = {"facenet": "FaceNet", "dlib": "dlib's recogniser"}


@dataclass
class Tally:
    """Keeps embeddings for the sample alone, and a few numbers for every other face."""

    recognisers: Sequence[Recogniser]
    files: int = 0
    faces: int = 0
    kept: int = 0
    sample: list[Finding] = field(default_factory=list)
    suspects: list[Finding] = field(default_factory=list)
    unchecked: list[dict[str, str]] = field(default_factory=list)
    scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    best_of_person: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, finding: Finding) -> None:
        self.files += 1
        self.kept += finding.kept
        if finding.looks:
            self.sample.append(finding)
        if finding.trouble:
            self.unchecked.append({"path": finding.pair.output, "reason": finding.trouble})
        if finding.metadata or any(self._why(face, 1) for face in finding.faces):
            self.suspects.append(finding)
        for number, face in enumerate(face for face in finding.faces if face.certain):
            self.faces += 1
            for name, score in face.scores.items():
                self.scores[name].append(score)
                if number == 0 and (person := finding.pair.person):
                    self.best_of_person[name][person] = max(score, self.best_of_person[name].get(person, -1))

    def _why(self, face: Likeness, among: int) -> str:
        if face.sameness >= UNCHANGED:
            return f"the face {face.where} was left as it was, or only retouched"
        for recogniser in self.recognisers:
            if (score := face.scores.get(recogniser.name, -1)) > (strict := recogniser.strict(among)):
                title = TITLES[recogniser.name]
                return f"the face {face.where} is still its original's: {title} scores {score:.2f}, over {strict:.2f}"
        return ""

    def _listed(self, reasons: Iterable[tuple[Finding, list[str]]]) -> list[dict[str, str]]:
        rows = ({"path": f.pair.output, "reason": "; ".join(why[:5])} for f, why in reasons if why)
        return sorted(rows, key=lambda row: row["path"])

    def _leaking(self, finding: Finding, raw: Tree) -> list[str]:
        reasons = [why for face in finding.faces if face.certain and (why := self._why(face, self.faces))]
        if reasons and finding.pair.original != raw.namesake(finding.pair.output):
            reasons.insert(0, f"it is {finding.pair.original} under another name")
        return [f"it holds {', '.join(finding.metadata)}"] * bool(finding.metadata) + reasons

    def leaks(self, raw: Tree) -> list[dict[str, str]]:
        return self._listed((finding, self._leaking(finding, raw)) for finding in self.suspects)

    def doubts(self, raw: Tree) -> list[dict[str, str]]:
        """Short of a leak: a find that may be no face, or a score that chance gives among so many."""

        def reasons(faces: Iterable[Likeness]) -> Iterator[str]:
            for face in faces:
                if self._why(face, 1):
                    yield (
                        f"the face {face.where} is like its original"
                        if face.certain
                        else (f"something {face.where} may be a face, and is like its original")
                    )

        return self._listed((f, list(reasons(f.faces))) for f in self.suspects if not self._leaking(f, raw))

    def matches(self, thresholds: dict[str, float], *, people: bool) -> dict[str, Any]:
        """Over every file, and not only the sample."""

        def over(scores: Iterable[float], threshold: float) -> Any:
            hits = np.fromiter(scores, float) > threshold
            return rate(int(hits.sum()), len(hits))

        return {
            name: {
                "faces": over(self.scores[name], threshold),
                "people": over(self.best_of_person[name].values() if people else (), threshold),
            }
            for name, threshold in thresholds.items()
        }


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def verdict_of(report: dict[str, Any]) -> tuple[str, list[str]]:
    """The verdict, and its reasons in plain words."""
    failures = [f"{_count(len(report['leaks']), 'file leaks', 'files leak')}."] * bool(report["leaks"])
    for name, matches in report["matches"].items():
        if (
            (matched := matches["faces"])
            and matched["low"] > report["max_match"]
            and matched["value"] * matched["of"] > 150
        ):
            failures.append(
                f"{TITLES[name]} matches {matched['value']:.1f}% of faces to their original. "
                f"The limit is {report['max_match']:g}%."
            )
    gaps = []
    if not report["matches"]:
        gaps.append("No independent face recogniser could be loaded, so nobody tried to recognise the faces.")
    elif not (report["kept"] or any(matches["faces"] for matches in report["matches"].values())):
        gaps.append("No face large enough to recognise was found in the originals of these files.")
    if report["unchecked"]:
        gaps.append(f"{_count(len(report['unchecked']), 'file', 'files')} could not be checked.")
    if failures or gaps:
        return "fail" if failures else "inconclusive", failures + gaps
    checked = f"{_count(report['files'], 'file', 'files')} with {_count(report['faces'], 'face', 'faces')}"
    kept = [f"{_count(report['kept'], 'face was', 'faces were')} not examined, as --keep allows."] * bool(
        report["kept"]
    )
    return "pass", [f"No leak was found in {checked}.", "Recognisers match no more faces than the limit allows.", *kept]
