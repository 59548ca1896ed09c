"""Lay data out for the line charts of `charts.html`, whose plot is 100 units each way with y downward."""

import math
from collections.abc import Iterable, Sequence


def _points(pairs: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{100 * x:.2f},{100 * (1 - y):.2f}" for x, y in pairs)


def histogram(counts: Sequence[int], low: float) -> str:
    """Counts in even bins from -1 to 1, drawn from `low` to 1 and scaled to their tallest."""
    edges = [(2 * number / len(counts) - 1 - low) / (1 - low) for number in range(len(counts) + 1)]
    heights = [0.95 * count / max(*counts, 1) for count in counts]
    return _points((x, y) for n, y in enumerate(heights) for x in edges[n : n + 2] if x >= 0)


def roc(curve: Iterable[Sequence[float]]) -> str:
    """False accepts run from 0.01% to 100% on a log scale."""
    return _points((max(1 + math.log10(false) / 4, 0), true) for false, true in curve)
