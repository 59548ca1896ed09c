import json
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image, ImageFilter
from portraits import portrait

from anonymize import Options, anonymize_folder
from eval.audit import AuditOptions, audit
from eval.audit.cli import main


def run(folders, *arguments):
    raw, out, report = folders
    arguments = [raw, out, "--report", report, "--device", "cpu", *arguments]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_a_clean_output_passes_beside_its_baselines_and_a_rival(folders, models, tmp_path):
    raw, out, report = folders
    (out / "labels.csv").write_text("path,label\n")
    for path in raw.glob("*/1.jpg"):
        (tmp_path / "rival" / path.parent.name).mkdir(parents=True)
        Image.open(path).save(tmp_path / "rival" / path.parent.name / "1_anonymized.png")
    assert (
        run(folders, "--models", models, "--compare", f"copier={tmp_path / 'rival'}", "--max-match", 50).exit_code == 0
    )
    result = json.loads((report / "report.json").read_text())
    assert (result["verdict"], result["leaks"], result["files"], result["people_known"]) == ("pass", [], 4, True)
    assert (result["metrics"]["dlib_detection"], result["metrics"]["facenet_match"]) == (100, None)
    matched = {name: row["attacks"]["dlib"]["same_photo"]["value"] for name, row in result["versions"].items()}
    assert (matched["original"], matched["copier"], matched["blanked"]) == (100, 100, 0)
    assert result["versions"]["copier"]["faces"] == 2
    assert result["versions"]["output"]["background"]["value"] > 98
    assert "data:image" not in (report / "report.html").read_text()


def test_each_kind_of_leak_is_listed_and_quarantined(folders, models, tmp_path):
    raw, out, report = folders
    portrait().filter(ImageFilter.GaussianBlur(1.5)).save(out / "astronaut/1.jpg")
    Image.open(raw / "hopper/2.png").resize((300, 192)).rotate(90, expand=True).save(out / "holiday.jpg")
    shutil.copy(raw / "astronaut/2.png", out / "hopper/1.jpg")
    Image.open(out / "hopper/2.png").save(
        out / "hopper/2.png", exif=b"Exif\0\0MM\0*\0\0\0\x08\0\1\1\x3b\0\2\0\0\0\2a\0\0\0\0\0\0\0"
    )
    (out / "Thumbs.db").write_bytes(b"\xd0\xcf")
    (held := tmp_path / "held").mkdir()
    (held / "holiday.jpg").write_text("earlier")
    result = audit(raw, out, report, AuditOptions(models=models, quarantine=str(held), device="cpu"))
    leaks = {leak["path"]: leak["reason"] for leak in result["leaks"]}
    expected = {
        "Thumbs.db": "thumbnails",
        "astronaut/1.jpg": "left as it was",
        "holiday.jpg": "hopper/2.png under another name",
        "hopper/1.jpg": "astronaut/2.png under another name",
        "hopper/2.png": "EXIF (Artist)",
    }
    assert (result["verdict"], leaks.keys()) == ("fail", expected.keys())
    assert all(
        words in leaks[path] and (held / path).exists() and not (out / path).exists()
        for path, words in expected.items()
    )
    assert ((held / "holiday.jpg").read_text(), (held / "holiday+.jpg").exists()) == ("earlier", True)
    assert (out / "astronaut/2.png").exists()


def test_a_bystander_left_in_a_later_frame_fails(tmp_path, models):
    (tmp_path / "raw").mkdir()
    both = Image.new("RGB", (512, 256))
    both.paste(portrait("hopper").resize((128, 128)), (330, 60))
    both.paste(portrait())
    both.save(tmp_path / "raw/a.tif", save_all=True, append_images=[both])
    anonymize_folder(tmp_path / "raw", tmp_path / "out", Options(method="cover"))
    covered = Image.open(tmp_path / "out/a.tif").copy()
    (missed := covered.copy()).paste(both.crop((256, 0, 512, 256)), (256, 0))
    covered.save(tmp_path / "out/a.tif", save_all=True, append_images=[missed])
    result = run((tmp_path / "raw", tmp_path / "out", tmp_path / "report"), "--models", models)
    assert (result.exit_code, result.stdout.count("was left as it was"), "of frame 2" in result.stdout) == (1, 1, True)


def test_what_cannot_be_checked_is_never_a_pass(folders, models):
    raw, out, report = folders
    (out / "clip.mp4").write_bytes(b"video")
    (out / "photos.zip").write_bytes(b"PK")
    (out / "hopper/1.jpg").write_bytes((out / "hopper/1.jpg").read_bytes()[:2000])
    portrait().crop((60, 50, 200, 200)).save(out / "cropped.jpg")
    result = audit(raw, out, report, AuditOptions(models=models))
    assert result["verdict"] == "inconclusive"
    assert [row["path"] for row in result["unchecked"]] == ["clip.mp4", "cropped.jpg", "hopper/1.jpg", "photos.zip"]


def test_with_no_recogniser_there_is_no_pass_but_a_copy_still_fails(folders, monkeypatch, tmp_path):
    monkeypatch.setattr("eval.judges.files.DEBIAN_TEACHER", tmp_path / "none")
    result = run(folders)
    assert (result.exit_code, "Inconclusive. No independent" in result.stdout, "--models DIR" in result.stdout) == (
        1,
        True,
        True,
    )
    assert audit(folders[0], folders[0], folders[2])["verdict"] == "fail"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--quarantine", "out/held"), "inside RAW or OUT"),
        (("--compare", "blurred=raw"), "another name"),
        (("--compare", "raw"), "NAME=DIR"),
        (("--models", "nowhere"), "does not exist"),
        (("--ratings", "raw"), "rating-key.json"),
    ],
)
def test_wrong_usage_is_named(raw, out, monkeypatch, arguments, message):
    monkeypatch.chdir(raw.parent)
    out.mkdir()
    result = run((raw, out, "report"), *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_search_model_attacks_too_and_adaptive_says_what_it_lacks(folders, models):
    result = audit(*folders, AuditOptions(models=models, adaptive=True, device="cpu"))
    assert result["versions"]["original"]["retrieval"]["1"]["arp"] == 100
    assert result["adaptive"] is None
    assert "two photos each of 8 people" in (folders[2] / "report.html").read_text()
