from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image
from portraits import SAMPLES, points_of, portrait, shapes_in

from anonymize.devices.cpu import Cpu
from anonymize.devices.cuda import Cuda
from anonymize.faces.align import CHIP, to_chip, transform
from anonymize.faces.warp import warp
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.replace.blend import MAX_GRAIN, Chip, blend
from anonymize.replace.detail import with_detail
from anonymize.replace.guides import MEASURED, PEN, SHAPE_CODE, ShapeBasis, distance_to_outline, gaze_of
from anonymize.replace.pseudonyms import draw_pseudonym, likely_pseudonyms
from anonymize.replace.texture import with_traces

POINTS = points_of(shapes_in(portrait())[0])


def chip_of(photo, points):
    matrix = to_chip(points)
    pixels = warp(photo, matrix, (CHIP, CHIP), sharp=True)
    return Chip(photo, points, matrix, pixels, distance_to_outline(transform(matrix, points)))


def test_the_generator_cannot_see_the_face():
    chip, generator = chip_of(np.asarray(portrait()), POINTS), Cuda("cpu").load(read_weights(Kind.GENERATOR))
    told = read_weights(Kind.GENERATOR).tensors["net.style.0.weight"].shape[1] - MEASURED
    inverted = chip.pixels.copy()
    inverted[40:56, 36:56] = inverted[40:56, 36:56][::-1, ::-1]  # An eye, upside down: the same light.
    guides = chip.distance, PEN.draw(transform(chip.matrix, POINTS)).astype(np.float32), np.zeros(told, np.float32)
    ((first, second),) = generator(np.stack([chip.pixels, inverted]), *(np.stack([g, g]) for g in guides))
    assert np.abs(chip.pixels.astype(int) - inverted).max() > 80
    assert np.abs(first - second).max() < 5


@pytest.mark.parametrize("device", [Cpu(), Cuda("cpu")], ids=["numpy", "torch"])
def test_a_large_face_keeps_its_grain_and_loses_its_mole_with_no_seam(device):
    photo = np.random.default_rng(0).normal(140, 3, (2048, 2048, 1)).repeat(3, 2).astype(np.uint8)
    x, y = (POINTS[30] * 8).astype(int).tolist()
    chip = chip_of(cv2.circle(photo, (x, y), 2, (20, 20, 20), cv2.FILLED), POINTS * 8)
    result = np.where(chip.distance[..., None] < 2, np.uint8(140), chip.pixels)
    (patch,) = blend(device, [chip], [result])
    inside = patch.pixels[patch.core > 0].astype(int)
    assert 2 < inside.std() < 4
    assert inside.min() >= 140 - 3 * MAX_GRAIN
    assert np.abs(patch.pixels.astype(int) - photo[patch.region])[patch.reach == 0].max() <= 2


def test_no_build_changes_the_pose():
    shapes, rng = ShapeBasis(**read_weights(Kind.GENERATOR).group("shapes.")), np.random.default_rng(0)
    pose = shapes.pose(transform(to_chip(POINTS), POINTS))
    first, second = (shapes.landmarks(pose, rng.standard_normal(SHAPE_CODE)) for _ in range(2))
    assert np.abs(first - second).max() > 0.5
    assert np.abs(shapes.pose(first) - pose)[:6].max() < 0.01


def test_a_stored_key_gives_the_codes_that_it_always_gave(key):
    assert draw_pseudonym(key, "0 a.jpg", 0).identity[:3].tolist() == pytest.approx([-1.1793, 1.6189, -0.924], abs=1e-3)


def test_just_the_pseudonyms_that_lean_toward_the_source_are_passed_over(key):
    offered = islice(likely_pseudonyms(key, "a", np.eye(64, 2), np.array([1, 0])), 10)
    away = [code for number in range(60) if (code := draw_pseudonym(key, "a", number).identity)[0] <= 0]
    assert np.array_equal([pseudonym.identity for pseudonym in offered], away[:10])


