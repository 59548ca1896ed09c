"""AENet's depth and reflection maps, from the user's files or else derived."""

from pathlib import Path

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.errors import SetupError
from anonymize.faces.finds import Find
from anonymize.faces.warp import Region

MAP = 14


def _pooled(image: Array) -> Array:
    return cv2.resize(image.astype(np.float32), (MAP, MAP), interpolation=cv2.INTER_AREA)


def depth_of(find: Find, nose: Points, region: Region) -> Array:
    """A half ellipsoid that fills the face's box, with a bump at the nose."""
    rows, columns = (span.start + (np.arange(MAP) + 0.5) * (span.stop - span.start) / MAP for span in region)
    grid = np.stack(np.meshgrid(columns, rows), 2)
    dome = np.sqrt((1 - ((2 * (grid - find.centre) / find.sides) ** 2).sum(2)).clip(0))
    return dome * (0.8 + 0.2 * np.exp(-((grid - nose) ** 2).sum(2) / (0.15 * find.size) ** 2))


def reflection_of(crop: Pixels) -> Array:
    """Reflected light is white, so it lifts even the darkest colour of a neighbourhood's darkest pixel."""
    side = max(len(crop) // MAP, 1)
    return _pooled(cv2.erode(crop.min(2), np.ones((side, side), np.uint8))) / 255


def supplied(folder: Path | None, kind: str, path: str, region: Region, shape: tuple[int, ...]) -> Array | None:
    """`folder/kind/path`, as a PNG: a grey map of the whole photo, at any size."""
    if not folder or not (file := (folder / kind / path).with_suffix(".png")).exists():
        return None
    if (grey := cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_GRAYSCALE)) is None:
        raise SetupError(f"{file} is not a picture.")
    return _pooled(cv2.resize(grey, shape[1::-1])[region]) / 255
