"""What a photo file holds beside the pixels that it shows."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from PIL.ExifTags import IFD

# Tags that only say how to read or show the pixels.
_LAYOUT = re.compile(
    r"Image(Width|Length)|BitsPerSample|Compression|Photometric|Strip|Tile|Orientation|Sample|Resolution|Planar|"
    r"Predictor|ColorMap|YCbCr|ReferenceBlackWhite|InterColorProfile|FillOrder|SubfileType|PageNumber|JPEGTables|"
    r"ExifOffset|ExifVersion|ColorSpace|ExifImage(Width|Height)|ComponentsConfiguration|FlashPixVersion|InkSet"
)
_NAMED = {
    "xmp": "XMP",
    "XML:com.adobe.xmp": "XMP",
    "photoshop": "a Photoshop block",
    "comment": "a comment",
    "metadata": "other metadata",
}
_PLAIN_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE", b"Adobe", b"Exif", b"MPF", b"Photoshop", b"http://ns.adobe.com/xap")


def _in_exif(exif: Image.Exif) -> Iterator[str]:
    if exif.get_ifd(IFD.GPSInfo):
        yield "a GPS position"
    if ExifTags.Base.JpegIFOffset in exif.get_ifd(IFD.IFD1):
        yield "an EXIF thumbnail"
    names = {ExifTags.TAGS.get(tag, f"tag {tag}") for tag in (*exif, *exif.get_ifd(IFD.Exif))} - {"GPSInfo"}
    if telling := sorted(name for name in names if not _LAYOUT.search(name)):
        yield f"EXIF ({', '.join(telling[:4])}{', …' * (len(telling) > 4)})"


def _after_the_end(data: bytes, kind: str | None) -> bytes:
    if kind == "PNG":
        return data.partition(b"IEND\xaeB`\x82")[2]
    if kind != "JPEG":
        return b""
    at, marker = 2, re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
    while (found := marker.search(data, at)) and found[0] != b"\xff\xd9":
        at = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
    return data[found.end() :] if found else b""


def _hidden(image: Image.Image, path: Path) -> Iterator[str]:
    yield from _in_exif(image.getexif())
    yield from (title for name, title in _NAMED.items() if image.info.get(name))
    if getattr(image, "text", None):
        yield "text chunks"
    if any(name != "COM" and not data.startswith(_PLAIN_SEGMENTS) for name, data in getattr(image, "applist", ())):
        yield "a maker's own JPEG segment"
    if image.format == "MPO":
        yield "a second image"
    if _after_the_end(path.read_bytes(), image.format).strip(b"\0\r\n\xff"):
        yield "data after the end of the image, such as a motion photo's video"
    if image.format == "HEIF" and any(map(image.info.get, ("thumbnails", "depth_images", "aux"))):
        yield "a thumbnail, depth or gain image"
    if image.mode in ("RGBA", "LA"):
        unseen = np.asarray(image.convert("L"))[np.asarray(image.getchannel("A")) == 0]
        if unseen.size > 1000 and len(np.unique(unseen)) > 32 and image.format != "WEBP":  # WebP makes some up.
            yield "a picture under its transparent area"


def metadata_in(path: Path) -> list[str]:
    with Image.open(path) as image:
        return list(dict.fromkeys(_hidden(image, path)))
