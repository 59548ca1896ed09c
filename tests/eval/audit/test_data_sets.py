from dataclasses import replace

from clips import read_clip, scene, walk, write_clip
from folders import fill
from portraits import portrait

from anonymize import anonymize_folder
from eval.audit import AuditOptions, audit


def test_one_original_frame_in_a_clip_is_a_leak(tmp_path, out, options, models):
    raw, choices = write_clip(tmp_path / "raw" / "a.mp4", walk(12)).parent, AuditOptions(models=models, max_match=100)
    anonymize_folder(raw, out, options)
    assert audit(raw, out, tmp_path / "report", choices)["verdict"] == "pass"
    frames = read_clip(out / "a.mp4")
    write_clip(out / "a.mp4", [*frames[:4], walk(5)[4], *frames[5:]], sound=True)
    (leak,) = audit(raw, out, tmp_path / "report", choices)["leaks"]
    assert all(words in leak["reason"] for words in ("a sound track", "tags (title)", "of frame 5 was left"))
    assert leak["reason"].count("frame") == 1


def test_an_unchanged_frame_that_is_too_dark_for_the_detectors_is_a_leak(tmp_path, out, models):
    frames = [frame.point(lambda level: level // 20) if n in (3, 7) else frame for n, frame in enumerate(walk(1) * 9)]
    write_clip(tmp_path / "raw" / "a.mp4", frames)
    for frame in (frames[n] for n in range(9) if n not in (3, 7)):
        frame.paste("grey", (50, 50, 160, 180))
    write_clip(out / "a.mp4", frames)
    (leak,) = audit(tmp_path / "raw", out, tmp_path / "report", AuditOptions(models=models))["leaks"]
    assert [f"of frame {n} was left" in leak["reason"] for n in (4, 8, 9)] == [True, True, False]


def test_a_renamed_data_set_with_a_kept_person_passes_only_when_explained(tmp_path, out, options, models):
    both = scene(("hopper", 0), ("astronaut", 256))
    raw = fill(
        tmp_path / "raw", {"a.png": both, "b.png": portrait("hopper"), "l.csv": "path,subject\na.png,1\nb.png,2"}
    )
    keep = fill(tmp_path / "keep", {"her.jpg": portrait().rotate(4)})
    anonymize_folder(raw, out, replace(options, labels=raw / "l.csv", rename=True, keep=keep))
    choices = AuditOptions(models=models, max_match=100, labels=raw / "l.csv", mapping=tmp_path / "out.mapping.json")
    (leak,) = audit(raw, out, tmp_path / "report", choices)["leaks"]
    assert leak["reason"].startswith("the face at x 3")
    result = audit(raw, out, tmp_path / "report", replace(choices, keep=keep))
    assert (result["verdict"], result["kept"], result["faces"]) == ("pass", 1, 2)
