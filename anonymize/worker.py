"""From source files to drafts of their outputs. This is all that a cluster's workers do."""

import secrets
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from anonymize.devices.base import worker_count
from anonymize.errors import NotMediaError, one_line
from anonymize.faces.hints import Hint
from anonymize.key import Key
from anonymize.media.find import MEDIA_SUFFIXES, PHOTO_SUFFIXES, VIDEO_SUFFIXES, suffix_of
from anonymize.media.photos import Photo, read_photo
from anonymize.options import NoFace, Options
from anonymize.outcomes import Counts, Outcome, Status
from anonymize.pipeline import Frame, Pipeline, Rendered
from anonymize.record import Entry, fingerprint_of
from anonymize.subjects import Subject, settle
from anonymize.video.animations import render_animation
from anonymize.video.casting import Cast
lazy from anonymize.video.clips import Clip


@dataclass(frozen=True)
class Task:
    path: str
    name: str  # in OUT
    fingerprint: str
    hints: tuple[Hint, ...] = ()
    subject: Subject | None = None
    copy: bool = False  # if it is neither a photo nor a video


@dataclass(frozen=True)
class Draft:
    """An output that waits in the drafts folder."""

    path: str  # of its source
    file: Path
    entry: Entry


@dataclass(frozen=True)
class Trouble:
    outcome: Outcome
    errno: int | None = None


type Result = Draft | Trouble


def failed(path: str, error: BaseException) -> Trouble:
    if isinstance(error, NotMediaError) and suffix_of(path) not in MEDIA_SUFFIXES:
        return Trouble(Outcome(path, Status.SKIPPED, "not a photo"))
    return Trouble(Outcome(path, Status.FAILED, one_line(error)), getattr(error, "errno", None))


class Worker:
    """Safe to call from several threads, so that one's decoding and encoding overlap with another's networks."""

    def __init__(self, folder: Path, drafts: Path, pipeline: Pipeline, key: Key, options: Options) -> None:
        self.folder, self.drafts, self.pipeline, self.key, self.options = folder, drafts, pipeline, key, options
        self.stop = threading.Event()
        self._clips = threading.Semaphore(max(worker_count() // 4, 1))  # Each clip has threads of its own.
        self._persona = lru_cache(1 << 16)(partial(settle, folder, pipeline, key))

    def work(self, tasks: Sequence[Task]) -> list[Result]:
        results: list[Result] = []
        photos: list[tuple[Task, Photo]] = []
        pixels = 0
        for task in tasks:
            try:
                if isinstance(read := self._read(task), Photo):
                    photos.append((task, read))
                    pixels += sum(picture.pixels.size // 3 for picture in read.pictures)
                else:
                    results.append(read)
            except Exception as error:  # noqa: BLE001  Decoders raise all kinds on damaged files.
                results.append(failed(task.path, error))
            if pixels >= self.pipeline.device.batch_pixels:
                results += self._photos(photos)
                photos, pixels = [], 0
        return results + self._photos(photos)

    def _read(self, task: Task) -> Photo | Result:
        """A file's content decides what it is. Anything but a still photo is finished here."""
        path = self.folder / task.path
        try:
            photo = read_photo(path)
            if len(photo.pictures) == 1 or photo.format in ("TIFF", "HEIF"):  # Their frames are separate photos.
                return photo
            return self._encoded(task, photo, render_animation(self._frames(task, photo), self.pipeline, self.key))
        except NotMediaError:
            if suffix_of(task.path) in PHOTO_SUFFIXES:
                raise
        try:
            return self._clip(task)
        except NotMediaError:
            if not task.copy or suffix_of(task.path) in VIDEO_SUFFIXES:
                raise
        return self.draft(task, lambda file: shutil.copyfile(path, file), copied=True)

    def draft(self, task: Task, write: Callable[[Path], object], *, copied: bool = False) -> Draft:
        """`write` returns the counts of faces, unless the file is copied."""
        file = self.drafts / secrets.token_hex(8)
        try:
            counts = written if isinstance(written := write(file), Counts) else Counts()
            output, size = fingerprint_of(file, self.key), file.stat().st_size
        except BaseException:
            file.unlink(missing_ok=True)
            raise
        entry = Entry(task.name, counts.replaced, counts.covered, task.fingerprint, output, size, counts.kept, copied)
        return Draft(task.path, file, entry)

    def _clip(self, task: Task) -> Result:
        clip = Clip(self.folder / task.path, self.pipeline, task.hints, self.stop)
        with self._clips:
            tracks = clip.track()
            if not (self.options.no_face is NoFace.COPY or self.options.aligned or any(t.sure for t in tracks)):
                return Trouble(Outcome(task.path, Status.WITHHELD, "no face was found"))
            cast = Cast(tracks, task.path, self.pipeline, self.key, self._persona(task.subject))
            return self.draft(task, lambda file: clip.render(cast, self.key, file, audio=self.options.keep_audio))

    def _frames(self, task: Task, photo: Photo) -> list[Frame]:
        return [Frame(picture.pixels, task.path, task.hints, self._persona(task.subject)) for picture in photo.pictures]

    def _photos(self, photos: Sequence[tuple[Task, Photo]]) -> list[Result]:
        try:
            frames = [frame for task, photo in photos for frame in self._frames(task, photo)]
            rendered = iter(self.pipeline.render(frames, self.key))
        except Exception as error:  # noqa: BLE001  One file must not take its batch or the run with it.
            if len(photos) == 1:
                return [failed(photos[0][0].path, error)]
            return [result for photo in photos for result in self._photos([photo])]
        return [self._encoded(task, photo, [next(rendered) for _ in photo.pictures]) for task, photo in photos]

    def _encoded(self, task: Task, photo: Photo, frames: Sequence[Rendered]) -> Result:
        if (blind := sum(not frame.has_face for frame in frames)) and self.options.no_face is NoFace.WITHHOLD:
            where = f" in {blind} of its {len(frames)} frames" if len(frames) > 1 else ""
            return Trouble(Outcome(task.path, Status.WITHHELD, "no face was found" + where))

        def write(file: Path) -> Counts:
            file.write_bytes(photo.encode([(frame.pixels, frame.touched) for frame in frames]))
            return Counts.of([face for frame in frames for face in frame.faces])

        try:
            return self.draft(task, write)
        except Exception as error:  # noqa: BLE001  So do encoders.
            return failed(task.path, error)
