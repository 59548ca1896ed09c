"""`face-search eval`: verification on LFW's pairs, and retrieval among `PERSON/PHOTO` folders."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.media.find import PHOTO_SUFFIXES, Source, find_sources, suffix_of
from eval.rates import area_under_curve
from eval.retrieval.indexing import each_file
from eval.retrieval.reader import Reader

FOLDS, ROWS = 10, 512


def read_pairs(path: Path) -> list[tuple[str, str, bool]]:
    """LFW's `pairs.txt`, with or without its header => two paths without suffix, and if they show one person."""
    pairs = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        match line.replace(",", " ").split():
            case [a, i, j] if (i + j).isdecimal():
                b = a
            case [a, i, b, j] if (i + j).isdecimal():
                pass
            case words if not words or number == 1:
                continue
            case _:
                raise SetupError(f"Line {number} of {path} is neither NAME N M nor NAME N NAME M.")
        pairs.append((f"{a}/{a}_{int(i):04}", f"{b}/{b}_{int(j):04}", a == b))
    return pairs


def verification(scores: Array, same: Array) -> dict[str, Any]:
    """Each tenth of the pairs is decided at the threshold that suits the other nine best."""
    if same.all() or not same.any():
        raise SetupError("The pairs must include some of one person, and some of two.")
    thresholds = np.linspace(-1, 1, 2001)
    right, correct = (scores >= thresholds[:, None]) == same, 0
    for fold in np.array_split(np.arange(len(same)), FOLDS):
        best = np.flatnonzero((others := right.sum(1) - right[:, fold].sum(1)) == others.max())
        correct += right[best[len(best) // 2], fold].sum()
    cuts = np.quantile(scores[~same], 1 - (false := np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3])))
    return {
        "pairs": len(same),
        "accuracy": round(100 * float(correct) / len(same), 2),
        "auc": round(area_under_curve(scores[same], scores[~same]), 2),
        "roc": np.round(100 * np.column_stack([false, (scores[same] > cuts[:, None]).mean(1)]), 2).tolist(),
    }


def _ranked(probes: Array, gallery: Array, people: Array, depth: int) -> tuple[Array, Array]:
    """Each probe whose person has other photos asks for the best of all the gallery's rows but its own.

    Returns whether each of its first results shows that person, and how many others there are to find.
    """
    _, owners, photos = np.unique(people, return_inverse=True, return_counts=True)
    asking, hits = np.flatnonzero(photos[owners] > 1), []
    for rows in np.array_split(asking, len(asking) // ROWS + 1):
        scores = probes[rows] @ gallery.T
        scores[np.arange(len(rows)), rows] = -np.inf
        found = owners[np.argsort(-scores, 1)[:, : min(depth, max(len(gallery) - 1, 1))]] == owners[rows, None]
        hits.append(found & probes[rows].any(1, keepdims=True))
    return np.concatenate(hits), photos[owners[asking]] - 1


def first_hits(probes: Array, gallery: Array, people: Array) -> Array:
    return _ranked(probes, gallery, people, 1)[0][:, 0]


def retrieval(probes: Array, gallery: Array, people: Array, tops: Sequence[int]) -> dict[str, dict[str, float]]:
    """Average retrieval precision and recall, and their harmonic mean, for each number of results."""
    (hits, others), figures = _ranked(probes, gallery, people, max(tops)), {}
    for top in tops if len(hits) else ():
        arp, arr = 100 * float(hits[:, :top].mean()), 100 * float((hits[:, :top].sum(1) / others).mean())
        values = {"arp": arp, "arr": arr, "f_score": 2 * arp * arr / (arp + arr or 1)}
        figures[str(top)] = {name: round(value, 2) for name, value in values.items()}
    return figures


def _verified(pairs: Sequence[tuple[str, str, bool]], rows: Mapping[str, int], vectors: Array) -> dict[str, Any]:
    if not (present := [(rows[a], rows[b], same) for a, b, same in pairs if a in rows and b in rows]):
        raise SetupError("The folder holds none of the pairs. Their photos are named as in LFW: NAME/NAME_0001.jpg.")
    a, b, same = map(np.array, zip(*present, strict=True))
    return verification((vectors[a] * vectors[b]).sum(1), same) | {"pairs_absent": len(pairs) - len(present)}


def evaluate(
    reader: Reader, photos: Path, pairs: Path | None, tops: Sequence[int], *, progress: bool = False
) -> dict[str, Any]:
    """A photo with no face that can be found counts as one that matches nobody."""
    listed = read_pairs(pairs) if pairs else None
    sources = (item.path for item in find_sources(photos) if isinstance(item, Source))
    names = [path for path in sources if "/" in path and suffix_of(path) in PHOTO_SUFFIXES]
    read = each_file(reader.main_face, [photos / name for name in names], progress=progress)
    faces = {row: face[0].vector for row, (_, face) in enumerate(read) if not isinstance(face, Exception)}
    if not faces:
        raise SetupError(f"{photos} must hold photos of faces, as PERSON/PHOTO.jpg.")
    vectors = np.zeros((len(names), len(next(iter(faces.values())))), np.float32)
    vectors[list(faces)] = list(faces.values())
    result: dict[str, Any] = {"model": reader.model.name, "photos": len(names), "no_face": len(names) - len(faces)}
    if listed is not None:
        result |= _verified(listed, {name.rpartition(".")[0]: row for row, name in enumerate(names)}, vectors)
    return result | {"top": retrieval(vectors, vectors, np.array([name.split("/")[0] for name in names]), tops)}
