"""`face-search` as its users run it."""

import json
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from clips import scene, write_clip
from PIL import ImageEnhance, ImageOps
from portraits import landscape, portrait

from anonymize import anonymize_folder
from eval.retrieval import api
from eval.retrieval.cli import main
from eval.retrieval.collection import Collection
from eval.retrieval.parts import open_part
from eval.retrieval.reader import Reader

STORED = Path(__file__).parents[2] / "stored"


def run(*arguments, code=0):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def found(index, query, *options):
    return json.loads(run("find", index, query, "--json", *options).stdout)["matches"]


def names(matches):
    return sorted(Path(match["path"]).name for match in matches)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    portrait().save(folder / "collins.jpg")
    portrait("hopper").save(folder / "hopper.png")
    scene(("hopper", 10), ("astronaut", 250)).save(folder / "<b>both.jpg")
    landscape().save(folder / "sky.jpg")
    (folder / "notes.txt").write_text("not a photo")
    return folder


@pytest.fixture
def query(tmp_path):
    ImageEnhance.Brightness(ImageOps.mirror(portrait()).rotate(6)).enhance(0.8).save(path := tmp_path / "query.jpg")
    return path


@pytest.fixture
def index(photos, tmp_path):
    assert "Added 4 faces from 4 files, of which 1 show none" in run("index", photos, "--out", tmp_path / "i").output
    return tmp_path / "i"


def test_finds_the_persons_files_and_no_others(index, query):
    matches = found(index, query)
    assert names(matches) == ["<b>both.jpg", "collins.jpg"]
    left, _, right, _ = next(match["box"] for match in matches if "both" in match["path"])
    assert 250 < left < right < 410


def test_top_gives_the_best_whatever_their_score(index, query):
    scores = [match["score"] for match in found(index, query, "--top", 9)]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    assert len(found(index, query, "--top", 1)) == 1


def test_says_when_nobody_matches(photos, query, tmp_path):
    run("index", photos / "hopper.png", "--out", tmp_path / "i")
    assert "nobody matches" in run("find", tmp_path / "i", query).output


def test_a_bad_query_does_not_stop_the_others(index, photos, query):
    lines = run("find", index, photos / "sky.jpg", photos / "gone.jpg", query, "--json", code=1).stdout.splitlines()
    errors = [json.loads(line).get("error") for line in lines]
    assert errors == ["no face was found", "No such file or directory", None]


def test_a_clip_gives_the_time(tmp_path, query):
    write_clip(tmp_path / "clips" / "a.mp4", [scene(("hopper", 40))] * 25 + [scene(("astronaut", 200))] * 10)
    assert api.index(tmp_path / "clips", tmp_path / "i").faces == 2
    (match,) = found(tmp_path / "i", query)
    assert 1 <= match["time"] < 1.2


def test_a_rerun_takes_in_what_changed(index, photos, query):
    (photos / "<b>both.jpg").unlink()
    portrait().save(photos / "hopper.png")
    (photos / "camera.dng").touch()
    done = api.index(photos, index)
    assert (done.files, done.unchanged, done.removed) == (1, 2, 1)
    assert names(found(index, query)) == ["collins.jpg", "hopper.png"]


def test_an_emptied_folder_removes_nothing(index, photos, query):
    shutil.rmtree(photos)
    photos.mkdir()
    run("index", photos, "--out", index)
    assert len(found(index, query)) == 2


def test_a_stopped_run_resumes(photos, query, tmp_path, monkeypatch):
    def read(reader, path, whole=Reader.file):
        if path.name == "hopper.png":
            raise KeyboardInterrupt
        return whole(reader, path)

    with monkeypatch.context() as patch:
        patch.setattr("eval.retrieval.indexing.COMMIT_SECONDS", 0)
        patch.setattr(Reader, "file", read)
        run("index", photos, "--out", tmp_path / "i", code=1)
    done = api.index(photos, tmp_path / "i")
    assert (done.unchanged, done.files) == (2, 2)


