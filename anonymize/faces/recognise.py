"""Who a face looks like, by one of our recognisers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from anonymize.arrays import Array, Pixels, Points
from anonymize.devices.base import Device, Network
from anonymize.faces.align import CHIP, to_chip


@dataclass(frozen=True)
class Recogniser:
    device: Device
    network: Network

    def read(self, chips: Sequence[Pixels] | Pixels) -> tuple[Array, Array]:
        """Unit embeddings, and traits."""
        embeddings, traits = self.network(np.asarray(chips))
        return embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), traits

    def embed(self, faces: Sequence[tuple[Pixels, Points]]) -> Array:
        """Photos, each with a face's landmarks => unit embeddings."""
        return self.read(self.device.cut([(photo, to_chip(points)) for photo, points in faces], CHIP, sharp=True))[0]
