"""From the judges' looks at the sample to the figures of each version."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from anonymize.arrays import Array
from eval.audit.attacks import attack
from eval.audit.examine import Finding, Look
from eval.audit.searches import searched
from eval.audit.versions import BLANKED, ORIGINAL
from eval.judges.panel import Panel
from eval.judges.realism import fid, kid
from eval.rates import correlation, jackknifed, mean, rate

FOLDERS_ARE_PEOPLE = 25  # percent of the originals in one folder must match each other


def _people(sample: Sequence[Finding], panel: Panel) -> Array | None:
    """A number for each top folder, if those hold one person each and are not, say, `train` and `test`."""
    names = [finding.pair.person or f"/{finding.pair.output}" for finding in sample]
    people = np.unique(names, return_inverse=True)[1]
    if not panel.recognisers or people.max() == 0:
        return None
    originals = np.stack([finding.looks[ORIGINAL].embeddings[panel.recognisers[0].name] for finding in sample])
    fellows = attack(panel.recognisers[0], originals, originals, people)["other_photo"]
    return people if fellows and fellows["value"] >= FOLDERS_ARE_PEOPLE else None


def _span(points: Array, a: int, b: int) -> Array:
    return np.linalg.norm(points[:, a] - points[:, b], axis=1)


def _usefulness(before: Sequence[Look], after: Sequence[Look]) -> dict[str, Any]:
    pairs = list(zip(before, after, strict=True))
    figures = {
        "dlib_detection": rate(sum(a.by_hog and b.by_hog for a, b in pairs), sum(a.by_hog for a in before)),
        "mtcnn_detection": rate(sum(a.by_mtcnn and b.by_mtcnn for a, b in pairs), sum(a.by_mtcnn for a in before)),
        "background": mean(100 * np.array([look.background for look in after])),
    }
    outlined = [(a.points, b.points) for a, b in pairs if a.points is not None and b.points is not None]
    old, new = (np.array([pair[side] for pair in outlined]).reshape(-1, 68, 2) for side in (0, 1))
    return figures | {
        "yaw": correlation(*((_span(p, 30, 2) - _span(p, 30, 14)) / _span(p, 2, 14) for p in (old, new))),
        "mouth": correlation(*(_span(p, 62, 66) / _span(p, 36, 45) for p in (old, new))),
        "landmarks": mean(100 * np.linalg.norm(old - new, axis=2).mean(1) / _span(old, 36, 45)),
    }


def _realism(before: Sequence[Look], after: Sequence[Look]) -> dict[str, Any]:
    """FID grows as a sample shrinks, so a version that Inception saw only in part has KID alone."""
    rows = [row for row, look in enumerate(after) if look.inception is not None]
    real, fake = (np.array([looks[row].inception for row in rows]) for looks in (before, after))
    return {"fid": jackknifed(fid, real, fake) if len(rows) == len(after) else None, "kid": jackknifed(kid, real, fake)}


def figures_of(sample: Sequence[Finding], panel: Panel) -> tuple[dict[str, dict[str, Any]], Array | None]:
    """The figures of each version, and who is in each file if that is known."""
    if not sample:
        return {}, None
    people, versions = _people(sample, panel), {}
    owners = np.arange(len(sample)) if people is None else people
    for name in dict.fromkeys(name for finding in sample for name in finding.looks):
        rows = [number for number, finding in enumerate(sample) if name in finding.looks]
        before, after = ([sample[number].looks[version] for number in rows] for version in (ORIGINAL, name))
        figures: dict[str, Any] = {"faces": len(rows), "attacks": {}}
        for recogniser in panel.recognisers:
            originals, probes = (np.stack([look.embeddings[recogniser.name] for look in x]) for x in (before, after))
            figures["attacks"][recogniser.name] = attack(recogniser, probes, originals, owners[rows])
        figures["retrieval"] = searched(after, before, owners[rows])
        if name not in (ORIGINAL, BLANKED):
            figures |= _usefulness(before, after)
            figures |= _realism(before, after) if panel.inception else {}
        versions[name] = figures
    return versions, people
