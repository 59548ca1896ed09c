"""Add a folder's photos and clips to an index."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from tqdm import tqdm

from anonymize.cores import every_core
from anonymize.devices.base import worker_count
from anonymize.errors import NotMediaError, one_line
from anonymize.media.find import BROKEN_LINK, MEDIA_SUFFIXES, UNREADABLE_FOLDER, Source, find_sources, suffix_of
from anonymize.outcomes import Status
from eval.retrieval.parts import Part
from eval.retrieval.reader import Reader

COMMIT_SECONDS = 2


@dataclass
class Indexed:
    """What one call did. Files that were in the index already count as `unchanged`."""

    files: int = 0
    faces: int = 0
    unchanged: int = 0
    removed: int = 0
    faceless: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def each_file[Result](
    read: Callable[[Path], Result], paths: Sequence[Path], *, progress: bool, stop: Event | None = None
) -> Iterator[tuple[Path, Result | Exception]]:
    """In order, on every core."""

    def tried(path: Path) -> tuple[Path, Result | Exception]:
        try:
            return path, read(path)
        except Exception as error:  # noqa: BLE001  Decoders raise all kinds on damaged files.
            return path, error

    with every_core(stop) as pool:
        results = pool.map(tried, paths, buffersize=4 * worker_count())
        yield from tqdm(results, total=len(paths), unit="file", disable=None if progress else True)


def _gone(known: Iterable[str], photos: Path) -> list[str]:
    return [path for path in known if path.startswith(f"{photos}{os.sep}") and not Path(path).exists()]


def add_files(part: Part, reader: Reader, photos: Path, *, progress: bool) -> Indexed:
    """`photos` is absolute. Files that have gone from it are removed, unless a disk may be unmounted."""
    done, known, stamps = Indexed(), part.files(), {}
    base = photos if photos.is_dir() else photos.parent
    for item in find_sources(photos):
        if not isinstance(item, Source):
            if item.status is Status.FAILED:
                done.failed[str(base / item.path)] = item.reason
        elif known.get(str(base / item.path)) == (item.size, item.modified):
            done.unchanged += 1
        else:
            stamps[base / item.path] = item.size, item.modified
    if (stamps or done.unchanged) and not any(
        why.startswith((UNREADABLE_FOLDER, BROKEN_LINK)) for why in done.failed.values()
    ):
        part.drop_files(gone := _gone(known, photos))
        done.removed = len(gone)
    due = time.monotonic() + COMMIT_SECONDS
    for path, faces in each_file(reader.file, list(stamps), progress=progress, stop=reader.stop):
        if not isinstance(faces, Exception):
            part.add(str(path), stamps[path], faces)
            done.files, done.faces = done.files + 1, done.faces + len(faces)
            done.faceless += [] if faces else [str(path)]
        elif not isinstance(faces, NotMediaError) or suffix_of(path.name) in MEDIA_SUFFIXES:
            done.failed[str(path)] = one_line(faces)
        if time.monotonic() > due:
            part.connection.commit()
            due = time.monotonic() + COMMIT_SECONDS
    return done
