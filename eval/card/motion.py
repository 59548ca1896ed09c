"""What an anonymized clip gives away and keeps, on the largest face that HOG finds in each frame of its original."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.faces.align import CHIP, to_chip
from anonymize.faces.warp import region_around, warp
from anonymize.layouts.dataset import DataSet
from anonymize.media.videos import open_video
from eval.audit.versions import UNCHANGED, sameness
from eval.judges.finders import Face, Finders
from eval.judges.recognisers import FaceNet

MATCH = 0.6
_AVERAGE_FACE = Face(np.array([22.0, 34, 106, 118]), True, False)


def _opening(points: Points) -> float:
    return float(np.linalg.norm(points[62] - points[66]) / np.linalg.norm(points[36] - points[45]))


def _change(now: Pixels, before: Pixels, face: Face) -> float:
    region = region_around(face.centre + 0.35 * face.size * np.array([(-1, -1), (1, 1)]), 0, now.shape)
    return float(cv2.absdiff(now[region], before[region]).mean())


def _row(raw: Path, out: Path, finders: Finders, facenet: FaceNet, every: int) -> str:
    mouths, changes, cosines, unchanged, chips = [], [], [], 0, np.zeros((2, CHIP, CHIP, 3))
    previous: list[Array] = []
    with open_video(raw) as original, open_video(out) as output:
        for number, stills in enumerate(zip(original.stills(), output.stills(), strict=True)):
            if abs(stills[0].seconds - stills[1].seconds) > 1e-3:
                return f"| {raw.name} | frame {number} has another time |"
            pair = [still.pixels() for still in stills]
            if (face := finders.largest(pair[0])) and face.points is not None:
                unchanged += sameness(pair[0], pair[1], face) >= UNCHANGED
                chips += [warp(frame, to_chip(face.points), (CHIP, CHIP)) for frame in pair]
                changes.append([_change(*frames, face) for frames in zip(pair, previous or pair, strict=True)])
                if len(changes) % every == 0:
                    cosines.append(np.prod(facenet.embed([(frame, face) for frame in pair]), 0).sum())
                if (again := finders.again(pair[1], face)) and again.points is not None:
                    mouths.append((_opening(face.points), _opening(again.points)))
            previous = pair
    if len(mouths) < 2 or not cosines:
        return f"| {raw.name} | {number + 1} | {len(changes)} | {unchanged} | too few faces | | | |"
    average = np.prod(facenet.embed([((c / len(changes)).astype(np.uint8), _AVERAGE_FACE) for c in chips]), 0).sum()
    before, after = np.mean(changes, 0)
    return (
        f"| {raw.name} | {number + 1} | {len(changes)} | {unchanged} | {100 * np.mean(np.array(cosines) > MATCH):.1f}% "
        f"| {average:.2f} | {np.corrcoef(np.transpose(mouths))[0, 1]:.2f} | {after / before:.2f} |"
    )


def motion(raw: Path, out: Path, finders: Finders, facenet: FaceNet, every: int) -> Iterator[str]:
    """The lines of a table. FaceNet sees one face in `every`."""
    yield "| Clip | Frames | With a face | Unchanged | Matched | Average's cosine | Mouth | Flicker |"
    yield "|---|---|---|---|---|---|---|---|"
    for path in (data := DataSet(raw)).media():
        yield _row(data.root / path, out / path, finders, facenet, every)
