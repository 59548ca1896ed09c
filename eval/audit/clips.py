"""Walk a clip beside its original, so that every frame is looked at and few need the detectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, zip_longest
from pathlib import Path

from anonymize.arrays import Pixels
from anonymize.errors import FileError, NotMediaError
from anonymize.media.find import PHOTO_SUFFIXES, suffix_of
from anonymize.media.photos import read_photo
from anonymize.media.videos import open_video
from anonymize.video.flow import Glimpse
from eval.audit.pairing import laid_over
from eval.audit.versions import UNCHANGED, sameness
from eval.judges.finders import Face, Finders

STRIDE = 8  # frames between two that the detectors see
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


def frames_with_faces(original: Path, output: Path, finders: Finders, *, video: bool) -> Iterator[Seen]:
    """Every frame of a photo. Of a video: one in STRIDE, those at a cut, and any other that looks unchanged where
    the searched frames around it have a face.
    """
    before: list[Face] = []
    glimpse: Glimpse | None = None
    pairs = enumerate(zip_longest(frames_of(original), frames_of(output)))
    for part in batched(pairs, STRIDE if video else 1, strict=False):
        if any(old is None or new is None for _, (old, new) in part):
            raise FileError("it and its original have different numbers of frames")
        *between, (last, old, new) = [(number, old, laid_over(new, old)) for number, (old, new) in part]
        after = finders.faces(old)
        for number, earlier, changed in between:
            previous, glimpse = glimpse, Glimpse.of(earlier)
            suspect = any(sameness(earlier, changed, f) >= UNCHANGED - MOVED for f in before + after if f.certain)
            if previous is None or previous.cuts_to(glimpse):
                yield Seen(number, earlier, changed, before := finders.faces(earlier))
            elif suspect:
                yield Seen(number, earlier, changed, finders.faces(earlier))
        yield Seen(last, old, new, before := after)
