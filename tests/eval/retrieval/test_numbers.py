"""Losses, rates and the shortlist, against cases worked out on paper."""

import math

import numpy as np
import pytest
import torch

from eval.retrieval.method import Loss
from eval.retrieval.nearest import Nearest
from eval.retrieval.scoring import retrieval, verification
from eval.retrieval.triplets import MARGIN, focal, metric_loss


def on_circle(*degrees):
    angles = torch.tensor(degrees).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], 1)


def chord(degrees):
    return 2 * math.sin(math.radians(degrees) / 2)


def hinge(near, far):
    return max(chord(near) - chord(far) + MARGIN, 0)


def test_losses():
    """One person at 0 and 40 degrees, and another at 50 and 120."""
    unit, people = on_circle(0.0, 40, 50, 120), torch.tensor([0, 0, 1, 1])
    first = (hinge(40, 50) + hinge(40, 10) + hinge(70, 10) + hinge(70, 80)) / 4
    second = (hinge(70, 50) + hinge(70, 10) + hinge(40, 10) + hinge(40, 80)) / 4
    expected = {Loss.TRIPLET: first, Loss.TRIHARD: first, Loss.DOUBLE: first + second, Loss.MSML: hinge(70, 10)}
    assert {loss: metric_loss(unit, people, loss, mining=True).item() for loss in Loss} == pytest.approx(expected, 1e-4)


def test_mining_and_hard_positives_raise_the_loss():
    torch.manual_seed(0)
    unit, people = torch.nn.functional.normalize(torch.randn(60, 8)), torch.arange(60) // 5
    cases = ((Loss.TRIPLET, False), (Loss.TRIPLET, True), (Loss.TRIHARD, True))
    plain, mined, hard = (metric_loss(unit, people, loss, mining=mining) for loss, mining in cases)
    assert plain < mined < hard


def test_focal_loss():
    assert focal(-torch.tensor(0.75).log()).item() == pytest.approx(0.5 * 0.25**0.9 * -math.log(0.75))


def test_retrieval_rates():
    """The third photo of A is nearer to B, who has no other photo and so does not ask."""
    vectors = on_circle(0.0, 10, 60, 70).numpy()
    rates = retrieval(vectors, vectors, np.array([*"AAAB"]), (1, 2))
    assert rates["1"] == {"arp": 66.67, "arr": 33.33, "f_score": 44.44}
    assert rates["2"] == {"arp": 83.33, "arr": 83.33, "f_score": 83.33}


def test_a_fold_does_not_choose_its_own_threshold():
    """The lowest true pair is below the threshold that the other folds give."""
    scores, same = np.tile([0.9, 0.1], 10), np.tile([True, False], 10)
    scores[0] = 0.2
    assert verification(scores, same)["accuracy"] == 95


@pytest.mark.parametrize(("fellows", "floor", "wanted"), [(20, 0.5, 0), (20, -2, 20), (6000, 0.5, 0)])
def test_the_shortlist_finds_what_a_scan_does(fellows, floor, wanted, monkeypatch):
    vectors = np.random.default_rng(0).standard_normal((30_000, 256), np.float32)
    vectors[:fellows] += 1.2 * vectors[-1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    monkeypatch.setattr("eval.retrieval.nearest.EXACT_NUMBERS", 0)
    quick, exact = Nearest(vectors), Nearest(vectors, exact=True)
    assert quick.signs
    rows = [set(nearest.scores(vectors[-1], floor, wanted)[0]) for nearest in (quick, exact)]
    assert rows[0] == rows[1]
    assert len(rows[0]) >= fellows
