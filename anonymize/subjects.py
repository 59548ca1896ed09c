"""Settle a data set's subject on one pseudonym. Every worker does it from the same files, so all agree."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anonymize.errors import FileError
from anonymize.faces.finds import SURE
from anonymize.faces.hints import Hint
from anonymize.key import Key
from anonymize.media.find import VIDEO_SUFFIXES, suffix_of
from anonymize.media.photos import read_photo
from anonymize.options import Method
from anonymize.pipeline import Frame, Pipeline
from anonymize.replace.pseudonyms import draw_pseudonym
from anonymize.replace.synthesise import Persona, Sitter
lazy from anonymize.media.videos import open_video

SETTLED_ON = 3  # faces of each kind

type Files = tuple[tuple[str, tuple[Hint, ...]], ...]


@dataclass(frozen=True)
class Subject:
    name: str
    first_files: tuple[Files, ...]  # live ones, and then others


def _openings(path: Path, hints: tuple[Hint, ...]) -> Iterator[Frame]:
    """A photo, or a few early frames of a clip. A file that cannot be read is reported when its turn comes."""
    with suppress(Exception):
        if suffix_of(path.name) not in VIDEO_SUFFIXES:
            yield Frame(read_photo(path).pictures[0].pixels, "", hints)
            return
        with open_video(path) as video:
            for number, still in islice(enumerate(video.stills()), 0, 50, 10):
                yield Frame(still.pixels(), "", [hint for hint in hints if hint.frame in (None, number)])


def _sitters(folder: Path, pipeline: Pipeline, name: str, files: Files) -> list[Sitter]:
    """Faces that are alone or marked. If there are none, the largest in the first frame that has one."""
    certain, guessed = list[Sitter](), list[Sitter]()
    for frame in (frame for path, hints in files for frame in _openings(folder / path, hints)):
        try:
            (faces,) = pipeline.look([frame])
        except FileError:
            continue
        if (face := pipeline.subject_among(faces)) and face.points is not None:
            alone = face.marked or sum(other.find.score >= SURE for other in faces) == 1
            (certain if alone else guessed).append(Sitter(frame.pixels, face.points, name).cropped())
        if len(certain) == SETTLED_ON:
            break
    return certain or guessed[:1]


def settle(folder: Path, pipeline: Pipeline, key: Key, subject: Subject | None) -> Persona | None:
    """On spoofs too: they fail the check more often, and covering more of them would teach a model the cover."""
    if subject is None or pipeline.method is not Method.GAN:
        return None
    name = f"subject {subject.name}"
    if kinds := [sitters for files in subject.first_files if (sitters := _sitters(folder, pipeline, name, files))]:
        return pipeline.synthesiser.settle([sitter for sitters in kinds for sitter in sitters], key, len(kinds[0]))
    return Persona(draw_pseudonym(key, name, 0))
