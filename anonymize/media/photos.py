"""A photo file is a stream of frames. It is written back from their pixels alone, so nothing hidden comes along."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageSequence, JpegImagePlugin, PngImagePlugin, UnidentifiedImageError
from pillow_heif import register_heif_opener

from anonymize.arrays import Array, Pixels
from anonymize.errors import FileError, NotMediaError
from anonymize.media import deep
from anonymize.media.frames import MAX_PIXELS, Picture, check_size
from anonymize.media.palettes import repalettised

register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below what phones take.
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "PPM", "GIF")
_LOSSY_QUALITY = 92
_KEPT = ("icc_profile", "nclx_profile", "progressive", "loop")


@dataclass(frozen=True)
class Photo:
    pictures: list[Picture]
    format: str
    settings: dict[str, Any]  # for the encoder
    mode: str
    depth: int = 8
    samples: list[Array] = field(default_factory=list)  # for each frame, if it is colour deeper than 8 bits

    def encode(self, frames: Sequence[tuple[Pixels, Array]]) -> bytes:
        """From each frame's new pixels, and where they were touched."""
        if self.samples:
            pages = [deep.repainted(samples, *frame) for samples, frame in zip(self.samples, frames, strict=True)]
            return deep.encode_deep(pages, self.format, self.depth, self.settings)
        images = [picture.repainted(*frame) for picture, frame in zip(self.pictures, frames, strict=True)]
        if self.format == "GIF" or (self.mode == "P" and (len(images) == 1 or self.format == "TIFF")):
            images = [repalettised(image, touched) for image, (_, touched) in zip(images, frames, strict=True)]
        elif self.mode == "1" and len(images) == 1 and images[0].mode == "L":
            images = [images[0].convert("1", dither=Image.Dither.NONE)]
        more = {"save_all": True, "append_images": images[1:]} if len(images) > 1 else {}
        images[0].save(buffer := io.BytesIO(), self.format, **self.settings | more)
        return buffer.getvalue()


def _read(image: Image.Image, settings: dict[str, Any]) -> Photo:
    kind, mode = "JPEG" if image.format == "MPO" else str(image.format), image.mode
    # A JPEG's further images are previews, depth or gain maps, and are dropped.
    if kind == "JPEG" or (count := getattr(image, "n_frames", 1)) == 1:
        return Photo([Picture(image)], kind, settings, mode)
    pictures, durations, pixels = [], [], 0
    check_size(image, 1 if kind == "TIFF" else count)
    for frame in ImageSequence.Iterator(image):
        if (pixels := pixels + frame.width * frame.height) > MAX_PIXELS:
            raise FileError(f"its pages together are past the limit of {MAX_PIXELS // 10**6} megapixels")
        pictures.append(Picture(frame.copy()))
        durations.append(frame.info.get("duration", 0))
    return Photo(pictures, kind, settings | {"duration": durations}, mode)


def read_photo(path: Path) -> Photo:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            depth, photo = deep.bit_depth(image, path), _read(image, _settings(image, path))
        if depth <= 8:
            return photo
        return replace(
            photo, depth=depth, samples=deep.read_deep(path, photo.format, depth, [p.pixels for p in photo.pictures])
        )
    except UnidentifiedImageError as error:
        raise NotMediaError(
            "not a photo in a supported format" if path.stat().st_size else "the file is empty"
        ) from error
    except Image.DecompressionBombError as error:
        raise FileError(f"it is past the limit of {MAX_PIXELS // 10**6} megapixels") from error


def _settings(image: Image.Image, path: Path) -> dict[str, Any]:
    """What keeps the file's quality and look. The colour profile is the only thing kept beside the pixels."""
    settings = {name: image.info[name] for name in _KEPT if image.info.get(name) is not None}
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
            return settings | {"compress_level": 3, "pnginfo": _colour_chunks(image.info)}
        case Image.Image(format="GIF") if "transparency" in image.info:
            return settings | {"disposal": 2}
    return settings


def _colour_chunks(info: dict[Any, Any]) -> PngImagePlugin.PngInfo:
    """What a PNG without a profile says of its colours."""
    chunks = PngImagePlugin.PngInfo()
    for chunk, name in ((b"gAMA", "gamma"), (b"cHRM", "chromaticity")):
        if name in info:
            chunks.add(chunk, np.round(np.array(info[name], ndmin=1) * 100_000).astype(">u4").tobytes())
    if "srgb" in info:
        chunks.add(b"sRGB", bytes([info["srgb"]]))
    return chunks


def _is_lossless_webp(path: Path) -> bool:
    """Pillow does not say. The name of the first chunk of pixels does."""
    data, at = path.read_bytes(), 12
    while (name := data[at : at + 4]) not in (b"VP8 ", b"VP8L", b""):
        at += 24 if name == b"ANMF" else 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return name == b"VP8L"
