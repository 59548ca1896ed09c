"""OUT/.anonymize/: what has been delivered, so that a rerun does only what is left.

It travels with the data. It holds delivered paths, counts of faces and keyed fingerprints, and nothing else.

    record.jsonl   a header line, and then a line for each delivered file
    lock           held while record.jsonl is read or written
    run-I-N/       while shard I of N runs: its lock, its drafts, and a journal whose lines override record.jsonl's
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from anonymize.errors import FileError, SetupError
from anonymize.key import Key

FORMAT = 2
RECORD_FOLDER = ".anonymize"


class Entry(NamedTuple):
    path: str
    replaced: int
    covered: int
    source: str  # a fingerprint of the source's size and time, the options and the weights
    output: str  # a fingerprint of the delivered bytes
    size: int  # -1 in a journal: it was withdrawn.
    kept: int = 0
    copied: bool = False

    def line(self) -> str:
        return json.dumps({k: v for k, v in self._asdict().items() if v or k not in self._field_defaults}) + "\n"


def fingerprint_of(path: Path, key: Key) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: key.hasher("output")).digest()[:12].hex()


class Record:
    """What OUT holds. `out` must be resolved."""

    def __init__(self, out: Path, key: Key) -> None:
        self.out, self.key, self.file = out, key, out / RECORD_FOLDER / "record.jsonl"
        self.header = {"format": FORMAT, "key": key.fingerprint("key", "")}
        self.entries: dict[str, Entry] = {}
        self.read()

    def read(self) -> None:
        self.entries.clear()
        if not self.file.exists():
            return
        try:
            with self.file.open(encoding="utf-8-sig", errors="replace") as lines:
                header = json.loads(next(lines, ""))
                if header["format"] > FORMAT:
                    raise SetupError(f"{self.file} was written by a newer release. Upgrade, or use a new OUT.")
                if header["key"] != self.header["key"]:
                    raise SetupError(
                        f"{self.out} was made with another key. Name it with --key FILE, or use a new OUT."
                    )
                self._replay(lines)
            for journal in self.file.parent.glob("run-*/journal.jsonl"):
                with journal.open(encoding="utf-8", errors="replace") as lines:
                    self._replay(lines)
        except (ValueError, TypeError, KeyError) as error:
            raise SetupError(f"The record in {self.file.parent} is damaged. Restore it, or use a new OUT.") from error

    def _replay(self, lines: Iterable[str]) -> None:
        for line in lines:
            if line.strip() and line.endswith("\n"):  # A killed run may leave half a line, before its file.
                self._note(Entry(**json.loads(line)))

    def _note(self, entry: Entry) -> None:
        if entry.size < 0:
            self.entries.pop(entry.path, None)
        else:
            self.entries[entry.path] = entry

    def present(self, path: str) -> Entry | None:
        """The entry, if its file is still there."""
        if entry := self.entries.get(path):
            with suppress(OSError):
                return entry if os.stat(f"{self.out}/{path}").st_size == entry.size else None  # noqa: PTH116
        return None

    def finished(self, path: str, source: str) -> Entry | None:
        """The entry, if `path` was delivered from this source and is still there."""
        return self.present(path) if (entry := self.entries.get(path)) and entry.source == source else None


class OpenRecord(Record):
    """The only writer to OUT, for one shard."""

    def __init__(self, out: Path, key: Key, drafts: Path, turn: FileLock) -> None:
        super().__init__(out, key)
        self.drafts, self.journal, self._turn = drafts, drafts / "journal.jsonl", turn

    def fold(self) -> None:
        """Write all that is known to record.jsonl. Call it in this run's turn, after `read`."""
        draft = self.file.with_suffix(".draft")
        with draft.open("w", encoding="utf-8") as file:
            file.write(json.dumps(self.header) + "\n")
            file.writelines(self.entries[path].line() for path in sorted(self.entries))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.file)

    def sweep(self) -> None:
        """Fold in what killed runs left, so that their journals override nothing later."""
        if dead := [run for run in self.file.parent.glob("run-*") if not _running(run)]:
            self.fold()
        for run in dead:
            shutil.rmtree(run, ignore_errors=True)

    @contextmanager
    def merged(self) -> Iterator[None]:
        """With every shard's entries. No other shard merges meanwhile."""
        with self._turn:
            self.read()
            self.sweep()
            try:
                yield
            finally:
                self.fold()
                self.journal.unlink(missing_ok=True)

    def _claim(self, path: str) -> Path:
        """Where `path` goes, once it is sure that nothing but our own earlier output is there."""
        target = self.out / path
        if target.resolve() != target or not target.is_relative_to(self.out):
            raise FileError("its place in OUT is behind a link: remove the link")
        if target.exists():
            if (entry := self.entries.get(path)) is None or not target.is_file():
                raise FileError("OUT has a file of that name that anonymize did not write: move it away")
            if fingerprint_of(target, self.key) != entry.output:
                raise FileError("its output was changed after it was delivered: delete that to go on")
        return target

    def _append(self, entry: Entry) -> None:
        with self.journal.open("ab", buffering=0) as file:
            end, line = file.tell(), entry.line().encode()
            try:
                while line:
                    line = line[file.write(line) :]
            except OSError:  # A full disk must not leave half a line for the next entry to join.
                file.truncate(end)
                raise
        self._note(entry)

    def deliver(self, entry: Entry, draft: Path) -> None:
        """The file appears whole or not at all, and never before its entry."""
        try:
            target = self._claim(entry.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            self._append(entry)
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise

    def withdraw(self, path: str) -> None:
        """Remove an earlier delivery, and the folders that it leaves empty: their names may be people's."""
        if entry := self.entries.get(path):
            self._claim(path).unlink(missing_ok=True)
            self._append(entry._replace(size=-1))
            with suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (self.out / folder).rmdir()


def _running(folder: Path) -> bool:
    try:
        with FileLock(folder / "lock", timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def open_record(out: Path, key: Key, shard: tuple[int, int] = (1, 1)) -> Iterator[OpenRecord]:
    """Holds a shard of OUT for this run alone. Only the other shards of one division may run beside it."""
    folder = out / RECORD_FOLDER
    own, turn = folder / "run-{}-{}".format(*shard), FileLock(folder / "lock")
    with ExitStack() as stack:
        try:
            if folder.is_symlink():
                raise SetupError(f"{folder} is a link. Remove it, or use a new OUT.")
            folder.mkdir(parents=True, exist_ok=True)
            with turn:
                if any(
                    run == own or not run.name.endswith(f"-{shard[1]}")
                    for run in filter(_running, folder.glob("run-*"))
                ):
                    raise SetupError(f"Another run is writing to {out}. Wait for it to end.")
                record = OpenRecord(out, key, own, turn)
                record.fold()
                record.sweep()
                own.mkdir(exist_ok=True)
                held = stack.enter_context(FileLock(own / "lock"))
        except OSError as error:
            raise SetupError(f"{out} cannot be written: {error.strerror}. Make room, or choose another OUT.") from error
        try:
            yield record
        finally:
            with suppress(OSError), turn:  # Only a tidying: the record is valid without it.
                if record.journal.exists():
                    record.read()
                    record.fold()
                held.release()
                shutil.rmtree(own)
