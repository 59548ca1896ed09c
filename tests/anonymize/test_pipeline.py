from dataclasses import replace

import numpy as np
import pytest
from portraits import points_of, portrait, shapes_in

from anonymize import Method
from anonymize.devices.cpu import Cpu
from anonymize.faces.finds import SURE
from anonymize.pipeline import Frame, Pipeline
from anonymize.replace.cover import GREY
from anonymize.replace.painters import BlindPainter
from anonymize.replace.synthesise import Sitter

PHOTO = np.asarray(portrait())


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Method.GAN, False, Cpu(), None)


def assert_covered(rendered, reason):
    x, y = points_of(shapes_in(portrait())[0])[17:].astype(int).T
    assert [face.reason for face in rendered.faces] == [reason]
    assert (rendered.pixels[y, x] == GREY).all()


def with_generator(pipeline, generator, **changes):
    painter = replace(pipeline.synthesiser.painter, generator=generator)
    return replace(pipeline.synthesiser, painter=painter, **changes)


@pytest.mark.parametrize("disguise", [0, 12], ids=["a copy", "a brighter copy"])
def test_a_generator_that_leaks_is_asked_again_and_then_overruled(pipeline, monkeypatch, key, disguise):
    conditions = []

    def copier(chips, _distance, _drawing, condition):
        conditions.append(condition.tobytes())
        return [chips.astype(np.float32) + disguise]

    monkeypatch.setattr(pipeline, "synthesiser", with_generator(pipeline, copier))
    assert_covered(pipeline.render([Frame(PHOTO, "a")], key)[0], "too like the source")
    assert len(set(conditions)) == BlindPainter.attempts


def test_unchanged_pixels_fail_even_if_the_checker_is_blind(pipeline, monkeypatch, key):
    blind = with_generator(pipeline, lambda chips, *_: [chips.astype(np.float32)], too_alike=2)
    monkeypatch.setattr(pipeline, "synthesiser", blind)
    assert_covered(pipeline.render([Frame(PHOTO, "a")], key)[0], "too like the source")


def test_a_weak_find_is_covered_and_does_not_release_its_photo(pipeline, monkeypatch, key):
    ((find,),) = pipeline.find([PHOTO])
    monkeypatch.setattr(pipeline, "find", lambda *_: [[replace(find, score=SURE - 0.01)]])
    (rendered,) = pipeline.render([Frame(PHOTO, "a")], key)
    assert_covered(rendered, "weak find")
    assert not rendered.has_face


@pytest.mark.parametrize("output", [0, 1], ids=["points", "doubt"])
def test_landmarks_that_are_not_numbers_mean_a_cover(pipeline, monkeypatch, key, output):
    network = pipeline.outliner.network

    def broken(views):
        outputs = network(views)
        outputs[output] *= np.nan
        return outputs

    monkeypatch.setattr(pipeline, "outliner", replace(pipeline.outliner, network=broken))
    assert_covered(pipeline.render([Frame(PHOTO, "a")], key)[0], "no usable landmarks")


def test_a_result_does_not_depend_on_its_batch(pipeline, key):
    others = [Frame(np.asarray(portrait("hopper").resize(size)), "b") for size in [(256, 256), (300, 280)]]
    alone, together = (pipeline.render([*before, Frame(PHOTO, "a")], key)[-1] for before in ([], others))
    assert np.array_equal(alone.pixels, together.pixels)


@pytest.mark.parametrize(("shift", "faces"), [(0, 1), (0.55, 2)], ids=["inside the face", "at its edge"])
def test_a_second_find_is_covered_unless_the_new_face_hides_it(pipeline, monkeypatch, key, shift, faces):
    ((face,),) = pipeline.find([PHOTO])
    centre = face.centre + shift * face.sides * (1, 0)
    small = replace(face, box=np.r_[centre - 14, centre + 14])
    monkeypatch.setattr(pipeline, "find", lambda *_: [[face, small]])
    assert len(pipeline.render([Frame(PHOTO, "a")], key)[0].faces) == faces


def test_a_new_face_that_misses_its_find_is_not_trusted(pipeline, monkeypatch, key):
    ((face,),) = pipeline.find([PHOTO])
    monkeypatch.setattr(
        pipeline, "find", lambda *_: [[replace(face, box=face.box + np.tile(face.sides * (0.6, 0), 2))]]
    )
    monkeypatch.setattr("anonymize.faces.landmarks.Landmarks.objection", lambda *_: "")
    assert [face.reason for face in pipeline.render([Frame(PHOTO, "a")], key)[0].faces] == ["no usable landmarks"]


def test_with_no_check_even_a_copy_is_delivered(pipeline, monkeypatch, key):
    unchecked = with_generator(pipeline, lambda chips, *_: [chips.astype(np.float32)], too_alike=None)
    monkeypatch.setattr(pipeline, "synthesiser", unchecked)
    assert pipeline.render([Frame(PHOTO, "a")], key)[0].faces[0].replaced


def test_a_settled_pseudonym_that_fails_the_check_is_covered_and_not_changed(pipeline, monkeypatch, key):
    (face,) = pipeline.look([Frame(PHOTO, "a")])[0]
    persona, calls = pipeline.synthesiser.settle([Sitter(PHOTO, face.points, "ann")], key), []
    monkeypatch.setattr(pipeline, "synthesiser", with_generator(pipeline, lambda chips, *_: calls.append(1) or [chips]))
    assert_covered(pipeline.render([Frame(PHOTO, "a", (), persona)], key)[0], "too like the source")
    assert len(calls) == 1
