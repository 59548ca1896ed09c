"""Take a folder through the pipeline. Each worker thread reads, renders and writes a batch of files, so one's
decoding and encoding overlap with another's networks.
"""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path, PurePosixPath

import cv2

from anonymize.devices.base import worker_count
from anonymize.errors import FileError
from anonymize.media.find import PHOTO_SUFFIXES, Source
from anonymize.media.photos import NotAPhotoError, Photo, read_photo
from anonymize.options import NoFace, Options
from anonymize.outcomes import Outcome, Status
from anonymize.pipeline import Frame, Pipeline, Rendered
from anonymize.record import Record


@dataclass(frozen=True)
class _BatchSize:
    files: int
    bytes: int
    pixels: int


_ON_CPU, _ON_CUDA = _BatchSize(8, 200_000, 1_000_000), _BatchSize(128, 4_000_000, 16_000_000)


def _failed(source: Source, error: Exception) -> Outcome:
    if isinstance(error, NotAPhotoError) and PurePosixPath(source.path).suffix.lower() not in PHOTO_SUFFIXES:
        return Outcome(source.path, Status.SKIPPED, "not a photo")
    reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error) or type(error).__name__
    return Outcome(source.path, Status.FAILED, " ".join(reason.split()))


class Job:
    def __init__(self, folder: Path, record: Record, pipeline: Pipeline, options: Options) -> None:
        self.folder, self.record, self.pipeline, self.options = folder, record, pipeline, options
        self.batch = _ON_CPU if pipeline.device.size_step == 1 else _ON_CUDA
        choices = options.method, options.no_face, options.aligned, options.check
        self.settings = " ".join(map(str, (version("face-anonymizer"), *choices, pipeline.checksums)))

    def run(self, found: Sequence[Source | Outcome]) -> Generator[Outcome]:
        """An outcome for everything found, and for each earlier output whose source is gone."""
        waiting = []
        for item in found:
            if isinstance(item, Outcome):
                yield item
            elif outcome := self._reused(item):
                yield outcome
            else:
                waiting.append(item)
        pool, opencv_threads = ThreadPoolExecutor(worker_count()), cv2.getNumThreads()
        cv2.setNumThreads(1)  # Every core has a worker already.
        try:
            for outcomes in pool.map(self._work, self._batches(waiting), buffersize=16 * worker_count()):
                yield from outcomes
        finally:
            pool.shutdown(cancel_futures=True)
            cv2.setNumThreads(opencv_threads)
        for path in sorted(self.record.entries.keys() - {item.path for item in found}):
            if not (self.record.out / path).exists():
                del self.record.entries[path]
            elif not os.path.lexists(self.folder / path):
                yield Outcome(path, Status.ORPHANED, "its source is gone: delete it from OUT if it should go too")

    def _fingerprint(self, source: Source) -> str:
        return self.record.key.fingerprint("source", f"{source.size} {source.modified} {self.settings} {source.path}")

    def _reused(self, source: Source) -> Outcome | None:
        entry = self.record.finished(source.path, self._fingerprint(source))
        if entry is None:
            return None
        return Outcome(source.path, Status.DELIVERED, replaced=entry.replaced, covered=entry.covered, reused=True)

    def _batches(self, sources: Iterable[Source]) -> Iterator[list[Source]]:
        batch: list[Source] = []
        for source in sources:
            batch.append(source)
            if len(batch) == self.batch.files or sum(s.size for s in batch) >= self.batch.bytes:
                yield batch
                batch = []
        yield batch

    def _work(self, sources: Sequence[Source]) -> list[Outcome]:
        outcomes, photos, pixels = [], {}, 0
        for source in sources:
            try:
                photos[source] = read_photo(self.folder / source.path)
            except Exception as error:  # noqa: BLE001  Decoders raise all kinds on damaged files.
                outcomes.append(_failed(source, error))
                continue
            pixels += sum(picture.pixels.size // 3 for picture in photos[source].pictures)
            if pixels >= self.batch.pixels:
                outcomes += self._finish(photos)
                photos, pixels = {}, 0
        return outcomes + self._finish(photos)

    def _finish(self, photos: dict[Source, Photo]) -> list[Outcome]:
        frames = [Frame(picture.pixels, source.path) for source, photo in photos.items() for picture in photo.pictures]
        try:
            rendered = iter(self.pipeline.render(frames, self.record.key))
        except Exception as error:  # noqa: BLE001  One file must not take its batch or the run with it.
            if len(photos) == 1:
                return [_failed(source, error) for source in photos]
            return [outcome for source, photo in photos.items() for outcome in self._finish({source: photo})]
        return [
            self._deliver(source, photo, [next(rendered) for _ in photo.pictures]) for source, photo in photos.items()
        ]

    def _deliver(self, source: Source, photo: Photo, frames: Sequence[Rendered]) -> Outcome:
        blind = sum(not frame.has_face for frame in frames)
        try:
            if blind and self.options.no_face is NoFace.WITHHOLD:
                self.record.withdraw(source.path)
                where = f" in {blind} of its {len(frames)} frames" if len(frames) > 1 else ""
                return Outcome(source.path, Status.WITHHELD, "no face was found" + where)
            replaced = sum(face.replaced for frame in frames for face in frame.faces)
            covered = sum(len(frame.faces) for frame in frames) - replaced
            images = [p.repainted(f.pixels, f.touched) for p, f in zip(photo.pictures, frames, strict=True)]
            self.record.deliver(source.path, photo.encode(images), self._fingerprint(source), replaced, covered)
        except (FileError, OSError, ValueError, RuntimeError) as error:
            return _failed(source, error)
        return Outcome(source.path, Status.DELIVERED, replaced=replaced, covered=covered)
