"""Detectors, recognisers and an Inception network that had no part in making an output."""
