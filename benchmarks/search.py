"""Time `face-search`: `python -m benchmarks.search [CLIP]`."""

import tempfile
import time
from pathlib import Path

import av
import click
import numpy as np

from benchmarks.processes import COMMAND, run
from eval.retrieval import api
from eval.retrieval.collection import open_collection
from eval.retrieval.folder import IndexFolder
from eval.retrieval.parts import create_part, open_part
from eval.retrieval.reader import Sighting

QUERIES, PER_FILE = 20, 10


def _queries(root: Path, faces: int, width: int) -> str:
    """Among random vectors. Each query is at a cosine of about 0.7 from one of them."""
    root.mkdir()
    create_part((folder := IndexFolder(root)).own, model="", source="")
    rng, wanted = np.random.default_rng(0), []
    with open_part(folder.own, writing=True) as part:
        for number in range(faces // PER_FILE):
            vectors = rng.standard_normal((PER_FILE, width), np.float32) / width**0.5
            part.add(str(number), (0, 0), [Sighting(vector, (0, 0, 1, 1)) for vector in vectors])
            if number < QUERIES:
                wanted.append(0.7 * (vectors[0] + rng.standard_normal(width, np.float32) / width**0.5))
    start = time.perf_counter()
    with open_collection(folder) as collection:
        opened = time.perf_counter()
        right = sum(collection.matches(query, top=10)[0].path == str(n) for n, query in enumerate(wanted))
        each = 1000 * (time.perf_counter() - opened) / QUERIES
    return f"opens in {opened - start:.1f} s, {each:.0f} ms a query, {right} of {QUERIES} right"


@click.command(context_settings={"show_default": True})
@click.argument("clip", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False)
@click.option("--faces", type=click.IntRange(QUERIES * PER_FILE), default=1_000_000)
def main(clip: Path | None, faces: int) -> None:
    with tempfile.TemporaryDirectory() as work:
        if clip:
            with av.open(clip) as container:
                frames = sum(1 for _ in container.decode(video=0))
            cost = run([Path(COMMAND).with_name("face-search"), "index", clip, "--out", Path(work, "command")])
            start = time.perf_counter()
            api.index(clip, Path(work, "api"))
            rates = (frames / seconds for seconds in (cost.seconds, time.perf_counter() - start))
            click.echo("{}: {:.0f} frames a second by the command, {:.0f} by the API".format(clip.name, *rates))
        for width in (128, 512):
            click.echo(f"{faces:,} faces of {width} numbers: {_queries(Path(work, str(width)), faces, width)}")


if __name__ == "__main__":
    main()
