import json

import pytest
from folders import fill
from hypothesis import given
from hypothesis import strategies as st

from anonymize import SetupError
from anonymize.layouts.dataset import DataSet
from eval.fas.samples import Sample, divided, samples_in


def subjects(count, split=""):
    return [Sample((f"{n}{label}",), f"{split}{n}", label, split) for n in range(count) for label in ("live", "print")]


@given(st.integers(3, 30), st.integers(0, 5), st.booleans())
def test_no_subject_is_in_two_splits(count, seed, with_test):
    samples = subjects(count) + subjects(2 * with_test, "test")
    result = divided(samples, seed)
    assert len({(sample.subject, sample.split) for sample in result}) == count + 2 * with_test
    assert {sample.split for sample in result} == {"train", "dev", "test"}
    assert not with_test or [sample for sample in result if sample.split == "test"] == subjects(2, "test")
    assert result == divided(samples, seed)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([*subjects(3, "train"), Sample(("x",), "train0", "live", "test")], "in both train and test"),
        (subjects(2), "more data"),
        ([*subjects(5), Sample(("x",), "", "live")], "has no subject"),
        ([Sample(("x",))], "--labels"),
    ],
)
def test_data_that_cannot_be_divided_is_refused(samples, message):
    with pytest.raises(SetupError, match=message):
        divided(samples, 0)


def test_oulu_s_protocols_choose_clips_which_may_be_folders_of_frames(tmp_path):
    files = {f"Train_files/1_1_01_1/{n}.jpg": "" for n in (1, 2, 10)}
    files |= dict.fromkeys(["Dev_files/1_1_21_2.avi", "Test_files/1_3_36_4.avi", "Test_files/2_3_36_4.avi"], "")
    lists = {"Train": "+1,1_1_01_1", "Dev": "-1,1_1_21_2", "Test": "-2,2_3_36_4"}
    data = DataSet(fill(tmp_path, files | {f"Protocols/Protocol_3/{name}_2.txt": line for name, line in lists.items()}))
    found = {
        s.split: (s.label, [p.rpartition("/")[2] for p in s.paths])
        for s in samples_in(data, clips=True, protocol="3.2")
    }
    assert found == {
        "train": ("live", ["1.jpg", "2.jpg", "10.jpg"]),
        "dev": ("print", ["1_1_21_2.avi"]),
        "test": ("replay", ["2_3_36_4.avi"]),
    }
    with pytest.raises(SetupError, match="such as 3"):
        samples_in(data, clips=True, protocol="3")


def test_celeba_spoof_s_numbers_become_types_lights_and_attributes(tmp_path):
    labels = {"Data/test/1/spoof/1.png": [0] * 40 + [9, 4, 1, 1], "Data/test/1/live/2.png": [1] + [0] * 43}
    data = DataSet(fill(tmp_path, dict.fromkeys(labels, "") | {"metas/intra_test/test_label.json": json.dumps(labels)}))
    live, spoof = samples_in(data, clips=False)
    assert (live.label, [*live.attributes[:2]], spoof.label, spoof.illumination) == ("live", [1, 0], "phone", "dark")
