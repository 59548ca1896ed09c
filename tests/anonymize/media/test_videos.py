from dataclasses import replace

import numpy as np
import pytest
from clips import facts_of, read_clip, walk, write_clip
from folders import files_in
from portraits import change_in_face, landscape

from anonymize import Status, anonymize_folder
from anonymize.video.clips import Clip

HLG = {"colorspace": 9, "color_trc": 18, "color_primaries": 9}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.MOV", {"codec": "libx265", "pix_fmt": "yuv420p10le", "tags": HLG}),
        ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("a.mkv", {"times": [0, 33, 50, 200, 240, 500]}),
        ("b.mp4", {"times": [0, 33, 50, 200, 240, 500]}),
        ("a.webm", {"codec": "libvpx-vp9"}),
    ],
)
def test_a_clip_comes_back_the_same_but_for_its_face(tmp_path, out, options, name, settings):
    source = write_clip(tmp_path / name, walk(6), **settings)
    summary = anonymize_folder(source, out, options)
    assert (summary.undelivered, summary.replaced) == ([], 6)
    assert facts_of(out / name) == facts_of(source)
    assert b"SECRET" not in (out / name).read_bytes()
    for before, after in zip(read_clip(source), read_clip(out / name), strict=True):
        assert change_in_face(before, after) > 8
        difference = np.asarray(after, int) - before
        assert np.abs(difference[200:]).mean() < 3
        assert np.abs(difference[80:160, 70:145].mean((0, 1))).max() < 12  # The face keeps its colour.


@pytest.mark.parametrize("turn", [90, 180, -90])
def test_a_phone_held_sideways_plays_upright(tmp_path, out, options, turn):
    source = write_clip(tmp_path / "a.mp4", [frame.rotate(-turn, expand=True) for frame in walk(5)], turn=turn)
    assert anonymize_folder(source, out, options).replaced == 5
    assert facts_of(out / "a.mp4") == facts_of(source)
    assert change_in_face(walk(1)[0], read_clip(out / "a.mp4")[0]) > 8


def test_odd_sizes_and_other_codecs_are_taken(tmp_path, out, options):
    source = write_clip(tmp_path / "a.avi", [frame.crop((0, 0, 301, 255)) for frame in walk(5)], "ffv1", "bgr0")
    assert anonymize_folder(source, out, options).replaced == 5
    before, after = read_clip(source)[-1], read_clip(out / "a.avi")[-1]
    assert change_in_face(before, after) > 8
    assert np.abs(np.asarray(after, int) - before)[200:].mean() < 3


def test_sound_is_dropped_unless_it_is_asked_for(tmp_path, out, options):
    source = write_clip(tmp_path / "a.mp4", walk(5), sound=True)
    anonymize_folder(source, out, options)
    assert facts_of(out / "a.mp4")["streams"] == ["video"]
    anonymize_folder(source, out, replace(options, keep_audio=True))
    assert facts_of(out / "a.mp4")["streams"] == ["video", "audio"]
    assert b"SECRET" not in (out / "a.mp4").read_bytes()


def test_a_video_under_another_name_is_never_copied(tmp_path, out, options):
    write_clip(tmp_path / "raw" / "a.mp4", walk(5)).rename(tmp_path / "raw" / "a.dat")
    assert anonymize_folder(tmp_path / "raw", out, replace(options, copy=["*"])).replaced == 5


def test_bad_clips_are_named_and_leave_nothing(tmp_path, out, options):
    raw = tmp_path / "raw"
    write_clip(raw / "nobody.mp4", [landscape()] * 3)
    for name in ("cut.mp4", "cut.mkv"):
        data = write_clip(raw / name, walk(60), sound=True).read_bytes()
        (raw / name).write_bytes(data[: len(data) // 2])
    (raw / "playlist.mp4").write_text("ffconcat version 1.0\nfile nobody.mp4\n")
    found = {outcome.path: outcome.status for outcome in anonymize_folder(raw, out, options).undelivered}
    assert found == {"nobody.mp4": Status.WITHHELD} | dict.fromkeys(
        ("cut.mp4", "cut.mkv", "playlist.mp4"), Status.FAILED
    )
    assert not files_in(out)


def test_a_clip_that_changes_between_the_passes_is_not_delivered(tmp_path, out, options, monkeypatch):
    source, track = write_clip(tmp_path / "a.mkv", walk(4)), Clip.track
    monkeypatch.setattr(Clip, "track", lambda clip: (track(clip), write_clip(source, walk(9)))[0])
    (outcome,) = anonymize_folder(source, out, options).undelivered
    assert ("changed while" in outcome.reason, files_in(out)) == (True, set())
