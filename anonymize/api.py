"""The public API: one call for a folder, and one for an image in memory."""

import hashlib
import os
import secrets
import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from anonymize import crews
from anonymize.arrays import Pixels
from anonymize.errors import NoFaceError, SetupError
from anonymize.job import Job, rehearse
from anonymize.key import Key, default_key_path, load_key
from anonymize.layouts.dataset import DataSet
from anonymize.loading import pipeline_for
from anonymize.media.find import MEDIA_SUFFIXES, suffix_of
from anonymize.media.frames import Picture
from anonymize.options import NoFace, Options
from anonymize.outcomes import FaceResult, Outcome, Status, Summary
from anonymize.pipeline import Frame
from anonymize.places import check_places
from anonymize.plan import Plan, settings_of
from anonymize.record import Record, open_record
from anonymize.worker import Worker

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
    """Write each photo and clip under `raw` (a folder, or one file) to `out`, with its faces replaced.

    Raises SetupError if the run cannot start, or `out` is full. Trouble with one file is reported in the summary.
    """
    raw, out = Path(raw).absolute(), Path(out).resolve()
    key_file = (options.key or default_key_path()).resolve()
    mapping = options.mapping or (out.with_name(f"{out.name}.mapping.json") if options.rename else None)
    options = replace(options, key=key_file, mapping=mapping and mapping.resolve())
    report = None if summary_file is None else Path(summary_file).resolve()
    check_places(raw, out, report, options)
    data = _data_set(raw, out, options)
    pipeline, summary = pipeline_for(options), Summary(layout=data.layout.name)
    key = Key(secrets.token_bytes(32)) if options.dry_run and not key_file.exists() else load_key(key_file)
    plan = Plan(data, key, options, settings_of(options, pipeline))
    if options.dry_run:
        _tally(rehearse(plan, Record(out, key), whole=raw.is_dir()), plan, summary, progress=False)
    else:
        with open_record(out, key, options.shard) as record:
            if options.mapping:
                plan.names.write_mapping(options.mapping, set(record.entries))
                summary.mapping = str(options.mapping)
            worker = Worker(data.root, record.drafts, pipeline, key, options)
            with crews.cluster(worker, options.cluster) if options.cluster else crews.threads(worker) as crew:
                job = Job(plan, record, worker, crew)
                _tally(job.run(whole=raw.is_dir()), plan, summary, progress=progress)
            summary.removed_entries = job.removed_entries
    if report:
        report.write_text(summary.to_json())
    return summary


def _data_set(raw: Path, out: Path, options: Options) -> DataSet:
    if options.columns and not options.labels:
        raise SetupError("--column names a column of --labels FILE, which was not given.")
    data = DataSet(raw, out, options.layout, options.labels, options.columns)
    if options.prune and not (raw.is_dir() and any(suffix_of(path) in MEDIA_SUFFIXES for path in data.sources)):
        raise SetupError(f"{raw} is not a folder that holds photos, so --prune would empty OUT. Is its disk mounted?")
    if not data.sources and all(outcome.status is Status.SKIPPED for outcome in data.others):
        raise SetupError(f"{raw} holds no photos.")
    for path in data.layout.lists:  # So that a damaged one stops the run at its start.
        data.layout.carry(path, lambda _: None, None)
    return data


def _tally(outcomes: Generator[Outcome], plan: Plan, summary: Summary, *, progress: bool) -> None:
    interval = 0.5 if progress and sys.stderr.isatty() else 30  # A log file keeps every redraw.
    with closing(outcomes), tqdm(total=len(plan.paths), unit="file", disable=not progress, mininterval=interval) as bar:
        for outcome in outcomes:
            facts = plan.data.facts(outcome.path)
            summary.add(outcome, facts.label, facts.subject)
            bar.update(outcome.path in plan.data.sources and bar.n < len(plan.paths))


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
