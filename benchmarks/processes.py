"""Run a tool as a whole process, and note its time and memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

_API = "import anonymize, sys; anonymize.anonymize_folder(*sys.argv[1:3], anonymize.Options(key=sys.argv[3]))"
_IN_MEMORY = """
import anonymize, concurrent.futures, contextlib, os, pathlib, sys, PIL.Image
options = anonymize.Options(key=sys.argv[3])
def one(path):
    with contextlib.suppress(anonymize.NoFaceError):
        anonymize.anonymize_image(PIL.Image.open(path), options).image.save(pathlib.Path(sys.argv[2], path.name))
with concurrent.futures.ThreadPoolExecutor(os.process_cpu_count()) as pool:
    list(pool.map(one, pathlib.Path(sys.argv[1]).iterdir()))
"""
COMMAND = Path(sys.executable).with_name("anonymize")
INTERFACES: dict[str, list[str | Path]] = {
    "command": [COMMAND],
    "anonymize_folder": [sys.executable, "-c", _API],
    "anonymize_image": [sys.executable, "-c", _IN_MEMORY],
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(command: Sequence[str | Path]) -> Cost:
    """With bytecode cached, as after `pip install`."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        log.seek(0)
        if os.waitstatus_to_exitcode(status) not in (0, 1) or "Traceback" in (said := log.read()) or "failed:" in said:
            log.seek(0)
            raise click.ClickException(f"{command[0]} failed:\n{log.read()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def run_ours(interface: str, photos: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=photos.parent) as out:
        key = photos.parent / "key"
        return run([*INTERFACES[interface], photos, out, f"--key={key}" if interface == "command" else key])


def run_deface(deface: Path, photos: Path) -> Cost:
    before = sorted(photos.iterdir())
    cost = run([deface, "--backend", "onnxrt", *before])
    for written in set(photos.iterdir()) - set(before):
        written.unlink()
    return cost


def install_deface(environment: Path) -> Path:
    """In an environment of its own: it needs Python 3.14 and an older OpenCV."""
    if not (deface := environment / "bin" / "deface").exists():
        subprocess.run(["python3.14", "-m", "venv", environment], check=True)
        packages = ["deface==1.5.0", "onnx", "onnxruntime", "opencv-python<5"]
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *packages], check=True)
    return deface
