"""One source's faces, in an SQLite file. An index is its own part, and those that it has pulled."""

import os
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from anonymize.arrays import Array
from anonymize.errors import SetupError
from eval.retrieval.reader import Sighting

FORMAT = 1
SUFFIX = ".faces"
ROWS = 16_384  # read at a time
_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, size INTEGER, modified INTEGER);
CREATE TABLE faces (
    id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER REFERENCES files ON DELETE CASCADE,
    x1 INTEGER, y1 INTEGER, x2 INTEGER, y2 INTEGER, time REAL, vector BLOB
);
CREATE INDEX faces_by_file ON faces (file);
"""


@dataclass(frozen=True)
class Place:
    path: str
    box: tuple[int, ...]
    time: float | None


class Part:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.facts = dict(connection.execute("SELECT name, value FROM facts"))

    def note(self, **facts: object) -> None:
        self.connection.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
        self.facts |= facts

    def files(self) -> dict[str, tuple[int, int]]:
        """The size and time that each had when it was read."""
        rows = self.connection.execute("SELECT path, size, modified FROM files")
        return {os.fsdecode(path): (size, modified) for path, size, modified in rows}

    def drop_files(self, paths: Iterable[str]) -> None:
        self.connection.executemany("DELETE FROM files WHERE path = ?", ((os.fsencode(path),) for path in paths))

    def add(self, path: str, stamp: tuple[int, int], faces: Sequence[Sighting]) -> None:
        self.drop_files([path])
        file = self.connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?)", (os.fsencode(path), *stamp))
        rows = [(file.lastrowid, *face.box, face.time, face.vector.astype("<f2").tobytes()) for face in faces]
        self.connection.executemany("INSERT INTO faces VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)

    def drop_faces(self, numbers: Iterable[int]) -> None:
        """Their files stay known, so that indexing the folder again does not bring them back."""
        self.connection.executemany("DELETE FROM faces WHERE id = ?", ((number,) for number in numbers))

    def count(self) -> int:
        return self.connection.execute("SELECT count(*) FROM faces").fetchone()[0]

    def vectors(self) -> Iterator[tuple[Sequence[int], Sequence[int], Array]]:
        """Some faces at a time: their numbers, those of their files, and their vectors."""
        cursor = self.connection.execute("SELECT id, file, vector FROM faces ORDER BY id")
        while rows := cursor.fetchmany(ROWS):
            numbers, files, vectors = zip(*rows, strict=True)
            yield numbers, files, np.frombuffer(b"".join(vectors), "<f2").reshape(len(rows), -1)

    def place(self, number: int) -> Place | None:
        """None if it has been removed since the vectors were read."""
        query = "SELECT path, x1, y1, x2, y2, time FROM faces JOIN files ON file = files.id WHERE faces.id = ?"
        row = self.connection.execute(query, (number,)).fetchone()
        return row and Place(os.fsdecode(row[0]), row[1:5], row[5])

    def copy_to(self, target: Path, mode: int) -> None:
        """The target appears whole or not at all."""
        draft = target.with_name(f".{target.name}.draft")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        self.connection.commit()
        with closing(sqlite3.connect(draft)) as copy:
            self.connection.backup(copy)
        draft.chmod(mode)
        draft.replace(target)


def create_part(path: Path, **facts: object) -> None:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(_SCHEMA)
        (part := Part(connection)).note(format=FORMAT, id=secrets.token_hex(8), **facts)
        part.copy_to(path, 0o600)


@contextmanager
def open_part(path: Path, *, writing: bool = False) -> Iterator[Part]:
    """What is written is committed at the end. What is deleted is overwritten."""
    try:
        # Also when only reading: after a kill, SQLite must be able to undo a half-written change.
        mode = "rw" if writing or os.access(path, os.W_OK) else "ro"
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", timeout=60, uri=True)) as connection:
            connection.executescript("PRAGMA foreign_keys = 1; PRAGMA secure_delete = 1; PRAGMA trusted_schema = 0")
            part = Part(connection)
            if part.facts.get("format", FORMAT + 1) > FORMAT:
                raise SetupError(f"{path} was written by a newer release. Upgrade to use it.")
            yield part
            connection.commit()
    except sqlite3.DatabaseError as error:
        raise SetupError(f"{path} cannot be used as part of an index: {error}.") from error
