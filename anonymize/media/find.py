"""Walk RAW, and say what each entry is."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from anonymize.outcomes import Outcome, Status
from anonymize.record import RECORD_FOLDER

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .avif .heic .heif .tif .tiff .bmp .pgm .ppm .pbm .pnm .gif".split()
)
VIDEO_SUFFIXES = frozenset(".mp4 .m4v .3gp .mov .avi .mkv .webm".split())
MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
UNREADABLE_FOLDER, BROKEN_LINK = "the folder cannot be read", "a broken link"
THUMBNAILS = "it may hold small copies of photos"
_THUMBNAIL_CACHES = frozenset({"thumbs.db", "ehthumbs.db", "ehthumbs_vista.db"})
_UNSUPPORTED = {
    **dict.fromkeys(
        ".mpg .mpeg .wmv .mts .m2ts .flv .ogv".split(), "this video format is not supported: export it as MP4"
    ),
    **dict.fromkeys(
        ".dng .cr2 .cr3 .crw .nef .nrw .arw .sr2 .orf .raf .rw2 .pef .srw .3fr .iiq".split(),
        "camera raw is not supported: export it as JPEG or TIFF",
    ),
    **dict.fromkeys(".jxl .jp2 .psd .tga .exr .dcm".split(), "this image format is not supported: export it as PNG"),
}


@dataclass(frozen=True, slots=True)
class Source:
    """A regular file that may be a photo or a video. Its content decides, not its name."""

    path: str  # relative, with forward slashes
    size: int
    modified: int


def suffix_of(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return dot and dot + suffix.lower()


def find_sources(raw: Path, out: Path | None = None) -> Iterator[Source | Outcome]:
    """Everything under `raw`, in sorted order. What can be ruled out unread comes as its outcome."""
    if raw.is_dir():
        yield from _walk(raw, "", out and out.resolve(), frozenset([raw.resolve()]))
    else:
        yield _classify(raw.name, raw.stat())


def _walk(folder: Path, prefix: str, out: Path | None, above: frozenset[Path]) -> Iterator[Source | Outcome]:
    try:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
    except OSError as error:
        yield Outcome(prefix or ".", Status.FAILED, f"{UNREADABLE_FOLDER}: {error.strerror}")
        return
    for entry in entries:
        path = prefix + entry.name
        try:
            status = entry.stat()
        except OSError as error:
            yield Outcome(path, Status.FAILED, BROKEN_LINK if entry.is_symlink() else str(error.strerror))
            continue
        is_folder = stat.S_ISDIR(status.st_mode)
        real = Path(entry).resolve() if is_folder or entry.is_symlink() else None
        if entry.name == RECORD_FOLDER:
            yield Outcome(path, Status.SKIPPED, "the record of another run")
        elif real and out and real.is_relative_to(out):
            yield Outcome(path, Status.FAILED, "a link into OUT")
        elif real in above:
            yield Outcome(path, Status.SKIPPED, "a link to a folder above it")
        elif real and is_folder:
            yield from _walk(Path(entry), path + "/", out, above | {real})
        else:
            yield _classify(path, status)


def _classify(path: str, status: os.stat_result) -> Source | Outcome:
    name = path.rpartition("/")[2]
    if not stat.S_ISREG(status.st_mode):
        return Outcome(path, Status.FAILED, "not a regular file")
    if name.startswith("._"):
        return Outcome(path, Status.SKIPPED, "macOS metadata")
    if name.lower() in _THUMBNAIL_CACHES or suffix_of(name) == ".xmp":
        return Outcome(path, Status.SKIPPED, THUMBNAILS)
    if reason := _UNSUPPORTED.get(suffix_of(name)):
        return Outcome(path, Status.FAILED, reason)
    return Source(path, status.st_size, status.st_mtime_ns)
