import io

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin
from portraits import portrait

from eval.audit.metadata import metadata_in


def exif(**tags):
    made = Image.Exif()
    made.update({int(tag[1:]): value for tag, value in tags.items()})
    return made


def with_thumbnail():
    """A first directory with no entries, and a second that points at a JPEG."""
    portrait().resize((32, 32)).save(small := io.BytesIO(), "JPEG")
    entries = b"".join(t.to_bytes(2) + b"\0\4\0\0\0\1" + v.to_bytes(4) for t, v in ((513, 44), (514, small.tell())))
    return b"Exif\0\0MM\0*\0\0\0\x08\0\0\0\0\0\x0e\0\2" + entries + bytes(4) + small.getvalue()


TEXT = PngImagePlugin.PngInfo()
TEXT.add_text("Author", "someone")


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("a.jpg", {"exif": exif(t34853={1: "N", 2: (1.0, 2.0, 3.0)})}, "a GPS position"),
        ("a.jpg", {"exif": with_thumbnail()}, "an EXIF thumbnail"),
        ("a.webp", {"exif": exif(t315="someone")}, "EXIF (Artist)"),
        ("a.jpg", {"xmp": b"<x/>"}, "XMP"),
        ("a.jpg", {"comment": "someone"}, "a comment"),
        ("a.mpo", {"save_all": True, "append_images": [portrait()]}, "a second image"),
        ("a.png", {"pnginfo": TEXT}, "text chunks"),
        ("a.heic", {"thumbnails": [64]}, "a thumbnail, depth or gain image"),
    ],
)
def test_what_is_hidden_is_named(tmp_path, name, settings, expected):
    portrait().save(tmp_path / name, **settings)
    assert expected in metadata_in(tmp_path / name)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "avif", "heic"])
def test_a_colour_profile_and_an_orientation_are_no_leak(tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    portrait().save(
        path := tmp_path / f"a.{suffix}", icc_profile=profile, exif=exif(t274=1).tobytes(), progressive=True
    )
    assert metadata_in(path) == []


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_second_file_after_the_first(tmp_path, suffix):
    portrait().save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(2 * path.read_bytes())
    assert "after the end" in metadata_in(path)[0]


def test_a_face_under_transparency(tmp_path):
    Image.fromarray(np.dstack([portrait(), np.zeros((256, 256), np.uint8)])).save(tmp_path / "a.png")
    assert metadata_in(tmp_path / "a.png") == ["a picture under its transparent area"]
