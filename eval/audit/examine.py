"""Look at one output beside its original."""

import os
import zlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.errors import FileError
from anonymize.faces.align import CHIP, to_chip
from anonymize.faces.recognise import Recogniser
from eval.audit.clips import STRIDE, Seen, first_frame, frames_of, frames_with_faces
from eval.audit.metadata import is_video, metadata_in, metadata_in_video
from eval.audit.pairing import Pair, Tree, glance, laid_over, same_scene
from eval.audit.versions import BASELINES, BLANKED, ORIGINAL, OUTPUT, background_kept, blanked, obscured, sameness
from eval.judges.finders import Face
from eval.judges.panel import Panel

RECOGNISABLE = 40  # Pixels. Recognisers take any two smaller faces for one person.
OBSCURED_FILES = 100  # So many tell how unreal blur and pixelation are. Inception takes most of an audit's time.
SEARCH = "search"  # Our own model's name among the embeddings.


def _recognisable(face: Face, photo: Pixels) -> bool:
    """Of a face whose middle is past the photo's edge, a recogniser would compare mostly empty margin."""
    return face.size >= RECOGNISABLE and bool(((face.centre >= 0) & (face.centre < photo.shape[1::-1])).all())


@dataclass(frozen=True)
class Look:
    """What the judges make of the main face in one version of a photo."""

    embeddings: dict[str, Array]
    inception: Array | None = None
    by_hog: bool = False
    by_mtcnn: bool = False
    points: Points | None = None
    background: float = np.nan
    chip: Pixels | None = None  # for the adaptive attacker


@dataclass(frozen=True)
class Likeness:
    """How like its original one face in an output is."""

    where: str
    certain: bool  # that it is a face
    sameness: float
    scores: dict[str, float]  # for each recogniser; none if the face is too small, or mostly outside


@dataclass
class Finding:
    pair: Pair
    metadata: list[str] = field(default_factory=list)
    faces: list[Likeness] = field(default_factory=list)
    looks: dict[str, Look] = field(default_factory=dict)  # for each version, if this file is in the sample
    stray: Array | None = None  # The output's glance, if its original is not known.
    kept: int = 0  # faces of people who consented
    trouble: str = ""  # Why it could not be checked.


