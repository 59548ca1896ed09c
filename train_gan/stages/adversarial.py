"""The paper's two alternating stages."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from train_gan.stages.watched import WatchedLesson


class AdversarialLesson[Batch](WatchedLesson):
    """`optimisers` are those of G, D and F."""

    @abstractmethod
    def forge(self, progress: float) -> Batch:
        """Draw real faces, and run the generator on them."""

    @abstractmethod
    def discriminator_loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def sphereface_loss(self, batch: Batch) -> Tensor: ...

    @abstractmethod
    def generator_losses(self, batch: Batch, progress: float) -> dict[str, Tensor]: ...

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        self.get_submodule("sphereface").eval()
        batch = self.forge(progress)
        # Stage one: G is fixed; D and F learn.
        losses = {"discriminator": self.discriminator_loss(batch), "sphereface": self.sphereface_loss(batch)}
        for optimiser, loss in zip(self.optimisers[1:], losses.values(), strict=True):
            optimiser.descend(loss)
        # Stage two: D and F are fixed; G learns.
        terms = self.generator_losses(batch, progress)
        self.optimisers[0].descend(torch.stack(list(terms.values())).sum())
        return losses | terms
