"""A function for each `face-search` command that works on an index. They raise SetupError if they cannot start."""

import os
from collections.abc import Sequence
from pathlib import Path

from anonymize.errors import SetupError, one_line
from anonymize.places import inside
from eval.retrieval.collection import Answer, open_collection
from eval.retrieval.folder import SOURCE_NAME, IndexFolder, check_not_anonymized
from eval.retrieval.indexing import Indexed, add_files, each_file
from eval.retrieval.method import Searcher
from eval.retrieval.models import load_model
from eval.retrieval.parts import open_part
from eval.retrieval.reader import Reader
lazy from eval.retrieval.sheet import write_sheet

type PathLike = str | os.PathLike[str]


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def index(
    photos: PathLike,
    out: PathLike,
    *,
    backbone: str | None = None,
    weights: PathLike | None = None,
    models: PathLike | None = None,
    source: str | None = None,
    device: str = "auto",
    progress: bool = False,
) -> Indexed:
    """Add a folder or a file to the index `out`, which is made if need be. An index keeps its first model."""
    photos, folder, weights, models = Path(photos).resolve(), IndexFolder(Path(out)), _path(weights), _path(models)
    if not photos.exists():
        raise SetupError(f"{photos} does not exist.")
    if inside(folder.root.resolve(), photos):
        raise SetupError(f"{out} is inside {photos}, and would travel with the photos. Choose a folder beside them.")
    if source is not None and not SOURCE_NAME.fullmatch(source):
        raise SetupError(f"{source!r} cannot name a source. Use letters, digits, spaces, dots and dashes.")
    check_not_anonymized(folder.root)
    searcher = Searcher(backbone or Searcher.OURS)
    if folder.own.exists():
        model = folder.model(device, models)
        asked = load_model(searcher, device, weights, models).name if weights else backbone or ""
        if not model.name.startswith(asked):
            raise SetupError(f"{out} was made with the model {model.name}, not {asked}. Name a new index.")
    else:
        folder.create(model := load_model(searcher, device, weights, models), weights, models)
    with open_part(folder.own, writing=True) as own:
        own.note(source=source or own.facts["source"])
        return add_files(own, Reader(model, device), photos, progress=progress)


def find(
    index: PathLike,
    photos: Sequence[PathLike],
    *,
    top: int | None = None,
    threshold: float | None = None,
    report: PathLike | None = None,
    models: PathLike | None = None,
    device: str = "auto",
    forget: bool = False,
) -> list[Answer]:
    """An answer for the main face of each photo. With `forget`, the matching faces are removed from the index."""
    folder = IndexFolder(Path(index))
    if forget and top:
        raise SetupError("Only matches can be forgotten. Leave out top, and set a threshold.")
    if report:
        check_not_anonymized(Path(report))
        Path(report).mkdir(0o700, parents=True, exist_ok=True)
    reader = Reader(folder.model(device, _path(models)), device)
    floor = threshold if threshold is not None else -2 if top else reader.model.match
    queries = [read for _, read in each_file(reader.main_face, [*map(Path, photos)], progress=False)]
    answers, vectors = [], []
    with open_collection(folder, writing=forget) as collection:
        for path, query in zip(map(str, photos), queries, strict=True):
            if isinstance(query, Exception):
                answers.append(Answer(path, error=one_line(query)))
            elif forget and query[1] > 1:
                answers.append(Answer(path, error=f"it shows {query[1]} faces: crop it to the one to forget"))
            else:
                vectors.append((face := query[0]).vector)
                answers.append(Answer(path, collection.matches(face.vector, floor, top or 0), face.box, query[1]))
        if report:
            write_sheet(Path(report, "report.html"), answers, collection.parts[0].facts["source"])
        for vector in vectors if forget else ():
            collection.forget(vector, floor)
    return answers


def push(index: PathLike, shared: PathLike) -> Path:
    """Publish this source's part in the shared folder, and return its file there."""
    return IndexFolder(Path(index)).push(Path(shared))


def pull(index: PathLike, shared: PathLike) -> list[str]:
    """Copy the other sources' parts into the index, and return their names."""
    return IndexFolder(Path(index)).pull(Path(shared))
