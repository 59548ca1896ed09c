import pytest
from PIL import Image
from portraits import landscape, portrait

from anonymize import anonymize_folder


@pytest.fixture
def folders(tmp_path, options):
    """RAW, with two photos each of two people, and a clean OUT."""
    for name in ("astronaut", "hopper"):
        (tmp_path / "raw" / name).mkdir(parents=True)
        portrait(name).save(tmp_path / "raw" / name / "1.jpg", quality=92)
        wide = landscape().resize((400, 256))
        wide.paste(portrait(name).transpose(Image.Transpose.FLIP_LEFT_RIGHT), (90, 0))
        wide.save(tmp_path / "raw" / name / "2.png")
    anonymize_folder(tmp_path / "raw", tmp_path / "out", options)
    return tmp_path / "raw", tmp_path / "out", tmp_path / "report"
