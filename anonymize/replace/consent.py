"""`--keep`: the people who may be left as they are. A wrong match is a leak, so two recognisers must agree."""

from collections.abc import Sequence

import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.faces.recognise import Recogniser

CONFIDENT = 0.88  # docs/measurements.md has how often strangers reach it.
LIKELY = 0.75  # Enough for one frame of a track whose frames are mostly confident.
MIN_SIZE = 56  # Recognisers take any two smaller faces for one person.


class Consent:
    def __init__(self, recognisers: Sequence[Recogniser], faces: Sequence[tuple[Pixels, Points]]) -> None:
        self.galleries = [(recogniser, recogniser.embed(faces)) for recogniser in recognisers]

    def likeness(self, faces: Sequence[tuple[Pixels, Points]]) -> Array:
        """To the nearest consent photo, by whichever recogniser doubts it more."""
        return np.min([recogniser.embed(faces) @ gallery.T for recogniser, gallery in self.galleries], 0).max(1)