@pytest.mark.parametrize("leanings", [None, np.full((64, 2), np.nan)], ids=["none", "not numbers"])
def test_without_leanings_every_pseudonym_is_offered_in_order(key, leanings):
    for number, pseudonym in enumerate(islice(likely_pseudonyms(key, "a", leanings, np.ones(2)), 5)):
        assert np.array_equal(pseudonym.identity, draw_pseudonym(key, "a", number).identity)


def test_cast_glare_and_moire_go_onto_the_new_face_and_a_mole_does_not():
    plain = chip_of(np.asarray(portrait()), POINTS)
    moire = np.tile(np.array([1, -1], np.int16), (CHIP, CHIP // 2))[..., None]
    source = (np.array([110, 130, 170]) + moire).astype(np.uint8)
    source[40:56, 72:92], source[80:82, 50:52] = 255, 20
    result = with_traces(replace(plain, pixels=source), np.full((CHIP, CHIP, 3), 128.0))
    assert result[70, 64, 2] - result[70, 64, 0] > 45
    assert result[48, 82].min() > 150
    assert np.abs(np.diff(result[70, 56:72, 1])).mean() == pytest.approx(2, abs=0.5)
    assert np.abs(result[80:82, 50:52, 1] - result[84:86, 50:52, 1]).max() < 3


def test_the_colour_of_the_sources_lips_stays_behind():
    source = np.full((CHIP, CHIP, 3), 128, np.uint8)
    source[84:92, 52:76] = 190, 100, 110
    result = with_traces(replace(chip_of(np.asarray(portrait()), POINTS), pixels=source), np.full(source.shape, 128.0))
    assert result[88, 64, 0] - result[88, 64, 1] < 15


def test_a_blurred_source_softens_the_new_face():
    chip = chip_of(np.asarray(portrait()), POINTS)
    result = with_traces(replace(chip, pixels=cv2.GaussianBlur(chip.pixels, (0, 0), 2)), chip.pixels)
    before, after = (np.abs(np.diff(x[40:100, 40:90, 1].astype(float), 2)).mean() for x in (chip.pixels, result))
    assert after < 0.6 * before


def test_a_high_forehead_ends_inside_the_chip():
    assert distance_to_outline(transform(to_chip(POINTS), POINTS) - (0, 20))[0].min() >= 5.9


@pytest.mark.parametrize(("blur", "least", "most"), [(0.01, 1.3, 9), (8, 0, 1.2)], ids=["sharp", "blurred"])
def test_a_large_face_gets_detail_only_if_its_source_has_some(blur, least, most):
    def sharpness(image):
        return cv2.Laplacian(cv2.GaussianBlur(image[120:300, 130:250, 1].astype(float), (0, 0), 1), -1).std()

    with Image.open(SAMPLES / "hopper.jpg") as sample:
        photo = np.array(sample.convert("RGB"))
    chip = chip_of(cv2.GaussianBlur(photo, (0, 0), blur), points_of(shapes_in(Image.fromarray(photo))[0]))
    device, small = Cpu(), chip_of(np.asarray(portrait()), POINTS)
    enlarged, same = with_detail(device, device.load(read_weights(Kind.ENLARGER)), [chip, small], [small.pixels] * 2)
    assert same is small.pixels
    assert (
        least
        < sharpness(enlarged) / sharpness(cv2.resize(small.pixels, enlarged.shape[:2], interpolation=cv2.INTER_CUBIC))
        < most
    )


def test_gaze_follows_the_irises():
    points, gazes = transform(to_chip(POINTS), POINTS), []
    for shift in (-4, 0, 4):
        chip = np.full((CHIP, CHIP, 3), 220, np.uint8)
        for eye in (points[36:42], points[42:48]):
            cv2.circle(
                chip, (eye.mean(0) + np.array([shift, 0])).round().astype(int).tolist(), 3, (30, 30, 30), cv2.FILLED
            )
        gazes.append(gaze_of(chip, points))
    assert gazes[0] + 1 < gazes[1] < gazes[2] - 1
