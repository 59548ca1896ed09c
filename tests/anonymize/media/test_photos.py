import io

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin
from portraits import change_in_face, landscape, portrait

import anonymize.media.photos  # noqa: F401  Lets Pillow write HEIC.
from anonymize import Status, anonymize_folder


@pytest.fixture
def through(tmp_path, options):
    """Save an image, anonymize the file, and open the output."""

    def run(image, name, **settings):
        image.save(tmp_path / name, **settings)
        assert anonymize_folder(tmp_path / name, tmp_path / "out", options).undelivered == []
        return Image.open(tmp_path / "out" / name)

    return run


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"a.{suffix}", "RGB") for suffix in ("jpg", "png", "webp", "avif", "heic", "tif", "bmp", "gif")),
        *[("a.jpg", "CMYK"), ("a.jpg", "L"), ("a.png", "RGBA"), ("a.png", "P"), ("a.pgm", "L")],
    ],
)
def test_each_format_comes_back_with_another_face(through, tmp_path, name, mode):
    with through(portrait().convert(mode), name) as output, Image.open(tmp_path / name) as source:
        assert (output.format, output.size) == (source.format, source.size)
        assert change_in_face(source, output) > 8


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(through, orientation):
    upright, exif = portrait().crop((0, 0, 256, 230)), Image.Exif()
    stored = upright.copy()
    stored.getexif()[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    exif[ExifTags.Base.Orientation] = orientation
    with through(ImageOps.exif_transpose(stored), "a.jpg", exif=exif, quality=95) as output:
        assert not output.getexif()
        assert np.abs(np.asarray(output, int) - upright)[200:].mean() < 3
        assert change_in_face(upright, output) > 8


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tif"])
def test_no_metadata_gets_through(through, tmp_path, suffix):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Artist] = "SECRET"
    text.add_text("Author", "SECRET")
    through(
        portrait(), f"a.{suffix}", exif=exif.tobytes(), xmp=b"<x>SECRET</x>", comment="SECRET", pnginfo=text
    ).close()
    assert b"SECRET" in (tmp_path / f"a.{suffix}").read_bytes()
    assert b"SECRET" not in (tmp_path / "out" / f"a.{suffix}").read_bytes()


