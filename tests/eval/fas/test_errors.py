import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from eval.fas import error_rates
from eval.fas.cli import main
from eval.fas.errors import equal_error_threshold

SCORES = {"live": [0.9, 0.8, 0.5, 0.3], "print": [0.6, 0.1], "replay": [0.4, 0.2, 0.1, 0.0]}


def metrics(tmp_path, text, *arguments):
    (tmp_path / "scores.csv").write_text(text)
    return CliRunner().invoke(main, ["metrics", str(tmp_path / "scores.csv"), *arguments], catch_exceptions=False)


@pytest.mark.parametrize("spell", [str, lambda text: text.replace(",", ";").replace(".", ",").upper()])
def test_a_case_worked_out_on_paper(tmp_path, spell):
    """At 0.5 one print of two and no replay is accepted, and one live face of four is rejected. Of the 24 pairs,
    0.5 loses one and 0.3 loses two. From 0.4 to 0.5 false rejects stay at 1/4, while false accepts pass it.
    """
    text = "label,score\n" + "".join(f"{label},{score}\n" for label, scores in SCORES.items() for score in scores)
    rates = json.loads(metrics(tmp_path, spell(text), "--threshold", "0.5", "--recall", "100").stdout)
    assert rates["apcer_by_type"] == {"print": 50, "replay": 0}
    assert [rates[name] for name in ("apcer", "bpcer", "acer", "eer", "auc", "hter")] == pytest.approx(
        [50, 25, 37.5, 25, 100 * 21 / 24, (100 / 6 + 25) / 2]
    )
    assert (rates["recall_at_fpr"]["1"], rates["fpr_at_recall"]) == (pytest.approx(100 * 4 / 6), {"100": 50})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\nlive,1\n", "at least one attack"),
        ("label,score\nlive,1\nprint,nan\n", "line 3"),
        ("a,b\n", "header"),
    ],
)
def test_a_file_that_gives_no_rates_is_named(tmp_path, text, message):
    result = metrics(tmp_path, text, "--threshold", "0.5")
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_threshold_of_a_perfect_model_is_in_the_middle_of_its_gap():
    assert equal_error_threshold(["live", "live", "print"], [0.9, 0.7, 0.1]) == pytest.approx(0.4)


_SOME = st.lists(st.integers(0, 20), min_size=1, max_size=120)


@given(_SOME, _SOME, st.integers(0, 20))
def test_rates_agree_with_scikit_learn(live, attacks, threshold):
    truth, scores = np.repeat([1, 0], [len(live), len(attacks)]), np.array(live + attacks)
    rates = error_rates(["live" if each else "spoof" for each in truth], scores, threshold)
    (_, accepted), (rejected, _) = 100 * confusion_matrix(truth, scores >= threshold, normalize="true")
    false, true, _ = roc_curve(1 - truth, -scores, drop_intermediate=False)
    assert (rates["apcer"], rates["bpcer"]) == pytest.approx((accepted, rejected))
    assert rates["auc"] == pytest.approx(100 * roc_auc_score(truth, scores))
    assert rates["recall_at_fpr"]["1"] == pytest.approx(100 * true[false <= 0.01].max())
    assert np.interp(0, false + true - 1, false) == pytest.approx(rates["eer"] / 100)
