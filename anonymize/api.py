"""The public API: one call for a folder, and one for an image in memory."""

import hashlib
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from anonymize.arrays import Pixels
from anonymize.errors import NoFaceError, SetupError
from anonymize.job import Job
from anonymize.key import default_key_path, load_key
from anonymize.media.find import Source, find_sources
from anonymize.media.frames import Picture
from anonymize.options import NoFace, Options
from anonymize.outcomes import FaceResult, Status, Summary
from anonymize.pipeline import Frame, pipeline_for
from anonymize.places import inside
from anonymize.record import open_record

type PathLike = str | os.PathLike[str]

_DEFAULTS = Options()


@dataclass(frozen=True)
class ImageResult:
    image: Image.Image  # upright, with no metadata
    faces: tuple[FaceResult, ...]


def anonymize_folder(
    raw: PathLike,
    out: PathLike,
    options: Options = _DEFAULTS,
    *,
    summary_file: PathLike | None = None,
    progress: bool = False,
) -> Summary:
    """Write each photo under `raw` (a folder, or one photo) to the same place under `out`, with its faces replaced.

    Raises SetupError if the run cannot start. Trouble with one file is reported in the summary.
    """
    raw, out = Path(raw).absolute(), Path(out).resolve()
    key_file = options.key or default_key_path()
    report = None if summary_file is None else Path(summary_file).resolve()
    _check_places(raw, out, key_file.resolve(), report)
    found = list(find_sources(raw, out))
    if not any(isinstance(item, Source) or item.status is not Status.SKIPPED for item in found):
        raise SetupError(f"{raw} holds no photos.")
    pipeline, summary = pipeline_for(options), Summary()
    with open_record(out, load_key(key_file)) as record:
        job = Job(raw if raw.is_dir() else raw.parent, record, pipeline, options)
        with closing(job.run(found)) as outcomes:
            interval = 0.5 if progress and sys.stderr.isatty() else 30  # A log file keeps every redraw.
            for outcome in tqdm(outcomes, total=len(found), unit="file", disable=not progress, mininterval=interval):
                summary.add(outcome)
    if report:
        report.write_text(summary.to_json())
    return summary


def anonymize_image(
    image: Image.Image | Pixels, options: Options = _DEFAULTS, *, name: str | None = None
) -> ImageResult:
    """Replace the faces in a Pillow image, or in a uint8 array of grey, RGB or RGBA. The input is left as it is.

    The key and `name` decide the pseudonyms. Without a name, the key and the pixels do.
    Raises NoFaceError if no face is found, unless `options.no_face` is "copy".
    """
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)) or not image.size:
            raise ValueError(f"Expected a uint8 array shaped HW, HW3 or HW4, not {image.dtype} shaped {image.shape}.")
        picture = Picture(Image.fromarray(image))
    else:
        picture = Picture(image.copy())
    frame = Frame(picture.pixels, hashlib.sha256(picture.pixels.data).hexdigest() if name is None else name)
    (rendered,) = pipeline_for(options).render([frame], load_key(options.key or default_key_path()))
    if not rendered.has_face and options.no_face is NoFace.WITHHOLD:
        raise NoFaceError('No face was found. Pass Options(no_face="copy") to get the image all the same.')
    return ImageResult(picture.repainted(rendered.pixels, rendered.touched), rendered.faces)


def _check_places(raw: Path, out: Path, key: Path, report: Path | None) -> None:
    if not raw.exists():
        raise SetupError(f"{raw} does not exist.")
    if inside(out, raw) or inside(raw.resolve(), out):
        raise SetupError(f"OUT ({out}) overlaps RAW ({raw}). Choose a folder beside RAW.")
    if inside(key, out):
        raise SetupError(f"The key ({key}) must not travel with the output. Keep it outside OUT, with --key FILE.")
    if inside(key, raw) and not key.exists():
        raise SetupError(f"Nothing is written inside RAW, so the key ({key}) cannot be made. Use --key FILE.")
    if report and (inside(report, raw) or report == key):
        raise SetupError(
            f"The summary ({report}) must not be written inside RAW or over the key. Choose another place."
        )
    if report and (report.is_dir() or not (report.parent == out or os.access(report.parent, os.W_OK))):
        raise SetupError(f"The summary ({report}) cannot be written. Name a file in a folder that exists.")
