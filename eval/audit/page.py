"""Write `report.html`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from eval.audit.clips import first_frame
from eval.audit.examine import Examiner
from eval.audit.pairing import Pair, laid_over
from eval.audit.verdict import TITLES
from eval.audit.versions import OUTPUT
from eval.reports.render import embedded, render

LISTED = 200  # files in each list
HEIGHT = 180


def _side_by_side(examiner: Examiner, pair: Pair) -> str:
    original = first_frame(examiner.raw.root / f"{pair.original}")
    both = np.hstack([original, laid_over(first_frame(examiner.out.root / pair.output), original)])
    return embedded(
        cv2.resize(both, (max(HEIGHT * both.shape[1] // len(both), 1), HEIGHT), interpolation=cv2.INTER_AREA)
    )


def write_page(path: Path, report: dict[str, Any], examiner: Examiner, shown: Sequence[Pair]) -> None:
    """Only the files in `shown` get a picture. An output that leaks is an original face too."""
    listed = {row["path"] for name in ("leaks", "doubts") for row in report[name][:LISTED]}
    pictures = {p.output: _side_by_side(examiner, p) for p in shown if p.original and p.output in listed}
    versions = dict(sorted(report["versions"].items(), key=lambda item: item[0] != OUTPUT))
    titles = TITLES | {
        "landmarks": "Pose, expression and landmarks",
        "inception": "FID and KID",
        "adaptive": "The adaptive attack",
    }
    values = report | {"pictures": pictures, "versions": versions, "titles": titles, "listed": LISTED}
    render("audit.html", path, values, private=bool(pictures))
