"""Cut each sample's face out of its frames, once, into files that training reads at random."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from anonymize.arrays import Array, Pixels
from anonymize.devices.base import worker_count
from anonymize.errors import SetupError, one_line
from anonymize.faces.face import Face
from anonymize.faces.finds import SURE, Find
from anonymize.faces.warp import region_around
from anonymize.layouts.dataset import DataSet
from anonymize.layouts.facts import LIVE
from anonymize.media.find import VIDEO_SUFFIXES, suffix_of
from anonymize.media.photos import read_photo
from anonymize.media.videos import open_video
from anonymize.options import Method
from anonymize.pipeline import Frame, Pipeline
from anonymize.replace.cover import cover
from anonymize.usage import printable
from anonymize.video.clips import Clip
from eval.fas.options import View
from eval.fas.samples import Sample
from eval.fas.targets import MAP, depth_of, reflection_of, supplied

RAW, ANONYMIZED = "raw", "anonymized"
OBSCURED = {"blurred": Method.BLUR, "blanked": Method.COVER}
REACH = {View.FACE: 0.45, View.WIDE: 1.0}  # from the face's centre to the crop's edge, in face sizes
MIDDLE_SECONDS = 10  # A video's frames come from so much of its middle.

type Kind = tuple[str, View]  # a version of the data, and a view of it


def row_type(size: int) -> np.dtype[np.void]:
    return np.dtype([("pixels", np.uint8, (size, size, 3)), ("maps", np.uint8, (2, MAP, MAP))])


@dataclass(frozen=True)
class Crops:
    rows: Array  # one for each frame, on disk
    spans: dict[Sample, range]  # of those that could be read

    def of(self, split: str) -> list[Sample]:
        return [sample for sample in self.spans if sample.split == split]


def _pixels_of(path: Path, numbers: Sequence[int]) -> Iterator[Pixels]:
    if suffix_of(path.name) not in VIDEO_SUFFIXES:
        yield read_photo(path).pictures[0].pixels
        return
    with open_video(path) as video:
        yield from (still.pixels() for number, still in enumerate(video.stills()) if number in numbers)


@dataclass(frozen=True)
class Cutter:
    data: DataSet
    pipeline: Pipeline
    size: int
    frames: int  # at most, of a video
    kinds: Sequence[Kind]
    targets: Path | None = None
    anonymized: Callable[[str], Path | None] = lambda _: None

    def _faces(self, path: str) -> tuple[list[int], Iterator[Face]]:
        """The numbers of a file's chosen frames, and the subject in each. With no face, that is the whole photo."""
        file, hints = self.data.root / path, self.data.hints(path)
        if suffix_of(path) not in VIDEO_SUFFIXES:
            (photo,) = _pixels_of(file, [0])
            face = self.pipeline.subject_among(self.pipeline.look([Frame(photo, path, hints)])[0])
            return [0], iter([face or Face(photo, Find(np.r_[0, 0, photo.shape[1::-1]] * 1.0, np.zeros((5, 2)), SURE))])
        if not (tracks := [track for track in Clip(file, self.pipeline, hints).track() if track.sure]):
            raise ValueError("no face was found")
        track = max(tracks, key=lambda track: (track.marked > 0, track.weight))
        with open_video(file) as video:
            seen, half = list(track.seen), round(MIDDLE_SECONDS * video.rate / 2)
        middle = seen[max(len(seen) // 2 - half, 0) : len(seen) // 2 + half + 1]
        numbers = sorted({middle[n * len(middle) // self.frames] for n in range(self.frames)})
        return numbers, map(track.face, numbers, _pixels_of(file, numbers), strict=True)

    def _row(self, photo: Pixels, face: Face, view: View, sample: Sample, path: str) -> bytes:
        region = region_around(face.find.centre[None], REACH[view] * face.find.size, photo.shape)
        row, live = np.zeros((), row_type(self.size)), sample.label == LIVE
        row["pixels"] = cv2.resize(photo[region], (self.size, self.size), interpolation=cv2.INTER_AREA)
        target = supplied(self.targets, "depth" if live else "reflection", path, region, photo.shape)
        if target is None:
            nose = face.find.centre if face.points is None else face.points[30]
            target = depth_of(face.find, nose, region) if live else reflection_of(row["pixels"])
        row["maps"][int(not live)] = 255 * target
        return row.tobytes()

    def _cut(self, sample: Sample) -> dict[Kind, list[bytes]]:
        """Every version is cut where the original's face is."""
        rows: dict[Kind, list[bytes]] = {kind: [] for kind in self.kinds}
        for path in sample.paths:
            try:
                (numbers, faces), twin = self._faces(path), self.anonymized(path)
                others = _pixels_of(twin, numbers) if twin else iter(())
                for face in faces:
                    versions = {RAW: face.photo, ANONYMIZED: next(others, None)}
                    for version in OBSCURED.keys() & {version for version, _ in self.kinds}:
                        patch = cover(face.photo, replace(face.find, score=1), OBSCURED[version])
                        versions[version] = painted = face.photo.copy()
                        cv2.copyTo(patch.pixels, patch.core, painted[patch.region])
                    for version, view in self.kinds:
                        if (photo := versions[version]) is not None:
                            fitted = cv2.resize(photo, face.photo.shape[1::-1])
                            rows[version, view].append(self._row(fitted, face, view, sample, path))
            except SetupError:
                raise
            except Exception as error:  # noqa: BLE001  Decoders raise all kinds on damaged files.
                tqdm.write(printable(f"left out: {path}: {one_line(error)}"), sys.stderr)
        return rows

    def _stamp(self, samples: Sequence[Sample]) -> str:
        digest = hashlib.sha256(repr((self.size, self.frames, self.kinds, self.pipeline.checksum)).encode())
        for sample in samples:
            sources = [(self.data.sources[path], self.data.facts(path)) for path in sample.paths]
            digest.update(repr((sources, sample.label)).encode())
        for file in sorted(self.targets.rglob("*.png")) if self.targets else ():
            digest.update(repr((file, file.stat().st_mtime_ns)).encode())
        return digest.hexdigest()

    def crops(self, samples: Sequence[Sample], folder: Path, *, progress: bool = False) -> dict[Kind, Crops]:
        """`folder` will hold original faces. What an earlier call left there is used, if nothing has changed."""
        folder.mkdir(0o700, parents=True, exist_ok=True)
        files, index = {kind: folder / "-".join(kind) for kind in self.kinds}, folder / f"{self._stamp(samples)}.json"
        if not index.exists():
            for stale in folder.glob("*.json"):
                stale.unlink()
            with ExitStack() as stack, ThreadPoolExecutor(worker_count()) as pool:
                opened, counts = {kind: stack.enter_context(file.open("wb")) for kind, file in files.items()}, []
                cut = pool.map(self._cut, samples, buffersize=4 * worker_count())
                for rows in tqdm(cut, "Cutting faces", len(samples), disable=not progress, mininterval=5):
                    counts.append([len(rows[kind]) for kind in self.kinds])
                    for kind, file in opened.items():
                        file.writelines(rows[kind])
            index.with_suffix(".draft").write_text(json.dumps(counts))
            index.with_suffix(".draft").replace(index)
        crops = {}
        for kind, lengths in zip(self.kinds, np.array(json.loads(index.read_text())).T, strict=True):
            if not lengths.any():
                raise SetupError(f"No {kind[0]} file could be read.")
            spans = {s: range(end - n, end) for s, n, end in zip(samples, lengths, lengths.cumsum(), strict=True) if n}
            crops[kind] = Crops(np.memmap(files[kind], row_type(self.size), "r"), spans)
        return crops
