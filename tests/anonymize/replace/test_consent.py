from dataclasses import replace

import numpy as np
import pytest
from clips import read_clip, scene, write_clip
from folders import fill
from PIL import Image
from portraits import portrait

from anonymize import SetupError, anonymize_folder

BOTH = scene(("hopper", 0), ("astronaut", 256))


def changes(image):
    difference = np.abs(np.asarray(image, int) - BOTH)[70:170]
    return difference[:, 50:120].mean() > 8, difference[:, 300:370].mean() > 4


def test_only_who_consented_is_left_alone_and_only_while_they_do(tmp_path, out, options):
    raw, keep = fill(tmp_path / "raw", {"a.png": BOTH}), fill(tmp_path / "keep", {"her.jpg": portrait().rotate(4)})
    write_clip(raw / "b.mp4", [BOTH] * 5)
    for expected in ((True, False), (False, True)):
        summary = anonymize_folder(raw, out, replace(options, keep=keep))
        assert (sorted(summary.kept_files), summary.kept) == (["a.png", "b.mp4"], 6)
        assert changes(Image.open(out / "a.png")) == changes(read_clip(out / "b.mp4")[2]) == expected
        fill(keep, {"her.jpg": portrait("hopper").rotate(4)})


@pytest.mark.parametrize(("files", "message"), [({"a.png": BOTH}, "one face alone"), ({"a.txt": "x"}, "holds none")])
def test_unclear_consent_stops_the_run(raw, out, options, tmp_path, files, message):
    with pytest.raises(SetupError, match=message):
        anonymize_folder(raw, out, replace(options, keep=fill(tmp_path / "keep", files)))
