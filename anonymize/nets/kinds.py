"""The six networks, in the order in which they are trained."""

from enum import StrEnum


class Kind(StrEnum):
    DETECTOR = "detector"
    LANDMARKS = "landmarks"
    SPHEREFACE = "sphereface"
    CHECKER = "checker"
    GENERATOR = "generator"
    ENLARGER = "enlarger"
