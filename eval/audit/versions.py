"""The versions of a photo that are set beside the audited one, and how much a version differs from its original."""

from collections.abc import Sequence

import cv2
import numpy as np

from anonymize.arrays import Pixels
from anonymize.faces.finds import Find
from anonymize.faces.warp import region_around
from anonymize.options import Method
from anonymize.replace.cover import cover
from eval.judges.finders import Face

ORIGINAL, OUTPUT, BLANKED = "original", "output", "blanked"
BASELINES = {"blurred": Method.BLUR, "pixelated": Method.PIXELATE}
SKIN = (170, 130, 110)
UNCHANGED = 0.94  # `sameness` from which a face was left as it was
NOTICEABLE = 16  # grey levels: more than saving a JPEG again changes


def blanked(photo: Pixels, face: Face) -> Pixels:
    """Jaw to forehead in one colour. What still matches is hair, ears and scene."""
    if face.points is None:
        radii = int(face.size / 2), int(face.size * 0.6)
        outline = np.array(cv2.ellipse2Poly(face.centre.astype(int).tolist(), radii, 0, 0, 360, 10))
    else:
        raised = face.points[17:27] - (0, 0.18 * np.ptp(face.points[:, 1]))
        outline = np.vstack([face.points[:17], raised])
    return cv2.fillConvexPoly(photo.copy(), cv2.convexHull(np.array(outline, np.int32)), SKIN)


def obscured(photo: Pixels, face: Face, method: Method) -> Pixels:
    """As `anonymize --method` would leave it."""
    patch, result = (
        cover(photo, Find(face.box - (0, 0.25 * face.size, 0, 0), np.zeros((5, 2)), 1), method),
        photo.copy(),
    )
    cv2.copyTo(patch.pixels, patch.core, result[patch.region])
    return result


def sameness(original: Pixels, output: Pixels, face: Face) -> float:
    """The correlation of eyes, nose and mouth, with light and fine grain taken out. A copy gives 1, even retouched."""
    region = region_around(face.centre + 0.36 * face.size * np.array([(-1, -1), (1, 1)]), 0, original.shape)
    side, bands = min(32, round(0.72 * face.size)), []
    for photo in (original, output):
        whole = cv2.cvtColor(photo[region], cv2.COLOR_RGB2GRAY).astype(np.float32)
        grey = cv2.resize(whole, (side, side), interpolation=cv2.INTER_AREA)
        band = cv2.GaussianBlur(grey, (0, 0), 0.8) - cv2.GaussianBlur(grey, (0, 0), 2.5)
        limit = max(float(np.quantile(abs(band), 0.75)), 1)  # Or one strong edge, such as an ear, would decide.
        bands.append(band.clip(-limit, limit))
    return float((bands[0] * bands[1]).sum() / (cv2.norm(bands[0]) * cv2.norm(bands[1]) + 1e-3))


def background_kept(original: Pixels, output: Pixels, faces: Sequence[Face]) -> float:
    """The share of pixels away from every face that did not noticeably change."""
    away = np.ones(original.shape[:2], bool)
    for face in faces:
        away[region_around(face.box.reshape(2, 2), 0.5 * face.size, original.shape)] = False
    changed = cv2.cvtColor(cv2.absdiff(original, output), cv2.COLOR_RGB2GRAY) > NOTICEABLE
    return float(1 - changed[away].mean()) if away.any() else np.nan