def test_a_jpeg_keeps_its_quality_and_loses_its_second_image(through, tmp_path):
    settings = {"format": "MPO", "save_all": True, "append_images": [portrait()], "quality": 61}
    with through(portrait(), "a.jpg", **settings) as output, Image.open(tmp_path / "a.jpg") as source:
        assert (output.format, output.quantization) == ("JPEG", source.quantization)
    assert (tmp_path / "out" / "a.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


def test_a_face_under_full_transparency_is_erased(through):
    both = Image.new("RGBA", (512, 256))
    both.paste(portrait())
    both.paste(Image.merge("RGBA", (*portrait("hopper").split(), Image.new("L", (256, 256)))), (256, 0))
    with through(both, "a.png") as output:
        assert not np.asarray(output)[:, 256:].any()


@pytest.mark.parametrize("suffix", ["gif", "tif", "webp", "png"])
def test_every_frame_is_anonymized(through, suffix):
    frames = [portrait(), portrait("hopper")]
    with through(frames[0], f"a.{suffix}", save_all=True, append_images=frames[1:]) as output:
        assert min(map(change_in_face, frames, ImageSequence.Iterator(output), strict=True)) > 8


def test_one_frame_with_no_face_withholds_the_file(tmp_path, out, options):
    portrait().save(tmp_path / "a.gif", save_all=True, append_images=[landscape()])
    (outcome,) = anonymize_folder(tmp_path / "a.gif", out, options).undelivered
    assert (outcome.status, outcome.reason) == (Status.WITHHELD, "no face was found in 1 of its 2 frames")


def test_a_huge_photo_is_refused_unread(tmp_path, out, options):
    (tmp_path / "a.pgm").write_bytes(b"P5 50000 50000 255\n")
    (outcome,) = anonymize_folder(tmp_path / "a.pgm", out, options).undelivered
    assert "past the limit" in outcome.reason


def deep_portrait(channels):
    samples = np.asarray(portrait().convert("RGBA"), np.uint16)[..., :channels] * 256
    return samples + np.random.default_rng(0).integers(0, 256, samples.shape, np.uint16)


@pytest.mark.parametrize(
    ("name", "channels"), [("a.png", 3), ("a.png", 4), ("a.tif", 3), ("a.ppm", 3), ("a.png", 1), ("a.pgm", 1)]
)
def test_sixteen_bits_are_kept_exactly_away_from_the_face(tmp_path, out, options, name, channels):
    cv2.imwrite(tmp_path / name, deep_portrait(channels)[..., [2, 1, 0, 3][:channels] if channels > 1 else 0])
    assert anonymize_folder(tmp_path / name, out, options).replaced == 1
    before, after = (cv2.imread(folder / name, cv2.IMREAD_UNCHANGED) for folder in (tmp_path, out))
    assert np.array_equal(before[200:], after[200:])
    assert np.abs(before[80:140, 100:160] / 257 - after[80:140, 100:160] / 257).mean() > 6


def test_a_ten_bit_heic_stays_ten_bits(tmp_path, out, options):
    pillow_heif.from_bytes("RGB;16", (256, 256), deep_portrait(3).tobytes()).save(tmp_path / "a.heic", quality=90)
    anonymize_folder(tmp_path / "a.heic", out, options)
    with Image.open(out / "a.heic") as output:
        assert output.info["bit_depth"] == 10
        assert change_in_face(portrait(), output) > 8
        assert np.abs(np.asarray(output, int) - portrait())[200:].mean() < 4


@pytest.mark.parametrize(
    ("name", "mode", "settings"),
    [
        *[(name, "RGB", {}) for name in ("a.png", "a.bmp", "a.tif", "a.gif")],
        *[("a.png", mode, {}) for mode in ("P", "L", "LA", "RGBA")],
        *[(name, "P", {"transparency": 0}) for name in ("a.png", "a.gif")],
        ("a.webp", "RGB", {"lossless": True}),
    ],
)
def test_a_lossless_file_is_identical_away_from_the_face(through, tmp_path, name, mode, settings):
    image = portrait().quantize() if mode == "P" else portrait().convert(mode)
    with through(image, name, **settings) as output, Image.open(tmp_path / name) as source:
        assert output.mode == source.mode
        before, after = (np.asarray(each.convert("RGBA"))[200:] for each in (source, output))
        assert np.array_equal(before * (before[..., 3:] > 0), after * (after[..., 3:] > 0))
        assert change_in_face(source, output) > 8


@pytest.mark.parametrize("name", ["A.JPG", "really a jpeg.png", "no extension"])
def test_the_content_decides_the_format(through, name):
    with through(portrait(), name, format="JPEG", progressive=True) as output:
        assert (output.format, output.info["progressive"]) == ("JPEG", 1)
        assert change_in_face(portrait(), output) > 8


def test_thumbnails_and_a_trailing_video_are_dropped(tmp_path, out, options):
    portrait().save(small := io.BytesIO(), "JPEG")
    segment = b"Photoshop 3.0\0" + b"8BIM\x04\x0c\0\0" + len(small.getvalue()).to_bytes(4) + small.getvalue()
    portrait().save(tmp_path / "a.jpg", extra=b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment)
    (tmp_path / "a.jpg").write_bytes((tmp_path / "a.jpg").read_bytes() + b"\0\0\0\x18ftypmp42" + small.getvalue())
    portrait().save(tmp_path / "b.heic", thumbnails=[128])
    for name in ("a.jpg", "b.heic"):
        assert anonymize_folder(tmp_path / name, out, options).replaced == 1
    assert [(folder / "a.jpg").read_bytes().count(b"\xff\xd8\xff") for folder in (tmp_path, out)] == [3, 1]
    assert [len(pillow_heif.open_heif(folder / "b.heic").info["thumbnails"]) for folder in (tmp_path, out)] == [1, 0]


def test_a_cut_out_keeps_its_edge_and_a_face_in_the_alpha_channel_goes(through):
    alpha = np.array(portrait().convert("L")) // 2 + 128
    alpha[:, :88] = 0
    with through(Image.merge("RGBA", (*portrait().split(), Image.fromarray(alpha))), "a.png") as output:
        after = np.asarray(output)[..., 3]
    assert not after[:, :88].any()
    assert after[90:150, 105:155].std() < alpha[90:150, 105:155].std() / 3
