"""Our own search model as an attacker. It may have guided the anonymizer, so it has no say in the verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from anonymize.arrays import Array
from anonymize.devices.choice import device_name
from eval.audit.examine import SEARCH, Finding, Look
from eval.audit.versions import BLANKED, ORIGINAL, OUTPUT
from eval.rates import rate
from eval.retrieval.adaptive import adaptive_hits
from eval.retrieval.scoring import retrieval

TOPS = (1, 10)
FEWEST = 8  # people with two photos, to train on half of them


def searched(looks: Sequence[Look], originals: Sequence[Look], people: Array) -> dict[str, dict[str, float]]:
    """Each look searches the originals. Nothing if there were no landmarks, or nobody has two photos."""
    if not all(SEARCH in look.embeddings for look in looks):
        return {}
    probes, gallery = (np.stack([look.embeddings[SEARCH] for look in side]) for side in (looks, originals))
    return retrieval(probes, gallery, people, TOPS)


def adaptive(sample: Sequence[Finding], people: Array | None, device: str) -> dict[str, Any] | str:
    """Rank-1 rates before and after training against each version, or why there are none."""
    if people is None or (np.bincount(people) > 1).sum() < FEWEST:
        return f"--adaptive needs two photos each of {FEWEST} people, in PERSON/ folders or named by --labels."
    if any(finding.looks[ORIGINAL].chip is None for finding in sample):
        return "--adaptive needs dlib's 68-point predictor."
    chips = {name: np.array([finding.looks[name].chip for finding in sample]) for name in (ORIGINAL, OUTPUT, BLANKED)}
    figures = {}
    for name in (OUTPUT, BLANKED):
        hits = adaptive_hits(chips[ORIGINAL], chips[name], people, torch.device(device_name(device)))
        figures[name] = {when: rate(x.sum(), len(x)) for when, x in zip(("before", "rank1"), hits, strict=True)}
    return figures
