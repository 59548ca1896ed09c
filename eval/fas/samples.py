"""From a data set to labelled photos and clips, in splits that share no subject."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched

from anonymize.errors import SetupError
from anonymize.layouts.dataset import DataSet
from anonymize.layouts.facts import LIVE
from anonymize.layouts.published import CelebaSpoof, Oulu
from anonymize.layouts.table import meaning
from anonymize.media.find import VIDEO_SUFFIXES, suffix_of

SPLITS = ("train", "dev", "test")
SHARES = {"test": 0.25, "dev": 0.2}  # of the training subjects that are left, where that split is missing
CLIP_FRAMES = 60  # at most, of a video or a folder of frames
SPOOF_TYPES = "live photo poster a4 face_mask upper_body_mask region_mask pc pad phone 3d_mask".split()
ILLUMINATIONS = ("", "normal", "strong", "back", "dark")


@dataclass(frozen=True, slots=True)
class Sample:
    paths: tuple[str, ...]  # a photo, a video, or the photos that are a clip's frames
    subject: str = ""
    label: str = ""
    split: str = ""
    illumination: str = ""
    attributes: bytes = b""


def _files(data: DataSet) -> Iterator[Sample]:
    numbers: dict[str, list[int]] = {}
    if isinstance(layout := data.layout, CelebaSpoof):
        for path in (path for path in layout.lists if path.lower().endswith(".json")):
            numbers |= {name.partition("/")[2]: row for name, row in layout.table(path).items() if len(row) == 44}
    lights = {path: meaning(row["illumination"]) for path, row in data.table.rows} if data.table else {}
    for path in data.media():
        facts = data.facts(path)
        sample = Sample((path,), facts.subject, facts.label, facts.split, lights.get(path, ""))
        if row := numbers.get("/".join(path.split("/")[-4:])):
            label = SPOOF_TYPES[row[40]] if row[40] and facts.label == "spoof" else facts.label
            sample = replace(
                sample, label=label, illumination=ILLUMINATIONS[row[41]], attributes=bytes(v > 0 for v in row[:40])
            )
        yield sample


def _natural(sample: Sample) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", sample.paths[0])]


def _as_clips(files: Iterable[Sample]) -> Iterator[Sample]:
    """The photos of one folder, subject and label are the frames of clips, in the order of their numbers."""
    folders = defaultdict(list)
    for file in files:
        place = file.paths[0] if suffix_of(file.paths[0]) in VIDEO_SUFFIXES else file.paths[0].rpartition("/")[0]
        folders[place, file.subject, file.label, file.split].append(file)
    for frames in folders.values():
        length = -(-len(frames) // -(-len(frames) // CLIP_FRAMES))
        for part in batched(sorted(frames, key=_natural), length, strict=False):
            yield replace(part[0], paths=tuple(frame.paths[0] for frame in part))


def _in_protocol(data: DataSet, samples: Sequence[Sample], protocol: str) -> list[Sample]:
    """`protocol` is its number, and for 3 and 4 the fold too, as in 3.1."""
    if not isinstance(layout := data.layout, Oulu):
        raise SetupError("--protocol is for OULU-NPU's layout.")
    number, _, fold = protocol.partition(".")
    splits: dict[str, str] = {}
    for split in SPLITS:
        name = f"protocol_{number}/{split}{f'_{fold}' * bool(fold)}.txt"
        if not (lists := [path for path in layout.lists if path.lower().endswith(name)]):
            raise SetupError(f"There is no list {name} for --protocol {protocol}. Write 1, 2, or a fold such as 3.1.")
        splits |= {match["clip"]: split for match, _ in layout.mentions(lists[0])}
    clips = ((sample, layout.file.search(sample.paths[0])) for sample in samples)
    return [replace(sample, split=splits[m["clip"]]) for sample, m in clips if m and m["clip"] in splits]


def samples_in(data: DataSet, *, clips: bool, protocol: str | None = None, limit: int | None = None) -> list[Sample]:
    samples = list(_as_clips(_files(data)) if clips else _files(data))
    samples = _in_protocol(data, samples, protocol) if protocol else samples
    if limit and limit < len(samples):
        return [samples[number] for number in sorted(random.Random(0).sample(range(len(samples)), limit))]
    return samples


def _has_both(samples: Iterable[Sample]) -> bool:
    return len({sample.label == LIVE for sample in samples}) == 2


def divided(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """The labelled samples, each with a split. A missing split is drawn from the training subjects."""
    labelled = [sample for sample in samples if sample.label]
    if not _has_both(labelled):
        raise SetupError(
            f"The data needs files labelled {LIVE}, and attacks. Give a known layout, or --labels FILE.csv."
        )
    given: dict[str, str] = {}
    for sample in labelled:
        if sample.split not in ("", *SPLITS):
            raise SetupError(f"{sample.paths[0]} is in the split {sample.split!r}. Use train, dev or test.")
        if sample.subject and sample.split and given.setdefault(sample.subject, sample.split) != sample.split:
            raise SetupError(
                f"Subject {sample.subject} is in both {given[sample.subject]} and {sample.split}. Choose one."
            )
    known = [replace(sample, split=sample.split or given.get(sample.subject, "train")) for sample in labelled]
    missing = [split for split in SHARES if not any(sample.split == split for sample in known)]
    if missing and (nameless := [sample for sample in known if not sample.subject]):
        raise SetupError(
            f"{nameless[0].paths[0]} has no subject, so the data cannot be divided. Give subjects or splits."
        )
    pool, chance = sorted({sample.subject for sample in known if sample.split == "train"}), random.Random(seed)
    for _ in range(100 if missing else 1):
        left, moved = chance.sample(pool, len(pool)), dict[str, str]()
        for split in missing:
            count = max(round(SHARES[split] * len(left)), 1)
            moved, left = moved | dict.fromkeys(left[:count], split), left[count:]
        result = [replace(sample, split=moved.get(sample.subject, sample.split)) for sample in known]
        if all(_has_both(sample for sample in result if sample.split == split) for split in SPLITS):
            return result
    raise SetupError(
        "Each of train, dev and test needs live faces and attacks, from subjects of its own. Use more data."
    )
