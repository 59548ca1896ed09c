"""The double triplet loss of Ren, Lü and Li, those that they compare it with, and their focal loss."""

import torch
from torch import Tensor

from eval.retrieval.method import Loss

MARGIN = 0.3  # between unit vectors, which are at most 2 apart
ALPHA, GAMMA = 0.5, 0.9


def _largest(values: Tensor, allowed: Tensor) -> Tensor:
    """(N, N) => for each row, the column of its largest allowed value."""
    return values.masked_fill(~allowed, -torch.inf).argmax(1)


def metric_loss(unit: Tensor, people: Tensor, loss: Loss, *, mining: bool) -> Tensor:
    """Every row is an anchor, and must have a fellow. Without `mining`, its negative is any other person."""
    distances = (2 - 2 * unit @ unit.T).clamp(min=1e-6).sqrt()
    anchors, same = torch.arange(len(unit), device=unit.device), people[:, None] == people
    known, luck = distances.detach(), torch.rand_like(distances)
    positives = _largest(luck if loss is Loss.TRIPLET else known, same & (anchors[:, None] != anchors))
    negatives = _largest(-known if mining else luck, ~same)
    near, far = distances[anchors, positives], distances[anchors, negatives]
    match loss:
        case Loss.MSML:
            return (near.max() - far.min() + MARGIN).relu()
        case Loss.DOUBLE:  # The second triplet is the negative, its own least similar photo, and the anchor.
            return ((near - far + MARGIN).relu() + (near[negatives] - far + MARGIN).relu()).mean()
    return (near - far + MARGIN).relu().mean()


def focal(surprises: Tensor) -> Tensor:
    """Cross-entropies => the same, with those of easy photos made smaller."""
    return ALPHA * (1 - (-surprises).exp()).clamp(min=1e-6) ** GAMMA * surprises
