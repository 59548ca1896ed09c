"""What a photo or video file holds beside the pixels that it shows."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ExifTags import IFD

from anonymize.media.videos import open_video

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
_TRACKS = {"audio": "a sound track", "video": "cover art or a second video", "subtitle": "subtitles"}
_PLAIN_TAGS = set(
    "major_brand minor_version compatible_brands encoder software duration language handler_name vendor_id".split()
)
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


def is_video(path: Path) -> bool:
    """Of a file that is known to be a photo or a video."""
    try:
        Image.open(path).close()
    except UnidentifiedImageError:
        return True
    return False


def metadata_in_video(path: Path, *, keep_audio: bool) -> list[str]:
    with open_video(path) as video:
        streams = list(video.container.streams)
        found = [_TRACKS.get(s.type, "a data track") for s in streams if s is not video.stream]
        tags = {tag.lower() for owner in (video.container.metadata, *(s.metadata for s in streams)) for tag in owner}
    if telling := sorted(tags - _PLAIN_TAGS):
        found.append(
            "a GPS position" if any("location" in tag for tag in telling) else f"tags ({', '.join(telling[:4])})"
        )
    return [kind for kind in dict.fromkeys(found) if not (keep_audio and kind == _TRACKS["audio"])]


def metadata_in(path: Path) -> list[str]:
    with Image.open(path) as image:
        return list(dict.fromkeys(_hidden(image, path)))
