"""Apparent sex and age, made so coarse that they say next to nothing about who a person is."""

import math

from anonymize.arrays import Numbers

IDENTITY_CODE, TRAITS = 48, 2
_AGE_STEPS = [math.log((years + 5) / 35) for years in (18, 32, 48)]


def coarse(traits: Numbers) -> Numbers:
    """(..., 2) from the checker, as an array or a tensor => sex as -1 or 1, and age as -1.5, -0.5, 0.5 or 1.5."""
    bands = traits * 0
    bands[..., 0] = 2 * (traits[..., 0] > 0) - 1
    bands[..., 1] = sum(1 * (traits[..., 1] >= step) for step in _AGE_STEPS) - 1.5
    return bands
