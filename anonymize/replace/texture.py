"""What a camera, a print or a screen leaves on a face: cast, glare, grain and moiré. Anti-spoofing learns from them."""

import cv2
import numpy as np

from anonymize.arrays import Array
from anonymize.replace.blend import Chip
from anonymize.replace.guides import FEATHER, HOLE

CAST_CELL, GLARE_CELL = 32, 4  # chip pixels. Each is averaged over cells this wide, and then blurred.
GAINS = (0.3, 1.5), (0.5, 1.3), (0.4, 1.2)  # The least and most for colour, shading and detail.
CLIPPED, MAX_GLARE = 250, 40  # grey levels
MAX_TEXTURE = 3  # grey levels,
MAX_TEXTURE_SHARE = 0.08  # and against the face's contrast, so that a dark photo shows no ghost of it.
_TINT = np.eye(3, dtype=np.float32) - np.array([0.299, 0.587, 0.114], np.float32)  # RGB => RGB less its brightness


def _broad(image: Array, cell: int) -> Array:
    cells = cv2.resize(image, None, fx=1 / cell, fy=1 / cell, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(cells, (3, 3), 0.45), image.shape[1::-1])


def _bands(image: Array) -> tuple[Array, ...]:
    """Its cast, and the colour, shading and detail that lie on that."""
    cast, smooth = _broad(image, CAST_CELL), cv2.GaussianBlur(image, (7, 7), 1.5)
    colour = cv2.transform(rest := smooth - cast, _TINT)
    return cast, colour, rest - colour, image - smooth


def _as_strong(own: Array, wanted: Array, face: Array, limits: tuple[float, float]) -> Array:
    """What to add to `own`, to make it as strong inside the face as `wanted`. Only that one number is taken."""
    gain = cv2.norm(wanted, cv2.NORM_L1, face) / (cv2.norm(own, cv2.NORM_L1, face) + 1e-3)
    return own * (min(max(gain, limits[0]), limits[1]) - 1)


def _faint(image: Array, limit: float) -> Array:
    """Fine detail, which fades out wherever there is much of it: at an edge, a mole or a wrinkle."""
    detail = image - cv2.GaussianBlur(image, (5, 5), 1)
    busy = cv2.dilate(cv2.blur(np.abs(detail[..., 1]), (3, 3)), np.ones((3, 3), np.uint8))
    return detail.clip(-limit, limit) * _thrice((2 - busy / limit).clip(0, 1))


def _thrice(plane: Array) -> Array:
    """NumPy is slow to broadcast along an axis of three."""
    return cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB)


def with_traces(chip: Chip, generated: Array) -> Array:
    """The generated chip with the source's cast, contrast and glare, and with its faint texture in place of its own."""
    source, result = chip.pixels.astype(np.float32), np.array(generated, np.float32, order="C")
    inside = np.clip((HOLE + FEATHER - chip.distance) / FEATHER, 0, 1, dtype=np.float32)
    face = (chip.distance < -2).view(np.uint8)
    own, wanted = (_bands(image) for image in (result, source))
    change = wanted[0] - own[0]
    for new, old, limits in zip(own[1:], wanted[1:], GAINS, strict=True):
        change += _as_strong(new, old, face, limits)
    if chip.pixels.max() >= CLIPPED:
        clipped = _broad((chip.pixels >= CLIPPED).astype(np.float32), GLARE_CELL)
        change += (2 * clipped - 0.6).clip(0, 1) * np.minimum(262 - result, MAX_GLARE)
    contrast = cv2.meanStdDev(chip.pixels, mask=(chip.distance < 0).view(np.uint8))[1].mean()
    limit = min(MAX_TEXTURE, MAX_TEXTURE_SHARE * float(contrast)) + 1e-3
    return result + _thrice(inside) * (change + _faint(source, limit) - _faint(result, limit))
