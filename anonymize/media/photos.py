"""A photo file is a stream of frames. It is written back from their pixels alone, so nothing hidden comes along."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence, JpegImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from anonymize.errors import FileError
from anonymize.media.frames import MAX_PIXELS, Picture, check_size

register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below what phones take.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "PPM", "GIF")
_LOSSY_QUALITY = 92


class NotAPhotoError(FileError):
    pass


@dataclass(frozen=True)
class Photo:
    pictures: list[Picture]
    format: str
    settings: dict[str, Any]  # for the encoder

    def encode(self, images: Sequence[Image.Image]) -> bytes:
        more = {"save_all": True, "append_images": images[1:]} if len(images) > 1 else {}
        images[0].save(buffer := io.BytesIO(), self.format, **self.settings | more)
        return buffer.getvalue()


def read_photo(path: Path) -> Photo:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            settings = _settings(image, path)
            # A JPEG's further images are previews, depth or gain maps, and are dropped.
            if image.format in ("JPEG", "MPO") or (count := getattr(image, "n_frames", 1)) == 1:
                return Photo([Picture(image)], "JPEG" if image.format == "MPO" else str(image.format), settings)
            pictures, durations, pixels = [], [], 0
            check_size(image, 1 if image.format == "TIFF" else count)
            for frame in ImageSequence.Iterator(image):
                if (pixels := pixels + frame.width * frame.height) > MAX_PIXELS:
                    raise FileError(f"its pages together are past the limit of {MAX_PIXELS // 10**6} megapixels")
                pictures.append(Picture(frame.copy()))
                durations.append(frame.info.get("duration", 0))
            return Photo(pictures, str(image.format), settings | {"duration": durations})
    except UnidentifiedImageError as error:
        raise NotAPhotoError(
            "not a photo in a supported format" if path.stat().st_size else "the file is empty"
        ) from error
    except Image.DecompressionBombError as error:
        raise FileError(f"it is past the limit of {MAX_PIXELS // 10**6} megapixels") from error


def _settings(image: Image.Image, path: Path) -> dict[str, Any]:
    """What keeps the file's quality and look. The colour profile is the only thing kept beside the pixels."""
    settings = {name: image.info[name] for name in ("icc_profile", "loop") if image.info.get(name) is not None}
    match image:
        case JpegImagePlugin.JpegImageFile():
            return settings | {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
        case Image.Image(format="WEBP"):
            return settings | {"lossless": _is_lossless_webp(path), "quality": _LOSSY_QUALITY}
        case Image.Image(format="AVIF" | "HEIF"):
            return settings | {"quality": _LOSSY_QUALITY}
        case Image.Image(format="TIFF") if image.info.get("compression") != "raw":
            return settings | {"compression": "tiff_adobe_deflate"}
        case Image.Image(format="PNG"):
            return settings | {"compress_level": 3}
        case Image.Image(format="GIF") if "transparency" in image.info:
            return settings | {"disposal": 2}
    return settings


def _is_lossless_webp(path: Path) -> bool:
    """Pillow does not say. The name of the first chunk of pixels does."""
    data, at = path.read_bytes(), 12
    while (name := data[at : at + 4]) not in (b"VP8 ", b"VP8L", b""):
        at += 24 if name == b"ANMF" else 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return name == b"VP8L"
