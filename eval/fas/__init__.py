"""Train and test anti-spoofing models, to learn what is lost by training on anonymized faces."""

from eval.fas.options import FasOptions
lazy from eval.fas.api import score, train
lazy from eval.fas.comparison import compare
lazy from eval.fas.errors import error_rates

__all__ = ["FasOptions", "compare", "error_rates", "score", "train"]
