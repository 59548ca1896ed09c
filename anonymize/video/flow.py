"""Where a box goes from one frame to the next, by optical flow on small grey copies."""

from dataclasses import dataclass

import cv2
import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.faces.warp import region_around, shrink

SIDE = 320  # A copy's longer side is at least this, and under twice this.
CUT = 0.3  # Two frames of one shot correlate better, even if one is dark or smeared.
_GRID = np.stack(np.meshgrid(*[np.linspace(0.2, 0.8, 5)] * 2), 2).reshape(-1, 2)


def _pattern(grey: Array) -> Array:
    """A unit vector, or zeros where there is nothing to see."""
    small = cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return (small - small.mean()) / (16 * small.std()) if small.std() > 2 else 0 * small


@dataclass(frozen=True)
class Glimpse:
    grey: Array  # evened out, so that a dark frame can be compared with a bright one
    zoom: float
    pattern: Array

    @staticmethod
    def of(pixels: Pixels) -> Glimpse:
        grey, matrix = shrink(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), SIDE / max(pixels.shape[:2]))
        return Glimpse(cv2.equalizeHist(grey), float(matrix[0, 0]), _pattern(grey))

    def cuts_to(self, other: Glimpse) -> bool:
        """A blank frame is no cut: it may be a flash, or a hand over the lens."""
        return bool(self.pattern.any() and other.pattern.any() and self.pattern @ other.pattern < CUT)

    def look(self, box: Array) -> Array:
        return _pattern(self.grey[region_around(self.zoom * box.reshape(2, 2), 0, self.grey.shape)])

    def follow(self, box: Array, other: Glimpse) -> Array:
        """The box in the other frame. It stays where it is if too few points can be followed there and back."""
        start = (self.zoom * (box[:2] + _GRID * (box[2:] - box[:2]))).astype(np.float32)
        there, found, _ = cv2.calcOpticalFlowPyrLK(self.grey, other.grey, start, start.copy(), winSize=(15, 15))
        back, *_ = cv2.calcOpticalFlowPyrLK(other.grey, self.grey, there, there.copy(), winSize=(15, 15))
        held = (found.ravel() > 0) & (np.hypot(*(back - start).T) < 1)
        return box + np.tile(np.median((there - start)[held], 0) / self.zoom, 2) if held.sum() >= 5 else box
