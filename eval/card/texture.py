"""Whether a colour-texture classifier that learns from anonymized faces still tells real live faces from spoofs."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.faces.warp import region_around
from anonymize.layouts.dataset import DataSet
from anonymize.layouts.facts import LIVE
from eval.audit.attacks import Scores
from eval.audit.clips import first_frame
from eval.audit.pairing import Tree
from eval.card.motion import MATCH
from eval.judges.finders import Face, Finders
from eval.judges.recognisers import FaceNet
from eval.rates import area_under_curve

FOLDS, RIDGE, SIDE = 4, 0.1, 128
_AROUND = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def _histograms(photo: Pixels, face: Face) -> Array:
    """Local binary patterns of Y, Cb and Cr inside the face."""
    region = region_around(face.centre + 0.4 * face.size * np.array([(-1, -1), (1, 1)]), 0, photo.shape)
    planes = cv2.cvtColor(cv2.resize(photo[region], (SIDE, SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)
    height, width = len(middle := planes[1:-1, 1:-1]), middle.shape[1]
    codes = np.sum([(planes[y : y + height, x : x + width] >= middle) << n for n, (y, x) in enumerate(_AROUND)], 0)
    return np.sqrt(
        np.concatenate([np.bincount(codes[..., n].ravel(), minlength=256) for n in range(3)]) / height / width
    )


def _held_out_scores(taught: Array, real: Array, live: Array, folds: Array) -> Array:
    """Ridge regression. Each fold of subjects is scored by what the others taught."""
    scores = np.zeros(len(real))
    for fold in range(FOLDS):
        x, y = taught[folds != fold], live[folds != fold]
        centred = x - x.mean(0)
        weights = np.linalg.solve(centred.T @ centred + RIDGE * np.eye(x.shape[1]), centred.T @ (y - y.mean()))
        scores[folds == fold] = (real[folds == fold] - x.mean(0)) @ weights + y.mean()
    return scores


def texture(raw: Path, outputs: Mapping[str, Path], finders: Finders, facenet: FaceNet) -> Iterator[str]:
    """The lines of a table, over the photos of `raw` that every output has and in which HOG finds a face."""
    data, trees = DataSet(raw), {name: Tree(DataSet(path)) for name, path in outputs.items()}
    facts, patterns, embeddings = [], [], []
    for path in data.media():
        files = [tree.root / name for tree in trees.values() if (name := tree.namesake(path))]
        if len(files) == len(trees) and (face := finders.largest(original := first_frame(data.root / path))):
            photos = [original, *map(first_frame, files)]
            facts.append(data.facts(path))
            patterns.append([_histograms(photo, face) for photo in photos])
            embeddings.append(facenet.embed([(photo, face) for photo in photos]))
    live, people = (
        np.array([f.label == LIVE for f in facts]),
        np.unique([f.subject for f in facts], return_inverse=True)[1],
    )
    features, rows = np.stack(patterns, 1), np.stack(embeddings, 1)
    yield f"| Trained on, {len(facts):,} photos | AUC | Match their original | Cosine in a subject | Between two |"
    yield "|---|---|---|---|---|"
    folds = people % FOLDS == np.arange(FOLDS)[:, None]
    for name, taught, probes in zip(["originals", *trees], features, rows, strict=True):
        scores = _held_out_scores(taught, features[0], live, people % FOLDS)
        own, among, same = (
            Scores.of(facenet.scores, probes, rows[0], people),
            probes @ probes.T,
            people[:, None] == people,
        )
        matched, fellows = own.own > MATCH, among[same & ~np.eye(len(same), dtype=bool)]
        auc = np.mean([area_under_curve(scores[fold & live], scores[fold & ~live]) for fold in folds])
        yield f"| {name} | {auc:.1f} | {100 * matched.mean():.1f}% | {fellows.mean():.2f} | {among[~same].mean():.2f} |"
