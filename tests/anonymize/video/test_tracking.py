import numpy as np
import pytest
from clips import read_clip, scene, walk, write_clip
from PIL import Image, ImageFilter, ImageOps
from portraits import change_in_face, landscape, points_of, shapes_in

import anonymize.pipeline
from anonymize import anonymize_folder
from anonymize.faces.face import Face
from anonymize.faces.finds import Find
from anonymize.loading import pipeline_for
from anonymize.video.casting import people_in
from anonymize.video.clips import Clip
from anonymize.video.flow import Glimpse
from anonymize.video.tracker import Tracker


def middle(frame, clean):
    """The pixels of `frame` where `clean` has its eyes, nose and mouth."""
    points = points_of(shapes_in(clean)[0])[17:].astype(int)
    return np.asarray(frame.crop([*points.min(0).tolist(), *points.max(0).tolist()]), float)


@pytest.mark.parametrize("missed", [range(10), range(8, 18), range(16, 26), range(3, 24)])
def test_frames_that_the_detector_misses_are_covered(tmp_path, out, options, monkeypatch, missed):
    """A white corner tells this detector to see nothing."""
    frames, find = walk(26), anonymize.pipeline.Pipeline.find

    def blinded(self, photos, effort):
        return [[] if p[-8:, -8:].min() > 240 else f for p, f in zip(photos, find(self, photos, effort), strict=True)]

    monkeypatch.setattr(anonymize.pipeline.Pipeline, "find", blinded)
    for number in missed:
        frames[number].paste("white", (432, 240, 448, 256))
    anonymize_folder(write_clip(tmp_path / "a.mp4", frames), out, options)
    for number, (before, after) in enumerate(zip(frames, read_clip(out / "a.mp4"), strict=True)):
        assert middle(after, before).std() < 4 if number in missed else change_in_face(before, after) > 8


@pytest.mark.parametrize(
    "spoil", [lambda f: f.point(lambda v: v // 24), lambda f: f.filter(ImageFilter.BoxBlur((30, 0)))]
)
def test_dark_or_smeared_frames_show_nothing_of_the_face(tmp_path, out, options, spoil):
    clean = walk(20)
    frames = [spoil(frame) if 5 <= number < 15 else frame for number, frame in enumerate(clean)]
    anonymize_folder(write_clip(tmp_path / "a.mp4", frames), out, options)
    for number, after in enumerate(read_clip(out / "a.mp4")):
        old, new = (middle(frame, clean[number]) for frame in (frames[number], after))
        assert np.abs(old - new).mean() > 0.2 * old.std()


def test_a_still_face_does_not_flicker(tmp_path, out, options):
    anonymize_folder(write_clip(tmp_path / "a.mp4", frames := walk(12)), out, options)
    faces = [np.asarray(f, float)[70:150, 70 + 3 * n : 130 + 3 * n] for n, f in enumerate(read_clip(out / "a.mp4"))]
    assert np.abs(np.diff(faces, axis=0)).mean() < 4 < change_in_face(frames[0], read_clip(out / "a.mp4")[0])


def people(path, options):
    tracks = Clip(path, pipeline_for(options)).track()
    return [sorted(number for track in person for number in track.seen) for person in people_in(tracks)], tracks


def test_a_person_keeps_a_pseudonym_across_cuts_and_another_gets_their_own(tmp_path, options):
    other = [scene(("hopper", 30)).transpose(Image.Transpose.FLIP_LEFT_RIGHT) for _ in range(5)]
    seen, _ = people(write_clip(tmp_path / "a.mp4", walk(5) + other + walk(5)), options)
    assert seen == [[*range(5), *range(10, 15)], [*range(5, 10)]]


def test_two_people_who_cross_keep_their_own(tmp_path, options):
    frames = [scene(("hopper", 280 - 8 * n), ("astronaut", 8 * n)) for n in range(36)]
    _, tracks = people(write_clip(tmp_path / "a.mp4", frames), options)
    ends = {
        tuple(t.seen[n].numbers[0] > 200 for n in sorted(t.seen) if n in (0, 35))
        for p in people_in(tracks)
        for t in p[:1]
    }
    assert len(people_in(tracks)) == 2
    assert (False, True) in ends


def test_frames_with_nobody_are_left_as_they_are(tmp_path, out, options):
    empty = landscape().resize((448, 256))
    anonymize_folder(write_clip(tmp_path / "a.mp4", walk(5) + [empty] * 25), out, options)
    assert np.abs(np.asarray(read_clip(out / "a.mp4")[-1], int) - empty).max() < 20


def test_one_of_two_people_who_is_smeared_in_an_animation_is_covered(tmp_path, out, options):
    frames = [scene(("hopper", 0), ("astronaut", 250 + n)) for n in range(3)]
    frames[1].paste(frames[1].filter(ImageFilter.BoxBlur((30, 0))).crop((200, 0, 448, 256)), (200, 0))
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    anonymize_folder(tmp_path / "a.png", out, options)
    with Image.open(out / "a.png") as output:
        output.seek(1)
        assert np.ptp(np.asarray(output.convert("RGB"))[90:150, 305:355]) == 0


def test_a_jolt_is_no_cut_and_a_still_face_is_covered_from_the_start():
    still, jolted = (Glimpse.of(np.asarray(frame)) for frame in (walk(1)[0], ImageOps.invert(walk(1)[0])))
    face, tracker = Face(np.zeros((1, 1, 3)), Find(np.array([60.0, 60, 150, 170]), np.zeros((5, 2)), 0.99)), Tracker()
    for glimpse, faces, count in ((still, [], 150), (still, [face], 2), (jolted, [], 10), (still, [face], 2)):
        for _ in range(count):
            tracker.add(glimpse, faces)
    assert still.cuts_to(jolted)
    assert [sorted(track.seen | track.gaps) for track in tracker.tracks] == [[*range(164)]]
