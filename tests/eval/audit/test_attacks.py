import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, mannwhitneyu

from anonymize.layouts.dataset import DataSet
from eval.audit.attacks import attack
from eval.audit.examine import Finding, Likeness
from eval.audit.pairing import Pair, Tree
from eval.audit.verdict import Tally
from eval.judges.recognisers import FaceNet
from eval.rates import rate

FACENET = FaceNet.__new__(FaceNet)  # Scoring needs no network.


def test_streamed_rates_are_those_of_the_whole_matrix():
    rng, people = np.random.default_rng(0), np.arange(600) // 3
    originals = rng.normal(size=(200, 128))[people] + rng.normal(size=(600, 128))
    probes = originals + 4 * rng.normal(size=(600, 128))
    originals, probes = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (originals, probes))
    scores, same = probes @ originals.T, people[:, None] == people
    fellows, threshold = same & ~np.eye(600, dtype=bool), np.quantile(scores[~same], 0.999)
    links, nearest = probes @ probes.T, np.where(np.eye(600), -1, scores).argmax(1)
    expected = {
        "same_photo": scores.diagonal() > threshold,
        "other_photo": scores[fellows] > threshold,
        "rank1": people[nearest] == people,
        "linked": links[fellows] > np.quantile(links[~same], 0.999),
        "people": (scores.diagonal() > threshold).reshape(-1, 3).any(1),
    }
    figures = attack(FACENET, probes, originals, people)
    assert {name: figures[name]["value"] for name in expected} == pytest.approx(
        {name: 100 * hits.mean() for name, hits in expected.items()}, abs=0.6
    )
    area = mannwhitneyu(scores[fellows], scores[~same]).statistic / fellows.sum() / (~same).sum()
    assert figures["auc"] == pytest.approx(100 * area, abs=0.05)


def test_chance_matches_among_100_000_files_do_not_leak_and_one_real_leak_does(tmp_path):
    tally, scores = Tally([FACENET]), np.random.default_rng(0).normal(*FaceNet.replaced, 100_000)
    scores[777] = 0.9
    for number, score in enumerate(scores.tolist()):
        tally.add(Finding(Pair(str(number), None), faces=[Likeness("here", True, 0.5, {"facenet": score})]))
    nothing = Tree(DataSet(tmp_path))
    assert [leak["path"] for leak in tally.leaks(nothing)] == ["777"]
    assert 0 < len(tally.doubts(nothing)) < 30


@given(st.integers(1, 10_000), st.floats(0, 1))
def test_intervals_are_wilsons(count, share):
    figure, expected = rate(hits := round(share * count), count), binomtest(hits, count).proportion_ci(method="wilson")
    assert (figure["low"], figure["high"]) == pytest.approx((100 * expected.low, 100 * expected.high), abs=0.01)


def test_outputs_that_all_look_alike_are_not_linked():
    rng, people = np.random.default_rng(0), np.arange(600) // 3
    blurs = 1 + 0.3 * rng.normal(size=(600, 128))
    blurs /= np.linalg.norm(blurs, axis=1, keepdims=True)
    assert attack(FACENET, blurs, blurs, people)["linked"]["value"] < 1
