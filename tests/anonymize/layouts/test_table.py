import csv
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from folders import fill
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from portraits import landscape, portrait

from anonymize import SetupError, anonymize_folder
from anonymize.layouts.facts import Facts
from anonymize.layouts.spreadsheet import read_sheet, sheet_bytes
from anonymize.layouts.table import Table

PATHS = ["a/one.jpg", "b/two, too.png"]
ROWS = [["path", "subject", "label", "split"], [PATHS[0], "007", "live", "train"], [PATHS[1], "Zoë", "print", "dev"]]


@given(
    delimiter=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    case=st.sampled_from([str, str.upper, str.title]),
    slash=st.sampled_from("/\\"),
    above=st.sampled_from([[], [["My data set"], []]]),
    between=st.sampled_from([[], [[]], [["", "", "", ""]]]),
    order=st.permutations(range(4)),
)
def test_a_sheet_reads_the_same_however_it_was_saved(
    tmp_path_factory, delimiter, end, encoding, case, slash, above, between, order
):
    rows = [[case(row[n]).replace("/", slash) for n in order] for row in ROWS]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=end).writerows(
        [*above, *rows[:2], *between, rows[2]]
    )
    (file := tmp_path_factory.getbasetemp() / "labels.csv").write_bytes(text.getvalue().encode(encoding))
    assert Table(file, Path("/raw"), PATHS).facts == {
        PATHS[0]: Facts("7", "live", "train"),
        PATHS[1]: Facts("zoë", "print", "dev"),
    }


@given(st.text(st.sampled_from('=+-@1a,;" '), min_size=1).map(str.strip))
def test_a_cell_comes_back_and_is_never_a_formula(tmp_path_factory, cell):
    (file := tmp_path_factory.getbasetemp() / "cells.csv").write_bytes(sheet_bytes([["path", "note"], ["a", cell]]))
    assert read_sheet(file, ["path"], {})[1][0]["note"] == cell
    written = [*csv.reader(io.StringIO(file.read_text()))][1][1]
    assert not written.startswith(("=", "@", "+a", "-a"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,subject\na,1", "no header row"),
        ("path\nZoë.jpg".encode("cp1252"), "not UTF-8"),
        (b"path\nnowhere.jpg", "No path"),
        (b"path,label\na/one.jpg,live\na/one.jpg,print", "line 3: an earlier row"),
        (b"path,label\nb/two, too.png,live", "line 2: it has more cells"),
        (b"path,bbox\na/one.jpg,1 2 3 4", "Split it"),
        (b"path,x,y\na/one.jpg,1,2", "no whole box"),
        (b"path,x,y,w,h\na/one.jpg,.1,.2,.3,.3", "in pixels"),
        (b"path,x,y,w,h\na/one.jpg,1,2,,4", "not a plain number"),
        (b"path,x,y,w,h\na/on.jpg,1,2,30,40", "no such file"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, content, message):
    with pytest.raises(SetupError, match=message):
        Table(fill(tmp_path, {"labels.csv": content}) / "labels.csv", tmp_path, PATHS)


def test_the_copy_has_keyed_subjects_and_only_what_was_delivered_and_named(tmp_path, out, options, key):
    text = "path,subject,label,email,light\na.jpg,Ann,live,a@b.c,=dim\nb.png,Bea,print,b@b.c,dark\n"
    raw = fill(tmp_path / "raw", {"a.jpg": portrait(), "b.png": landscape(), "labels.csv": text})
    summary = anonymize_folder(raw, out, replace(options, labels=raw / "labels.csv", columns=["Light"], copy=["*"]))
    assert (out / "labels.csv").read_text() == f"path,subject,label,light\na.jpg,{key.disguise('ann')},live,'=dim\n"
    assert summary.labels == {"live": {"replaced": 1}, "print": {"withheld": 1}}


def test_a_box_marks_a_face_that_was_missed(tmp_path, out, options):
    raw = fill(tmp_path / "raw", {"a.png": landscape(), "labels.csv": "path,x,y,w,h\na.png,100,100,60,80\n"})
    assert anonymize_folder(raw, out, replace(options, labels=raw / "labels.csv")).covered_files == ["a.png"]
    assert np.ptp(np.asarray(Image.open(out / "a.png"))[106:174, 106:154]) == 0


def test_a_box_outside_its_photo_fails_the_file(raw, out, options):
    fill(
        raw,
        {"l.csv": "path,subject,bb_x_min,bb_y_min,bb_x_max,bb_y_max\na.jpg,1,300,0,400,90\nsub folder/ж 顔.PNG,1"},
    )
    summary = anonymize_folder(raw, out, replace(options, labels=raw / "l.csv"))
    assert ([(o.path, "256 x 256" in o.reason) for o in summary.undelivered], summary.delivered) == (
        [("a.jpg", True)],
        1,
    )


def test_a_linked_table_is_never_copied_and_a_run_on_one_file_leaves_its_copy_whole(raw, out, options, tmp_path):
    (raw / "l.csv").symlink_to(
        fill(tmp_path, {"v2.csv": "path,subject\na.jpg,SECRET\nsub folder/ж 顔.PNG,2"}) / "v2.csv"
    )
    options = replace(options, labels=raw / "l.csv", rename=True, copy="*")
    for source in (raw, raw / "a.jpg"):
        assert anonymize_folder(source, out, options).complete
    assert [(path.name, path.read_text().count("\n")) for path in out.glob("*.csv")] == [("labels.csv", 3)]
