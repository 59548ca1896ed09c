"""Missed, covered and re-identified faces in each of UTKFace's groups, on the photos that training holds out."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import numpy as np

from anonymize.arrays import Array
from eval.audit.attacks import Scores
from eval.card.portraits import anonymized
from eval.judges.finders import Face
from eval.judges.recognisers import FaceNet
from train_gan.data.sources import utkface_photos

RACES = ("White", "Black", "Asian", "Indian", "Other")
AGES = {"0 to 9": 10, "10 to 19": 20, "20 to 39": 40, "40 to 59": 60, "60 and over": 200}


def _groups(path: Path) -> set[str]:
    age, sex, race = map(int, path.name.split("_")[:3])
    return {next(name for name, end in AGES.items() if age < end), ("Male", "Female")[sex], RACES[race], "All"}


def fairness(root: Path, facenet: FaceNet, weights: Path | None, count: int) -> Iterator[str]:
    """The lines of a table. FaceNet takes babies for one another, so each group gets its own 0.1% threshold too."""
    paths = list(utkface_photos(root))[::5]
    paths = [paths[number] for number in np.random.default_rng(0).permutation(len(paths))[:count]]
    faces, rows = [], list[Array]()
    for part in batched(anonymized(paths, weights), 16, strict=False):
        faces += [result.face for result in part]
        boxes = [Face(len(r.before) * np.array([0.05, 0.13, 0.95, 1.03]), True, False) for r in part]
        rows.append(facenet.embed([(p, box) for r, box in zip(part, boxes, strict=True) for p in (r.before, r.after)]))
    before, after = np.concatenate(rows).reshape(len(paths), 2, -1).swapaxes(0, 1)
    missed, covered = np.array([(face is None, face is not None and not face.replaced) for face in faces]).T

    def matched(members: Array) -> Array:
        scores = Scores.of(facenet.scores, after[members], before[members], np.arange(members.sum()))
        return scores.own > scores.threshold(facenet)

    overall = matched(np.ones(len(paths), bool))
    yield "| Group | Photos | Missed | Covered | Re-identified | ... among its own group |\n|---|---|---|---|---|---|"
    for group in ("All", *AGES, "Male", "Female", *RACES):
        if (members := np.array([group in _groups(path) for path in paths])).any():
            rates = (
                100 * hits.mean() for hits in (missed[members], covered[members], overall[members], matched(members))
            )
            yield f"| {group} | {members.sum():,} | {' | '.join(f'{rate:.1f}' for rate in rates)} |"
