"""Replaced faces that must not be taken for leaks."""

import numpy as np
from portraits import portrait

from eval.audit.examine import _recognisable
from eval.audit.versions import UNCHANGED, sameness
from eval.judges.finders import Face

FACE = Face(np.array([80.0, 70, 176, 166]), True, True)


def test_one_strong_edge_does_not_make_two_faces_the_same():
    photos = [np.array(portrait(name)) // 6 for name in ("astronaut", "hopper")]
    for photo in photos:
        photo[:, 156:] = 255
    assert sameness(photos[0], photos[0], FACE) > 0.99
    assert sameness(*photos, FACE) < UNCHANGED


def test_a_face_that_is_mostly_outside_is_not_given_to_a_recogniser():
    photo = np.array(portrait())
    assert _recognisable(FACE, photo)
    assert not _recognisable(Face(FACE.box - (140, 0, 140, 0), True, False), photo)
