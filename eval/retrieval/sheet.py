"""The contact sheet: each query beside its matches."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from anonymize.faces.warp import region_around
from anonymize.media.photos import read_photo
from anonymize.media.videos import open_video
from eval.reports.render import embedded, render
from eval.retrieval.collection import Answer, Match

SHOWN, SIDE = 200, 144  # matches for each query, and pixels


def _thumbnail(path: str, box: Sequence[int], time: float | None) -> str | None:
    """None for a file that is gone, or on another source's disk."""
    try:
        if time is None:
            photo = read_photo(Path(path)).pictures[0].pixels
        else:
            with open_video(Path(path)) as video:
                photo = next(still for still in video.stills() if still.seconds > time - 1e-3).pixels()
        corners = np.reshape(box, (2, 2))
        face = Image.fromarray(photo[region_around(corners, 0.3 * np.ptp(corners, axis=0).max(), photo.shape)])
        return embedded(np.asarray(ImageOps.contain(face, (SIDE, SIDE))))
    except Exception:  # noqa: BLE001  Decoders raise all kinds on damaged files.
        return None


def write_sheet(path: Path, answers: Sequence[Answer], own: str) -> None:
    def tile(match: Match) -> dict[str, Any]:
        return asdict(match) | {"picture": match.source == own and _thumbnail(match.path, match.box, match.time)}

    queries = [
        {
            "path": answer.query,
            "picture": _thumbnail(answer.query, answer.box, None),
            "count": len(answer.matches),
            "tiles": [tile(match) for match in answer.matches[:SHOWN]],
        }
        for answer in answers
        if not answer.error
    ]
    render("search.html", path, {"queries": queries}, private=True)
