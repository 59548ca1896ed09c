"""Match rates at 0.1% false accepts. Scores stream into histograms, so no N by N matrix is held."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from anonymize.arrays import Array
from eval.judges.recognisers import Recogniser
from eval.rates import rate

FALSE_ACCEPTS = 0.001
ENOUGH_STRANGERS = 2000  # pairs, to set a threshold on
BINS, ROWS = 4000, 256  # from -1 to 1
EDGES = np.linspace(-1, 1, BINS + 1)


def _counts(scores: Array) -> Array:
    return np.bincount(((scores + 1) * BINS / 2).astype(int).clip(0, BINS - 1), minlength=BINS)


def _above(counts: Array) -> Array:
    """The share of scores from each edge up."""
    return np.r_[counts[::-1].cumsum()[::-1], 0] / max(counts.sum(), 1)


@dataclass(frozen=True)
class Scores:
    """Of each probe against a gallery that holds one entry for each probe."""

    own: Array  # against its own entry
    fellows: Array  # counts, against the same person's other entries
    strangers: Array  # counts
    nearest_is_fellow: Array  # for each probe that has fellows

    @staticmethod
    def of(compare: Callable[[Array, Array], Array], probes: Array, gallery: Array, people: Array) -> Scores:
        own, nearest, fellows, strangers = [], [], np.zeros(BINS, int), np.zeros(BINS, int)
        for start in range(0, len(probes), ROWS):
            rows = np.arange(start, min(start + ROWS, len(probes)))
            scores, same = compare(probes[rows], gallery), people[rows, None] == people
            strangers += _counts(scores[~same])
            own.append(scores[rows - start, rows])
            scores[rows - start, rows], same[rows - start, rows] = -np.inf, False
            fellows += _counts(scores[same])
            nearest.append(same[rows - start, scores.argmax(1)][same.any(1)])
        return Scores(np.concatenate(own), fellows, strangers, np.concatenate(nearest))

    def _from_strangers(self, recogniser: Recogniser) -> float:
        if self.strangers.sum() < ENOUGH_STRANGERS:
            return recogniser.usual
        return float(EDGES[np.argmax(_above(self.strangers) <= FALSE_ACCEPTS)])

    def threshold(self, recogniser: Recogniser) -> float:
        """Never above the strict one: in a folder of one person, the "strangers" are that person too."""
        return min(self._from_strangers(recogniser), recogniser.strict(1))

    def fellows_matched(self, recogniser: Recogniser) -> dict[str, Any] | None:
        """Pairs share photos, so the interval counts probes and not pairs."""
        share = _above(self.fellows)[np.searchsorted(EDGES, self._from_strangers(recogniser) - 1e-9)]
        return rate(share * len(self.nearest_is_fellow), len(self.nearest_is_fellow))

    def curve(self) -> list[list[float]]:
        """False accepts and true accepts of fellows, or of own entries if there are none."""
        false, true = _above(self.strangers), _above(self.fellows if self.fellows.any() else _counts(self.own))
        edges = [int(np.argmax(false <= wanted)) for wanted in np.geomspace(1e-4, 1, 33)]
        return [[round(float(x[edge]), 6) for x in (false, true)] for edge in edges if false[edge]]

    def auc(self) -> float | None:
        if not (self.fellows.any() and self.strangers.any()):
            return None
        return round(-100 * float(np.trapezoid(_above(self.fellows), _above(self.strangers))), 2)


def attack(recogniser: Recogniser, probes: Array, originals: Array, people: Array) -> dict[str, Any]:
    """Row n of `probes` was made from row n of `originals`."""
    scores, linked = (Scores.of(recogniser.scores, probes, gallery, people) for gallery in (originals, probes))
    matched = scores.own > (threshold := scores.threshold(recogniser))
    return {
        "threshold": round(threshold, 4),
        "same_photo": rate(int(matched.sum()), len(matched)),
        "other_photo": scores.fellows_matched(recogniser),
        "rank1": rate(scores.nearest_is_fellow.sum(), len(scores.nearest_is_fellow)),
        "linked": linked.fellows_matched(recogniser),
        "people": rate(len(np.unique(people[matched])), len(np.unique(people))) if scores.fellows.any() else None,
        "auc": scores.auc(),
        "roc": scores.curve(),
        "histograms": {
            name: counts.reshape(80, -1).sum(1).tolist()
            for name, counts in (("own", _counts(scores.own)), ("strangers", scores.strangers))
        },
    }
