"""A critic with nothing to learn: how the means and covariances of features differ between new and real faces."""

import torch
from torch import Tensor, nn

MEMORY = 0.9  # The share of each running difference that outlasts a step.


class Moments(nn.Module):
    """For one layer's features, as (N, places, width)."""

    mean: Tensor
    whiten: Tensor
    mean_gap: Tensor
    covariance_gap: Tensor

    def __init__(self, places: int, width: int) -> None:
        super().__init__()
        for name, rows in {"mean": places, "whiten": width, "mean_gap": places, "covariance_gap": width}.items():
            self.register_buffer(name, torch.zeros(rows, width))

    def fit(self, real: Tensor) -> None:
        """Faint directions are whitened only in part, or they would be most of the distance."""
        self.mean.copy_(real.mean(0))
        variances, directions = torch.linalg.eigh((real - self.mean).flatten(0, 1).T.cov().double())
        self.whiten.copy_(directions * (variances + 0.3 * variances.mean() + 1e-12).rsqrt())

    def forward(self, fake: Tensor, real: Tensor) -> Tensor:
        """The distance between all new and all real faces.

        A batch is too small to show it. It is scored along the running difference of the batches before it.
        """
        fake, real = ((features - self.mean) @ self.whiten for features in (fake, real))
        new, old = fake.flatten(0, 1), real.flatten(0, 1)
        means, covariances = (fake - real).mean(0), (new.T @ new - old.T @ old) / len(new)

        def along(mean: Tensor, covariance: Tensor) -> Tensor:
            return (self.mean_gap.clone() * mean).sum(1).mean() + (self.covariance_gap.clone() * covariance).sum() / 4

        distance = along(means, covariances) / (along(self.mean_gap, self.covariance_gap) + 0.01).sqrt()
        self.mean_gap.lerp_(means.detach(), 1 - MEMORY)
        self.covariance_gap.lerp_(covariances.detach(), 1 - MEMORY)
        return distance
