"""Walk a clip beside its original, so that every frame is looked at and few need the detectors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, zip_longest
from pathlib import Path

import numpy as np

from anonymize.arrays import Pixels
from anonymize.errors import FileError, NotMediaError
from anonymize.faces.finds import overlaps
from anonymize.media.find import PHOTO_SUFFIXES, suffix_of
from anonymize.media.photos import read_photo
from anonymize.media.videos import open_video
from anonymize.video.flow import Glimpse
from eval.audit.pairing import laid_over
from eval.audit.versions import UNCHANGED, sameness
from eval.judges.finders import Face, Finders

STRIDE = 8  # frames between two that the detectors see
RESEMBLES = 0.45  # `sameness` with a frame in which the face was found
MOVED = 0.15  # A box that was carried to another frame fits loosely, so it is suspected this much sooner.


def frames_of(path: Path) -> Iterator[Pixels]:
    """Of a photo, an animation or a video."""
    try:
        yield from (picture.pixels for picture in read_photo(path).pictures)
    except NotMediaError:
        if suffix_of(path.name) in PHOTO_SUFFIXES:
            raise
        with open_video(path) as video:
            yield from (still.pixels() for still in video.stills())


def first_frame(path: Path) -> Pixels:
    return next(frames_of(path))


@dataclass(frozen=True)
class Seen:
    number: int
    original: Pixels
    output: Pixels
    faces: list[Face]  # in the original
    missed: Sequence[Face] = ()  # there too, going by other frames


def frames_with_faces(original: Path, output: Path, finders: Finders, *, video: bool) -> Iterator[Seen]:
    """Every frame of a photo. Of a video: one in STRIDE, those at a cut, and any other that looks unchanged where
    the searched frames around it have a face.
    """
    known: list[tuple[Face, Pixels]] = []  # each with the frame in which it was last found
    glimpse: Glimpse | None = None
    pairs = enumerate(zip_longest(frames_of(original), frames_of(output)))
    for part in batched(pairs, STRIDE if video else 1, strict=False):
        if any(old is None or new is None for _, (old, new) in part):
            raise FileError("it and its original have different numbers of frames")
        frames = [(number, old, laid_over(new, old)) for number, (old, new) in part]
        last = finders.faces(frames[-1][1])
        ahead = [(face, frames[-1][1]) for face in last if face.certain and video]
        for number, old, new in frames:
            previous, glimpse = glimpse, Glimpse.of(old)
            searched = number == frames[-1][0] or previous is None or previous.cuts_to(glimpse)
            if searched or any(sameness(old, new, face) >= UNCHANGED - MOVED for face, _ in known + ahead):
                found = last if number == frames[-1][0] else finders.faces(old)
                sure = [(face, old) for face in found if face.certain and video]
                missed = _still_there(known + ahead, old, [face for face, _ in sure])
                known = sure + missed if searched else known
                yield Seen(number, old, new, found, [face for face, _ in missed])


def _still_there(
    known: Sequence[tuple[Face, Pixels]], frame: Pixels, found: Sequence[Face]
) -> list[tuple[Face, Pixels]]:
    """The faces of other frames that the detectors miss in this one, though their place still looks like them."""
    boxes, missed = [face.box for face in found], []
    for face, source in known:
        new = not (boxes and overlaps(face.box, np.array(boxes)).max() > 0.2)
        if new and sameness(source, frame, face) > RESEMBLES:
            boxes.append(face.box)
            missed.append((face, source))
    return missed
