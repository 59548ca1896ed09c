"""Error rates as ISO/IEC 30107-3 defines them, in percent. A score at or over the threshold is taken for live."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.layouts.facts import LIVE
from anonymize.layouts.spreadsheet import read_sheet
from anonymize.layouts.table import meaning
from eval.rates import area_under_curve

FALSE_POSITIVES = (1, 0.5, 0.1)


def _split(labels: Sequence[str], scores: Sequence[float] | Array) -> tuple[Array, Array]:
    live, values = np.array(labels) == LIVE, np.asarray(scores, float)
    if live.all() or not live.any():
        found = ", ".join(sorted(set(labels))[:5]) or "none"
        raise SetupError(f"Error rates need the label {LIVE} and at least one attack. The labels are: {found}.")
    return np.sort(values[live]), np.sort(values[~live])


def _sweep(live: Array, attacks: Array) -> tuple[Array, Array, Array]:
    """Rising thresholds, between and around all scores, with the share of attacks accepted and of live rejected."""
    scores = np.unique(np.concatenate([live, attacks]))
    ends = np.append(scores, np.nextafter(scores[-1], np.inf))
    accepted, rejected = 1 - np.searchsorted(attacks, ends) / len(attacks), np.searchsorted(live, ends) / len(live)
    between = np.maximum((scores[1:] + scores[:-1]) / 2, np.nextafter(scores[:-1], np.inf))
    return np.concatenate([ends[:1], between, ends[-1:]]), accepted, rejected


def equal_error_threshold(labels: Sequence[str], scores: Sequence[float] | Array) -> float:
    thresholds, accepted, rejected = _sweep(*_split(labels, scores))
    return float(thresholds[np.abs(accepted - rejected).argmin()])


def roc(labels: Sequence[str], scores: Sequence[float] | Array) -> list[list[float]]:
    """The share of attacks accepted, from 0.01% up, with the share of live faces accepted."""
    _, accepted, rejected = _sweep(*_split(labels, scores))
    return [[float(x), float(1 - rejected[accepted <= x + 1e-12].min())] for x in np.geomspace(1e-4, 1, 65)]


def error_rates(
    labels: Sequence[str], scores: Sequence[float] | Array, threshold: float, recall: float = 99
) -> dict[str, Any]:
    """Each label is "live" or a type of attack. For recall and false positives, an attack is the positive."""
    (live, attacks), names, values = _split(labels, scores), np.array(labels), np.asarray(scores, float)
    _, accepted, rejected = _sweep(live, attacks)
    by_type = {name: 100 * float((values[names == name] >= threshold).mean()) for name in sorted(set(labels) - {LIVE})}
    apcer, bpcer = max(by_type.values()), 100 * float((live < threshold).mean())
    return {
        "threshold": threshold,
        "apcer": apcer,
        "apcer_by_type": by_type,
        "bpcer": bpcer,
        "acer": (apcer + bpcer) / 2,
        "hter": (100 * float((attacks >= threshold).mean()) + bpcer) / 2,
        "eer": 100 * float(np.interp(0, rejected - accepted, rejected)),
        "auc": area_under_curve(live, attacks),
        "recall_at_fpr": {
            f"{p:g}": 100 * float(1 - accepted[rejected <= p / 100 + 1e-12].min()) for p in FALSE_POSITIVES
        },
        "fpr_at_recall": {f"{recall:g}": 100 * float(rejected[1 - accepted >= recall / 100 - 1e-12].min())},
        "live": len(live),
        "attacks": len(attacks),
    }


def read_scores(path: Path) -> tuple[list[str], list[float]]:
    _, rows = read_sheet(path, ["label", "score"], {})
    if unlabelled := [row for row in rows if not row["label"]]:
        raise unlabelled[0].error("it has no label. Write live, or the type of attack.")
    return [meaning(row["label"]) for row in rows], [row.number("score") for row in rows]
