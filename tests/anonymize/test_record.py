import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from portraits import portrait

from anonymize import SetupError, Status, anonymize_folder
from anonymize.names import read_mapping
from anonymize.record import open_record

STORED = Path(__file__).parents[1] / "stored"


def test_a_rerun_does_only_what_is_left(raw, out, options):
    anonymize_folder(raw, out, options)
    first = (out / "a.jpg").read_bytes()
    (out / "a.jpg").unlink()
    summary = anonymize_folder(raw, out, options)
    assert (summary.delivered, summary.reused, summary.replaced) == (2, 1, 2)
    assert (out / "a.jpg").read_bytes() == first


def test_a_changed_source_or_option_is_done_again(raw, out, options):
    anonymize_folder(raw, out, options)
    portrait("hopper").save(raw / "a.jpg")
    assert anonymize_folder(raw, out, options).reused == 1
    assert anonymize_folder(raw, out, replace(options, method="cover")).reused == 0


def test_the_record_holds_nothing_private(raw, out, options, default_key):
    anonymize_folder(raw, out, options)
    text = (out / ".anonymize" / "record.jsonl").read_text()
    header, *entries = map(json.loads, text.splitlines())
    assert header.keys() == {"format", "key"}
    assert {name for entry in entries for name in entry} == {"path", "replaced", "covered", "source", "output", "size"}
    assert str(raw) not in text
    assert default_key.read_text().split()[1][:16] not in text


def test_another_key_stops_the_run(raw, out, options, tmp_path):
    anonymize_folder(raw, out, options)
    with pytest.raises(SetupError, match="another key"):
        anonymize_folder(raw, out, replace(options, key=tmp_path / "other.key"))


def test_a_file_that_we_did_not_write_is_kept(raw, out, options):
    out.mkdir()
    (out / "a.jpg").write_text("mine")
    (failure,) = anonymize_folder(raw, out, options).with_status(Status.FAILED)
    assert (failure.path, (out / "a.jpg").read_text()) == ("a.jpg", "mine")


def test_a_link_in_out_cannot_lead_a_write_into_raw(raw, out, options):
    out.mkdir()
    (out / "sub folder").symlink_to(raw / "sub folder")
    before = (raw / "sub folder" / "ж 顔.PNG").read_bytes()
    assert len(anonymize_folder(raw, out, options).with_status(Status.FAILED)) == 1
    assert (raw / "sub folder" / "ж 顔.PNG").read_bytes() == before


def test_an_output_whose_source_is_gone_is_listed(raw, out, options):
    anonymize_folder(raw, out, options)
    (raw / "a.jpg").unlink()
    summary = anonymize_folder(raw, out, options)
    assert [outcome.path for outcome in summary.with_status(Status.ORPHANED)] == ["a.jpg"]
    assert not summary.complete


def test_half_a_line_from_a_killed_run_is_ignored(raw, out, options):
    anonymize_folder(raw, out, options)
    with (out / ".anonymize" / "record.jsonl").open("a") as record:
        record.write('{"path": "b.j')
    assert anonymize_folder(raw, out, options).reused == 2


def test_two_runs_cannot_share_an_out(out, key):
    with open_record(out, key), pytest.raises(SetupError, match="Another run"), open_record(out, key):
        pass


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens(out, key, version):
    (out / ".anonymize").mkdir(parents=True)
    shutil.copy(STORED / f"record-{version}.jsonl", out / ".anonymize" / "record.jsonl")
    (out / "a.jpg").write_bytes(b"delivered")
    with open_record(out, key) as record:
        assert record.finished("a.jpg", "source")[1:3] == (2, 1)
        record.withdraw("a.jpg")
    assert not (out / "a.jpg").exists()


def test_a_mapping_in_format_1_opens():
    assert read_mapping(STORED / "mapping-1.json") == {"123456789012345.jpg": "a.jpg"}
