"""Look at one output beside its original."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.media.photos import read_photo
from eval.audit.metadata import metadata_in
from eval.audit.pairing import Pair, Tree, glance, laid_over, same_scene
from eval.audit.versions import BASELINES, BLANKED, ORIGINAL, OUTPUT, background_kept, blanked, obscured, sameness
from eval.judges.finders import Face
from eval.judges.panel import Panel

UNCHANGED = 0.96  # `sameness` from which a face was left as it was
RECOGNISABLE = 40  # Pixels. Recognisers take any two smaller faces for one person.


@dataclass(frozen=True)
class Look:
    """What the judges make of the main face in one version of a photo."""

    embeddings: dict[str, Array]
    inception: Array | None = None
    by_hog: bool = False
    by_mtcnn: bool = False
    points: Points | None = None
    background: float = np.nan


@dataclass(frozen=True)
class Likeness:
    """How like its original one face in an output is."""

    where: str
    certain: bool  # that it is a face
    sameness: float
    scores: dict[str, float]  # for each recogniser; none if the face is too small


@dataclass
class Finding:
    pair: Pair
    metadata: list[str] = field(default_factory=list)
    faces: list[Likeness] = field(default_factory=list)
    looks: dict[str, Look] = field(default_factory=dict)  # for each version, if this file is in the sample
    stray: Array | None = None  # The output's glance, if its original is not known.
    trouble: str = ""  # Why it could not be checked.


def frames_of(path: Path) -> list[Pixels]:
    return [picture.pixels for picture in read_photo(path).pictures]


@dataclass(frozen=True)
class Examiner:
    panel: Panel
    raw: Tree
    out: Tree
    rivals: Mapping[str, Tree]

    def examine(self, pair: Pair, *, sampled: bool) -> Finding:
        """Raises what a decoder raises."""
        outputs = frames_of(self.out.root / pair.output)
        finding = Finding(pair, metadata_in(self.out.root / pair.output))
        originals = frames_of(self.raw.root / pair.original) if pair.original else []
        if not originals or not self._made_from(outputs[0], originals[0]):
            finding.stray = glance(outputs[0])
            if any(face.certain for frame in outputs for face in self.panel.finders.faces(frame)):
                finding.trouble = "it shows a face, and no original was found to compare it with"
            return finding
        if len(outputs) > len(originals):
            finding.trouble = f"it has {len(outputs)} frames, and its original only {len(originals)}"
        for number, (original, frame) in enumerate(zip(originals, outputs, strict=False)):
            output, faces = laid_over(frame, original), self.panel.finders.faces(original)
            main = faces[0] if faces and faces[0].certain and faces[0].size >= RECOGNISABLE else None
            if main and sampled and number == 0:
                finding.looks = self._looks(self.versions(pair, original, output, main), faces)
            for face in faces:
                known = finding.looks if face is main and number == 0 else {}
                where = "at x {:.0f}, y {:.0f}".format(*face.centre) + f" of frame {number + 1}" * (len(outputs) > 1)
                scores = self._scores(original, output, face, known)
                finding.faces.append(Likeness(where, face.certain, sameness(original, output, face), scores))
        return finding

    def _made_from(self, output: Pixels, original: Pixels) -> bool:
        """A close-up whose face was covered looks nothing like its original, and is still its output."""
        return same_scene(output, original) or (output.shape == original.shape and not self.panel.finders.faces(output))

    def versions(self, pair: Pair, original: Pixels, output: Pixels, face: Face) -> dict[str, Pixels]:
        versions = {ORIGINAL: original, OUTPUT: output, BLANKED: blanked(original, face)}
        versions |= {name: obscured(original, face, method) for name, method in BASELINES.items()}
        for name, tree in self.rivals.items():
            if path := tree.namesake(f"{pair.original}"):
                versions[name] = laid_over(frames_of(tree.root / path)[0], original)
        return versions

    def _looks(self, versions: Mapping[str, Pixels], faces: Sequence[Face]) -> dict[str, Look]:
        """Every version is cut where the original's face is, so that one with no face left can still be matched."""
        face, finders, inception = faces[0], self.panel.finders, self.panel.inception
        rows = {r.name: r.embed([(photo, face) for photo in versions.values()]) for r in self.panel.recognisers}
        heads = {name: face.head(photo) for name, photo in versions.items() if name != BLANKED}
        features = dict(zip(heads, inception.features(list(heads.values())), strict=True)) if inception else {}
        looks = {}
        for number, (name, photo) in enumerate(versions.items()):
            embeddings = {recogniser: row[number] for recogniser, row in rows.items()}
            if name == BLANKED:
                looks[name] = Look(embeddings)
                continue
            found = (face if face.by_hog else None) if name == ORIGINAL else finders.again(photo, face)
            by_mtcnn, kept = finders.mtcnn_sees(heads[name]), background_kept(versions[ORIGINAL], photo, faces)
            points = found.points if found else None
            looks[name] = Look(embeddings, features.get(name), bool(found), by_mtcnn, points, kept)
        return looks

    def _scores(self, original: Pixels, output: Pixels, face: Face, known: Mapping[str, Look]) -> dict[str, float]:
        scores = {}
        for recogniser in self.panel.recognisers if face.size >= RECOGNISABLE else ():
            if known:
                rows = np.stack([known[name].embeddings[recogniser.name] for name in (ORIGINAL, OUTPUT)])
            else:
                rows = recogniser.embed([(original, face), (output, face)])
            scores[recogniser.name] = float(recogniser.scores(rows[:1], rows[1:])[0, 0])
        return scores
