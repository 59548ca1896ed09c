import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from folders import files_in
from PIL import Image
from portraits import change_in_face, landscape

from anonymize.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_tree_is_kept_and_faces_are_replaced(raw, out):
    before = {name: (raw / name).read_bytes() for name in files_in(raw)}
    result = run(raw, out)
    assert result.exit_code == 0
    assert "2 replaced" in result.stdout
    assert files_in(out) == before.keys()
    for name in before:
        with Image.open(raw / name) as source, Image.open(out / name) as output:
            assert (output.format, output.size) == (source.format, source.size)
            assert change_in_face(source, output) > 8
    assert {name: (raw / name).read_bytes() for name in files_in(raw)} == before


def test_trouble_is_listed_and_the_run_goes_on(raw, out, tmp_path):
    landscape().save(raw / "nobody.png")
    (raw / "empty.jpg").touch()
    (raw / "cut.jpg").write_bytes((raw / "a.jpg").read_bytes()[:3000])
    (raw / "clip.mp4").write_bytes(b"x")
    (raw / "notes.txt").write_text("x")
    result = run(raw, out, "--summary", tmp_path / "summary.json")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert result.exit_code == 1
    assert files_in(out) == {"a.jpg", "sub folder/ж 顔.PNG"}
    assert summary["withheld"] == [{"path": "nobody.png", "reason": "no face was found"}]
    assert {entry["path"] for entry in summary["failed"]} == {"empty.jpg", "cut.jpg", "clip.mp4"}
    assert summary["skipped"] == [{"path": "notes.txt", "reason": "not a photo"}]
    assert "failed: empty.jpg: the file is empty" in result.stdout
    assert "nobody" not in (out / ".anonymize" / "record.jsonl").read_text()


def test_no_face_copy_delivers_and_a_later_default_run_takes_it_back(raw, out):
    landscape().save(raw / "nobody.png")
    assert run(raw, out, "--no-face", "copy").exit_code == 0
    assert (out / "nobody.png").exists()
    assert run(raw, out).exit_code == 1
    assert not (out / "nobody.png").exists()


@pytest.mark.parametrize("place", ["raw", "raw/inside", ".", "link/inside"])
def test_an_out_that_overlaps_raw_is_refused(raw, tmp_path, place):
    (tmp_path / "link").symlink_to(raw)
    before = set(raw.rglob("*"))
    result = run(raw, tmp_path / place)
    assert (result.exit_code, "overlaps" in result.stderr) == (2, True)
    assert set(raw.rglob("*")) == before


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--device", "tpu", "no device"),
        ("--device", "cuda:99", "no device"),
        ("--weights", "{raw}/a.jpg", "cannot be read"),
        ("--key", "{raw}/a.jpg", "not a key"),
        ("--key", "{raw}/new.key", "inside RAW"),
        ("--key", "{out}/new.key", "outside OUT"),
        ("--summary", "{raw}/summary.json", "inside RAW"),
    ],
)
def test_wrong_usage_stops_before_anything_is_written(raw, out, option, value, message):
    result = run(raw, out, option, value.format(raw=raw, out=out))
    assert (result.exit_code, message in result.stderr, out.exists()) == (2, True, False)


def test_a_name_cannot_steer_the_terminal(raw, out):
    (raw / "\x1b[2J\n.jpg").touch()
    assert "failed: \\x1b[2J\\n.jpg" in run(raw, out).stdout


_WATCHED = """
import sys
from anonymize.cli import main
sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
try:
    main(sys.argv[1:])
except SystemExit as end:
    print(end.code, sockets, [name for name in ("numpy", "torch", "openvino_telemetry") if name in sys.modules])
"""


def watched(*arguments):
    done = subprocess.run([sys.executable, "-c", _WATCHED, *arguments], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1]


def test_a_cpu_run_opens_no_socket_and_loads_neither_torch_nor_telemetry(raw, out, default_key):
    assert watched(raw, out, "--key", default_key, "--device", "cpu") == "0 [] ['numpy']"


def test_help_loads_nothing_heavy():
    assert watched("--help") == "0 [] []"
