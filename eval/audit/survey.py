"""Take every file in OUT past the examiner."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath

import torch
from tqdm import tqdm

from anonymize.arrays import Array
from anonymize.devices.base import worker_count
from anonymize.errors import NotMediaError
from anonymize.media.find import MEDIA_SUFFIXES, THUMBNAILS
from eval.audit.clips import first_frame
from eval.audit.examine import Examiner, Finding
from eval.audit.pairing import Pair, glance, lookalikes, pairs_by_name

TEXT = frozenset(".txt .csv .tsv .json .jsonl .md .xml .yaml .yml .toml .html .log".split())
PER_PERSON = 30  # files in the sample, so that a few long recordings do not fill it


def _examined(examiner: Examiner, pair: Pair, sampled: bool) -> Finding | None:
    """None for a text file."""
    name = PurePosixPath(pair.output.lower())
    try:
        return examiner.examine(pair, sampled=sampled)
    except NotMediaError as error:
        plain = name.suffix in TEXT or name.name in (".ds_store", "license", "readme", ".gitignore", ".gitkeep")
        trouble = str(error) if name.suffix in MEDIA_SUFFIXES else "it is not a photo, a video or text"
        return None if plain else Finding(pair, trouble=trouble)
    except Exception as error:  # noqa: BLE001  Decoders raise all kinds on damaged files.
        return Finding(pair, trouble=f"it or its original cannot be read: {' '.join(str(error).split())}")


def _sampled(pairs: Sequence[Pair], room: int) -> Iterator[bool]:
    limit, run = max(PER_PERSON, room // len({pair.person or pair.output for pair in pairs})), 0
    for number, pair in enumerate(pairs):
        run = run + 1 if pair.person and number and pair.person == pairs[number - 1].person else 1
        yield (chosen := room > 0 and run <= limit)
        room -= chosen


def survey(examiner: Examiner, sample: int, *, progress: bool) -> Iterator[Finding]:
    """A finding for each file that is not text. Outputs that their names do not explain come last."""
    pairs, strays, threads = pairs_by_name(examiner.raw, examiner.out.paths), [], torch.get_num_threads()
    pool = ThreadPoolExecutor(worker_count(), initializer=torch.set_num_threads, initargs=(1,))

    def each(todo: Sequence[Pair], room: int, title: str) -> Iterable[Finding | None]:
        work = pool.map(lambda *job: _examined(examiner, *job), todo, _sampled(todo, room), buffersize=64)
        return tqdm(work, title, len(todo), unit="file", disable=not progress, mininterval=1)

    def glanced(path: str) -> tuple[str, Array] | None:
        try:
            return path, glance(first_frame(examiner.raw.root / path))
        except Exception:  # noqa: BLE001  What cannot be read is no output's original.
            return None

    for other in examiner.out.others:
        if other.reason == THUMBNAILS:
            yield Finding(
                Pair(other.path, None), ["XMP" if other.path.lower().endswith(".xmp") else "Windows' thumbnails"]
            )
    try:
        for finding in filter(None, each(pairs, sample, "Examining") if pairs else ()):
            if finding.stray is None:
                sample -= bool(finding.looks)
                yield finding
            else:
                strays.append(finding)
        if not strays:
            return
        originals = filter(None, pool.map(glanced, examiner.raw.paths, buffersize=64))
        sources = list(
            zip(strays, lookalikes([s.stray for s in strays if s.stray is not None], originals), strict=True)
        )
        yield from (stray for stray, source in sources if source is None)
        if renamed := [examiner.raw.pair(stray.pair.output, source) for stray, source in sources if source]:
            yield from filter(None, each(renamed, sample, "Examining renamed files"))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
