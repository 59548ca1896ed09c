"""Figures with their 95% intervals, as `{"value", "low", "high", "of"}`, or None where nothing was counted."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from anonymize.arrays import Array

Z = 1.96

type Figure = dict[str, Any] | None


def _figure(value: float, low: float, high: float, count: int) -> Figure:
    rounded = {name: round(float(x), 5) for name, x in (("value", value), ("low", low), ("high", high))}
    return rounded | {"of": int(count)}


def rate(hits: float, count: int) -> Figure:
    """In percent, with Wilson's interval."""
    if not count:
        return None
    middle, reach = hits + Z**2 / 2, Z * math.sqrt(hits * (count - hits) / count + Z**2 / 4)
    low, high = (100 * (middle + sign * reach) / (count + Z**2) for sign in (-1, 1))
    return _figure(100 * hits / count, low, high, count)


def mean(values: Array) -> Figure:
    """Of those that are numbers."""
    if not len(values := values[np.isfinite(values)]):
        return None
    reach = Z * values.std() / math.sqrt(len(values))
    return _figure(values.mean(), values.mean() - reach, values.mean() + reach, len(values))


def correlation(a: Array, b: Array) -> Figure:
    """With Fisher's interval."""
    if len(a) < 4 or not (a.std() and b.std()):
        return None
    z, reach = math.atanh(np.corrcoef(a, b)[0, 1] * (1 - 1e-9)), Z / math.sqrt(len(a) - 3)
    return _figure(math.tanh(z), math.tanh(z - reach), math.tanh(z + reach), len(a))


def area_under_curve(positives: Array, negatives: Array) -> float:
    """In percent: how often a positive scores above a negative. A tie counts half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(50 * below.mean() / len(ordered))


def jackknifed(statistic: Callable[[Array, Array], float], a: Array, b: Array) -> Figure:
    """Of paired rows. The interval comes from leaving out each fifth in turn, with Student's t for five."""
    if len(a) < 10:
        return None
    fifth = np.arange(len(a)) * 5 // len(a)
    value, parts = statistic(a, b), [statistic(a[fifth != n], b[fifth != n]) for n in range(5)]
    reach = 2.776 * 2 * float(np.std(parts))
    return _figure(value, value - reach, value + reach, len(a))
