"""Colour photos with more than 8 bits a sample, which Pillow narrows to 8. Their samples are read a second time."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import Image
lazy import tifffile

from anonymize.arrays import Array, Pixels
from anonymize.media.frames import close_alpha

_BITS_PER_SAMPLE = 258


def bit_depth(image: Image.Image, path: Path) -> int:
    """Of a colour photo that is not yet loaded. Pillow keeps deep grey by itself."""
    if image.mode not in ("RGB", "RGBA"):
        return 8
    match image.format:
        case "PNG":
            return 16 if "16" in str(image.tile[0].args) else 8  # type: ignore[attr-defined]
        case "TIFF":
            return max(image.getexif().get(_BITS_PER_SAMPLE, [8]))
        case "PPM":
            return 16 if image.tile[0].args[-1] == 65535 else 8  # type: ignore[attr-defined]
        case "HEIF":
            return image.info["bit_depth"]
        case "AVIF":
            with path.open("rb") as file:
                flags = re.search(rb"av1C..(.)", file.read(1 << 16), re.DOTALL)
            return {0x40: 10, 0x60: 12}.get(flags[1][0] & 0x60, 8) if flags else 8
    return 8


def _swapped(samples: Array) -> Array:
    """Between RGB and OpenCV's BGR."""
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]]


def _pages(path: Path, kind: str, depth: int) -> list[Array]:
    if kind == "HEIF":
        return [np.array(page) for page in pillow_heif.open_heif(path, convert_hdr_to_8bit=False)]
    _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    return [_swapped(page) << (16 - depth) for page in pages if page.ndim == 3 and page.dtype == np.uint16]


def _turned_like(samples: Array, shown: Pixels) -> Array | None:
    """Readers differ in whether they apply a file's orientation, so the samples are laid over what Pillow showed."""
    best, least = None, 1.5
    for way in (np.rot90(side, turn) for side in (samples, samples[:, ::-1]) for turn in range(4)):
        if way.shape[:2] == shown.shape[:2]:
            if way.shape[2] == 4:
                way = np.where(way[..., 3:] >> 8, way, 0)
            if (difference := np.abs(way[::3, ::3, :3] / 257 - shown[::3, ::3]).mean()) < least:
                best, least = way, difference
    return best


def read_deep(path: Path, kind: str, depth: int, shown: Sequence[Pixels]) -> list[Array]:
    """16-bit samples for each frame, or none if they are not surely the pixels in which faces will be looked for."""
    pages = _pages(path, kind, depth)
    turned = [page for page in map(_turned_like, pages, shown, strict=False) if page is not None]
    return turned if len(turned) == len(shown) == len(pages) and (kind == "TIFF" or len(shown) == 1) else []


def repainted(samples: Array, pixels: Pixels, touched: Array) -> Array:
    result, inside = np.array(samples, order="C"), touched.astype(bool)
    result[inside, :3] = pixels[inside] * np.uint16(257)
    if result.shape[2] == 4:
        close_alpha(result, inside)
    return result


def encode_deep(pages: Sequence[Array], kind: str, depth: int, settings: dict[str, Any]) -> bytes:
    buffer, profile, first = io.BytesIO(), settings.get("icc_profile"), pages[0]
    if kind == "TIFF":
        with tifffile.TiffWriter(buffer) as tiff:
            for page in pages:
                tiff.write(
                    page, photometric="rgb", compression="zlib", iccprofile=profile, metadata=None, software=False
                )
    elif kind == "HEIF":
        heif = pillow_heif.from_bytes("RGBA"[: first.shape[2]] + ";16", first.shape[1::-1], first.tobytes())
        heif.save(buffer, **settings)
    else:
        options = (
            [cv2.IMWRITE_AVIF_DEPTH, depth, cv2.IMWRITE_AVIF_QUALITY, settings["quality"]] if kind == "AVIF" else []
        )
        metadata = [np.frombuffer(profile, np.uint8)] if profile else []
        kinds = [cv2.IMAGE_METADATA_ICCP] * len(metadata)
        buffer.write(cv2.imencodeWithMetadata(f".{kind}", _swapped(first >> (16 - depth)), kinds, metadata, options)[1])
    return buffer.getvalue()
