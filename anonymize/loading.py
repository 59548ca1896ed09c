"""From options to a pipeline. Networks are loaded once for each process, and again if a file that they need changes."""

import copy
import hashlib
import threading
from functools import lru_cache
from pathlib import Path

from anonymize.devices.choice import open_device
from anonymize.errors import SetupError
from anonymize.faces.finds import SURE
from anonymize.media.find import PHOTO_SUFFIXES, Source, find_sources, suffix_of
from anonymize.media.photos import read_photo
from anonymize.options import Method, Options
from anonymize.pipeline import Frame, Pipeline
from anonymize.replace import consent
from anonymize.replace.synthesise import Sitter

_LOADING = threading.Lock()


@lru_cache(maxsize=2)
def _loaded(
    method: Method, aligned: bool, device: str, generator: Path | None, check: bool, keeping: bool, _modified: int
) -> Pipeline:
    return Pipeline(method, aligned, open_device(device), generator, check, keeping)


def _consenting(pipeline: Pipeline, path: Path) -> Sitter:
    """A second face in the photo might be a bystander's, who did not consent."""
    try:
        pixels = read_photo(path).pictures[0].pixels
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise SetupError(f"The consent photo {path} cannot be read: {error}") from error
    faces = [face for face in pipeline.look([Frame(pixels, "")])[0] if face.find.score >= SURE]
    if len(faces) != 1 or faces[0].points is None or faces[0].find.size < consent.MIN_SIZE:
        raise SetupError(
            f"The consent photo {path} must show one face alone, from the front and {consent.MIN_SIZE} px wide or more."
            f" {len(faces)} were found. Crop it, or use another."
        )
    return Sitter(pixels, faces[0].points, "").cropped()


@lru_cache(maxsize=2)
def _keeping(pipeline: Pipeline, folder: Path, photos: tuple[Source, ...]) -> Pipeline:
    sitters = [_consenting(pipeline, folder / photo.path) for photo in photos]
    keeping = copy.copy(pipeline)
    keeping.consent = consent.Consent(pipeline.recognisers, [(sitter.photo, sitter.landmarks) for sitter in sitters])
    keeping.checksum += hashlib.sha256(b"".join(sitter.photo.tobytes() for sitter in sitters)).hexdigest()
    return keeping


def pipeline_for(options: Options) -> Pipeline:
    generator, keep = options.weights and options.weights.resolve(), options.keep
    modified = generator.stat().st_mtime_ns if generator and generator.is_file() else 0
    found = find_sources(keep) if keep and keep.is_dir() else ()
    photos = tuple(item for item in found if isinstance(item, Source) and suffix_of(item.path) in PHOTO_SUFFIXES)
    if keep and not photos:
        raise SetupError(f"--keep needs a folder of consent photos, and {keep} holds none.")
    with _LOADING:
        loaded = _loaded(
            options.method, options.aligned, options.device, generator, options.check, bool(keep), modified
        )
        return _keeping(loaded, keep.resolve(), photos) if keep else loaded
