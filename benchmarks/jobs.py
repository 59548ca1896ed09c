"""Time and memory on very many files: `python -m benchmarks.jobs`."""

import shutil
import tempfile
from pathlib import Path

import click
from PIL import Image

from benchmarks.photos import SAMPLES
from benchmarks.processes import COMMAND, run


@click.command(context_settings={"show_default": True})
@click.option("--files", type=click.IntRange(10), default=100_000, help="The larger job. The smaller has a tenth.")
def main(files: int) -> None:
    """Tiny portraits are covered, so that what is timed is the handling of files and not the generator."""
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        with Image.open(SAMPLES / "astronaut.jpg") as sample:
            sample.resize((40, 40), box=(145, 40, 305, 200)).save(work / "face.jpg")
        for count in (files // 10, files):
            for number in range(count):
                (path := work / f"raw-{count}" / str(number // 100) / f"{number}.jpg").parent.mkdir(
                    parents=True, exist_ok=True
                )
                shutil.copyfile(work / "face.jpg", path)
            command = [COMMAND, work / f"raw-{count}", work / f"out-{count}", "--method=cover", f"--key={work / 'key'}"]
            click.echo(f"{count:,} files: {run(command)}. Rerun: {run(command)}.")  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