@dataclass(frozen=True)
class Examiner:
    panel: Panel
    raw: Tree
    out: Tree
    rivals: Mapping[str, Tree]
    consenting: Array | None = None  # The first recogniser's embeddings of those who may be left as they are.
    keep_audio: bool = False
    searcher: Recogniser | None = None
    adaptive: bool = False

    def examine(self, pair: Pair, *, sampled: bool) -> Finding:
        """Raises what a decoder raises."""
        path, finders = self.out.root / pair.output, self.panel.finders
        first, video = first_frame(path), is_video(path)
        finding = Finding(pair, metadata_in_video(path, keep_audio=self.keep_audio) if video else metadata_in(path))
        if not pair.original or not self._made_from(first, first_frame(self.raw.root / pair.original)):
            finding.stray = glance(first)
            frames = islice(frames_of(path), 0, None, STRIDE if video else 1)
            if any(face.certain for frame in frames for face in finders.faces(frame)):
                finding.trouble = "it shows a face, and no original was found to compare it with"
            return finding
        try:
            for seen in frames_with_faces(self.raw.root / pair.original, path, finders, video=video):
                self._compare(finding, seen, sampled=sampled and not finding.looks, framed=video or seen.number > 0)
        except FileError as error:
            finding.trouble = str(error)
        return finding

    def _compare(self, finding: Finding, seen: Seen, *, sampled: bool, framed: bool) -> None:
        original, output = seen.original, seen.output
        faces = [face for face in seen.faces if not self._consents(original, face)]
        finding.kept += len(seen.faces) - len(faces)
        main, looks = faces[0] if faces and faces[0].certain and _recognisable(faces[0], original) else None, {}
        if main and sampled:
            stride = min(max(len(self.out.paths) // OBSCURED_FILES, 1), 10)
            unrated = () if zlib.crc32(os.fsencode(finding.pair.output)) % stride == 0 else BASELINES
            finding.looks = looks = self._looks(self.versions(finding.pair, seen, main), faces, unrated)
        missed = [face for face in seen.missed if not self._consents(original, face)]
        for face in faces + missed:
            where = "at x {:.0f}, y {:.0f}".format(*face.centre) + f" of frame {seen.number + 1}" * framed
            found = any(face is other for other in faces)  # Recognisers take any two smears for one person.
            scores = self._scores(original, output, face, looks if face is main else {}) if found else {}
            finding.faces.append(Likeness(where, face.certain, sameness(original, output, face), scores))

    def _consents(self, original: Pixels, face: Face) -> bool:
        if self.consenting is None or face.size < RECOGNISABLE:
            return False
        judge = self.panel.recognisers[0]
        return bool(judge.scores(judge.embed([(original, face)]), self.consenting).max() > judge.strict(1))

    def _made_from(self, output: Pixels, original: Pixels) -> bool:
        """A close-up whose face was covered looks nothing like its original, and is still its output."""
        return same_scene(output, original) or (output.shape == original.shape and not self.panel.finders.faces(output))

    def versions(self, pair: Pair, seen: Seen, face: Face) -> dict[str, Pixels]:
        original = seen.original
        versions = {ORIGINAL: original, OUTPUT: seen.output, BLANKED: blanked(original, face)}
        versions |= {name: obscured(original, face, method) for name, method in BASELINES.items()}
        for name, tree in self.rivals.items():
            if path := tree.namesake(f"{pair.original}"):
                for frame in islice(frames_of(tree.root / path), seen.number, seen.number + 1):
                    versions[name] = laid_over(frame, original)
        return versions

    def _looks(self, versions: Mapping[str, Pixels], faces: Sequence[Face], unrated: Container[str]) -> dict[str, Look]:
        """Every version is cut where the original's face is, so that one with no face left can still be matched."""
        face, finders, inception = faces[0], self.panel.finders, self.panel.inception
        rows = {r.name: r.embed([(photo, face) for photo in versions.values()]) for r in self.panel.recognisers}
        heads = {name: face.head(photo) for name, photo in versions.items() if name != BLANKED}
        rated = {name: head for name, head in heads.items() if name not in unrated}
        features = dict(zip(rated, inception.features(list(rated.values())), strict=True)) if inception else {}
        looks, chips = {}, {}
        if self.searcher and face.points is not None:
            cut = self.searcher.device.cut([(p, to_chip(face.points)) for p in versions.values()], CHIP, sharp=True)
            rows[SEARCH], wanted = self.searcher.read(cut)[0], (ORIGINAL, OUTPUT, BLANKED) * self.adaptive
            chips = {name: chip.copy() for name, chip in zip(versions, cut, strict=True) if name in wanted}
        for number, (name, photo) in enumerate(versions.items()):
            embeddings = {recogniser: row[number] for recogniser, row in rows.items()}
            if name == BLANKED:
                looks[name] = Look(embeddings, chip=chips.get(name))
                continue
            found = (face if face.by_hog else None) if name == ORIGINAL else finders.again(photo, face)
            by_mtcnn, kept = finders.mtcnn_sees(heads[name]), background_kept(versions[ORIGINAL], photo, faces)
            points = found.points if found else None
            looks[name] = Look(embeddings, features.get(name), bool(found), by_mtcnn, points, kept, chips.get(name))
        return looks

    def _scores(self, original: Pixels, output: Pixels, face: Face, known: Mapping[str, Look]) -> dict[str, float]:
        scores = {}
        for recogniser in self.panel.recognisers if _recognisable(face, original) else ():
            if known:
                rows = np.stack([known[name].embeddings[recogniser.name] for name in (ORIGINAL, OUTPUT)])
            else:
                rows = recogniser.embed([(original, face), (output, face)])
            scores[recogniser.name] = float(recogniser.scores(rows[:1], rows[1:])[0, 0])
        return scores