def test_a_damaged_file_is_named_and_tried_again(index, photos):
    (photos / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    for _ in range(2):
        assert "cut.jpg" in run("index", photos, "--out", index, code=1).output


def test_only_its_owner_can_read_an_index(index):
    assert not any(path.stat().st_mode & 0o077 for path in (index, *index.rglob("*")))


def test_nothing_biometric_goes_into_an_anonymized_folder(index, raw, out, options, query):
    anonymize_folder(raw, out, options)
    for command in (("index", raw, "--out"), ("push", index), ("find", index, query, "--report")):
        assert "anonymized folder" in run(*command, out / "deep" / "er", code=2).output
    assert not (out / "deep").exists()


def test_refusals(index, photos, query, tmp_path):
    assert "is not an index" in run("find", photos, query, code=2).output
    assert "exists, and is not an index" in run("index", query, "--out", photos, code=2).output
    assert "Name a new index" in run("index", photos, "--out", index, "--backbone", "facenet", code=2).output
    assert "cannot name a source" in run("index", photos, "--out", index, "--source", "../x", code=2).output
    assert "--models DIR" in run("index", photos, "--out", tmp_path / "f", "--backbone", "facenet", code=2).output
    with closing(sqlite3.connect(index / "own.faces")) as connection, connection:
        connection.execute("UPDATE facts SET value = 99 WHERE name = 'format'")
    assert "newer release" in run("find", index, query, code=2).output
    (index / "own.faces").write_text("damaged" * 99)
    assert "cannot be used" in run("find", index, query, code=2).output


def test_forgetting_lists_the_files_and_wipes_the_vectors(index, photos, query):
    with closing(sqlite3.connect(index / "own.faces")) as connection:
        vectors = [row[0] for row in connection.execute("SELECT vector FROM faces")]
    assert names(json.loads(run("forget", index, query, "--json").stdout)["matches"]) == ["<b>both.jpg", "collins.jpg"]
    assert sum(vector in (index / "own.faces").read_bytes() for vector in vectors) == 2
    run("index", photos, "--out", index)
    assert not found(index, query)
    assert len(found(index, photos / "hopper.png")) == 2


def test_forget_wants_one_face(index, photos, query):
    assert "crop it" in run("forget", index, photos / "<b>both.jpg", code=1).output
    assert len(found(index, query)) == 2


def test_sources_search_each_others_parts(index, query, tmp_path):
    portrait().save(photo := tmp_path / "door.jpg")
    other, shared = tmp_path / "other", tmp_path / "shared"
    run("index", photo, "--out", other, "--source", "front door")
    run("push", other, shared)
    run("push", index, shared)
    assert stat.S_IMODE((shared / "front door.faces").stat().st_mode) == 0o600
    assert "Pulled front door." in run("pull", index, shared).output
    assert sorted(match["source"] for match in found(index, query)) == ["front door", "i", "i"]

    run("forget", index, query)
    run("pull", index, shared)
    assert not found(index, query)
    run("pull", other, shared)
    assert len(found(other, query)) == 3
    run("push", index, shared)
    run("pull", other, shared)
    assert names(found(other, query)) == ["door.jpg"]


def test_a_renamed_source_leaves_no_old_copy(index, photos, tmp_path):
    run("push", index, tmp_path / "shared")
    run("index", photos, "--out", index, "--source", "gate")
    run("push", index, tmp_path / "shared")
    assert [path.name for path in (tmp_path / "shared").iterdir()] == ["gate.faces"]


def test_two_sources_cannot_share_a_name(index, photos, tmp_path):
    run("index", photos / "hopper.png", "--out", tmp_path / "other", "--source", "i")
    run("push", index, tmp_path / "shared")
    assert "Another index" in run("push", tmp_path / "other", tmp_path / "shared", code=2).output


def test_the_contact_sheet_is_private_and_keeps_names_as_text(index, query, tmp_path):
    run("find", index, query, "--report", tmp_path / "sheet")
    page = tmp_path / "sheet" / "report.html"
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert page.read_text().count("data:image/jpeg") == 3
    assert "&lt;b&gt;both" in page.read_text()
    assert "<b>both" not in page.read_text()


def test_eval(tmp_path):
    for name in ("astronaut", "hopper"):
        (tmp_path / "lfw" / name).mkdir(parents=True)
        for number, turn in enumerate((0, 8), 1):
            portrait(name).rotate(turn).save(tmp_path / "lfw" / name / f"{name}_{number:04}.jpg")
    (tmp_path / "pairs.txt").write_text("10\t300\r\nhopper\t1\t2\r\nhopper\t1\tastronaut\t2\r\nabsent\t1\t2\r\n")
    result = json.loads(run("eval", tmp_path / "lfw", "--pairs", tmp_path / "pairs.txt").stdout)
    assert (result["pairs"], result["pairs_absent"], result["auc"]) == (2, 1, 100)
    assert result["top"]["1"] == {"arp": 100, "arr": 100, "f_score": 100}


def test_a_part_in_format_1_opens():

    with open_part(STORED / "part-1.faces") as part:
        (match,) = Collection([part], exact=True).matches(np.eye(8, dtype=np.float32)[1], 0.5)
    assert (match.path, match.box, match.time, match.source) == ("/clips/ж.mp4", (1, 2, 3, 4), 1.5, "gate")
