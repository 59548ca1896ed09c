"""Between an image in its own mode and the upright 8-bit RGB that the networks see."""

import cv2
import numpy as np
from PIL import Image, ImageOps

from anonymize.arrays import Array, Pixels
from anonymize.errors import FileError

MAX_PIXELS = 260_000_000
_DEEP = ("I;16", "I;16L", "I;16B", "I", "F")  # grey, with more than 8 bits


def check_size(image: Image.Image, frames: int = 1) -> None:
    if image.width * image.height * frames > MAX_PIXELS:
        size = f"{image.width} x {image.height}" + (f" x {frames} frames" if frames > 1 else "")
        raise FileError(f"{size} is past the limit of {MAX_PIXELS // 10**6} megapixels")


def close_alpha(values: Array, inside: Array) -> None:
    """A face can be drawn in the alpha channel alone, so its features are filled in. A cut-out keeps its edge."""
    if inside.any() and np.ptp(values[inside, -1]):
        kernel = np.ones((int(np.sqrt(inside.sum())) // 6 * 2 + 1,) * 2, np.uint8)
        values[inside, -1] = cv2.morphologyEx(np.ascontiguousarray(values[..., -1]), cv2.MORPH_CLOSE, kernel)[inside]


class Picture:
    """One frame. `pixels` is what it shows, and `repainted` puts changes back in its own mode."""

    def __init__(self, image: Image.Image) -> None:
        """The image is turned upright in place."""
        check_size(image)
        ImageOps.exif_transpose(image, in_place=True)
        if image.has_transparency_data and image.mode not in _DEEP:
            image = image.convert("LA" if image.mode in ("L", "LA", "1") else "RGBA")
            # What lies under full transparency is unseen, and may be a face that someone erased.
            image.paste(0, mask=image.getchannel("A").point(lambda alpha: 255 * (alpha == 0)))
        elif image.mode not in ("RGB", "L", "CMYK", *_DEEP):
            image = image.convert("L" if image.mode == "1" else "RGB")
        self.mode = image.mode
        self._original = None if self.mode in ("RGB", "L") else image.copy()
        if self.mode in _DEEP:
            levels = np.nan_to_num(np.asarray(image, np.float32))
            self._black, self._step = float(levels.min()), float(np.ptp(levels)) / 255 or 1
            image = Image.fromarray(((levels - self._black) / self._step).round().astype(np.uint8))
        self.pixels: Pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

    def repainted(self, pixels: Pixels, touched: Array) -> Image.Image:
        """A new image with no metadata, the same as the original wherever `touched` is 0."""
        painted = Image.fromarray(pixels)
        if self._original is None:
            return painted if self.mode == "RGB" else painted.convert(self.mode)
        values, inside = np.array(self._original), touched.astype(bool)
        if self.mode in _DEEP:
            values[inside] = np.asarray(painted.convert("L"))[inside] * self._step + self._black
        elif inside.any():
            colours = slice(-1 if self.mode.endswith("A") else None)
            values[inside, colours] = np.asarray(painted.convert(self.mode))[inside, colours]
            if self.mode.endswith("A"):
                close_alpha(values, inside)
        return Image.frombytes(self.mode, painted.size, values.tobytes())
