"""Carry out a plan: hand its tasks to workers, move their drafts into OUT, and write the label files."""

import errno
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from itertools import islice

from anonymize.crews import Crew
from anonymize.errors import FileError, SetupError, one_line
from anonymize.layouts.facts import Carried
from anonymize.media.find import MEDIA_SUFFIXES, suffix_of
from anonymize.outcomes import Outcome, Status
from anonymize.plan import Plan
from anonymize.record import Entry, OpenRecord, Record
from anonymize.worker import Draft, Result, Task, Trouble, Worker, failed

_FULL = (errno.ENOSPC, errno.EDQUOT)
_GONE = "its source is gone"


def _delivered(path: str, entry: Entry, *, reused: bool) -> Outcome:
    status = Status.COPIED if entry.copied else Status.DELIVERED
    return Outcome(path, status, "", entry.replaced, entry.covered, reused, entry.kept)


def _sorted_out(plan: Plan, record: Record, waiting: list[str]) -> Iterator[Outcome]:
    """The outcomes that need no work. The other paths are put in `waiting`."""
    yield from (outcome for outcome in plan.data.others if plan.mine(outcome.path))
    for path in plan.paths:
        if (name := plan.names[path]) in record.entries and (entry := record.finished(name, plan.fingerprint(path))):
            yield _delivered(path, entry, reused=True)
        else:
            waiting.append(path)


def rehearse(plan: Plan, record: Record, *, whole: bool) -> Generator[Outcome]:
    """`--dry-run`. It reads no photo, so it goes by the files' names."""
    waiting: list[str] = []
    yield from _sorted_out(plan, record, waiting)
    for path in waiting:
        if suffix_of(path) in MEDIA_SUFFIXES:
            yield Outcome(
                path, Status.PLANNED, "anonymize again" if plan.names[path] in record.entries else "anonymize"
            )
        elif plan.copies(path):
            yield Outcome(path, Status.PLANNED, "copy")
        else:
            yield Outcome(path, Status.SKIPPED, "not a photo, going by its name")
    for name in filter(record.present, plan.orphans(record, whole=whole)):
        yield (
            Outcome(name, Status.PLANNED, f"remove: {_GONE}")
            if plan.options.prune
            else Outcome(name, Status.ORPHANED, _GONE)
        )


class Job:
    def __init__(self, plan: Plan, record: OpenRecord, worker: Worker, crew: Crew) -> None:
        self.plan, self.record, self.worker, self.crew = plan, record, worker, crew
        self.removed_entries: dict[str, int] = {}

    def run(self, *, whole: bool) -> Generator[Outcome]:
        """An outcome for each of this shard's files, and for each earlier output whose source is gone."""
        yield from filter(None, map(self._orphan, list(self.plan.orphans(self.record, whole=whole))))
        waiting: list[str] = []
        yield from _sorted_out(self.plan, self.record, waiting)
        if self.plan.options.rename:  # Or the files' times would give their old order away.
            waiting.sort(key=self.plan.names.__getitem__)
        yield from map(self._commit, self._results(self._batches(waiting)))
        if self.plan.sidecars or self.plan.data.layout.lists or self.plan.data.table:
            with self.record.merged():
                yield from self._labels(whole=whole)

    def _orphan(self, name: str) -> Outcome | None:
        there = (self.record.out / name).exists()
        if there and not self.plan.options.prune:
            return Outcome(name, Status.ORPHANED, f"{_GONE}: --prune removes it from OUT")
        try:
            self.record.withdraw(name)
        except (FileError, OSError) as error:
            return Outcome(name, Status.ORPHANED, f"{_GONE}, but {one_line(error)}")
        return Outcome(name, Status.PRUNED, _GONE) if there else None

    def _batches(self, paths: Iterable[str]) -> Iterator[list[Task]]:
        """Of small photos, about as many as the device takes in one call. A JPEG has some five pixels to a byte."""
        batch, size, pixels = list[Task](), 0, self.worker.pipeline.device.batch_pixels
        for path in paths:
            batch.append(self.plan.task(path))
            size += max(5 * self.plan.data.sources[path].size, 125_000)
            if size >= pixels:
                yield batch
                batch, size = [], 0
        yield from filter(None, [batch])

    def _results(self, batches: Iterator[list[Task]]) -> Iterator[Result]:
        """As they come, so that a long clip holds nothing up."""
        running: dict[Future[list[Result]], Sequence[Task]] = {}
        while True:
            running |= {
                self.crew.submit(batch): batch for batch in islice(batches, max(self.crew.room() - len(running), 0))
            }
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch, error = running.pop(future), future.exception()
                if isinstance(error, SetupError):
                    raise error
                yield from [failed(task.path, error) for task in batch] if error else future.result()

    def _commit(self, result: Result) -> Outcome:
        path = result.path if isinstance(result, Draft) else result.outcome.path
        try:
            if isinstance(result, Draft):
                self.record.deliver(result.entry, result.file)
                return _delivered(path, result.entry, reused=False)
            if result.outcome.status is not Status.FAILED:
                self.record.withdraw(self.plan.names[path])
        except (FileError, OSError) as error:
            result = failed(path, error)
        if result.errno in _FULL:
            raise SetupError(f"{self.record.out} is full. Make room, and the same command finishes what is left.")
        if result.outcome.status is Status.FAILED and self.record.present(self.plan.names[path]):
            return replace(result.outcome, reason=f"{result.outcome.reason} (its earlier output is still in OUT)")
        return result.outcome

    def _labels(self, *, whole: bool) -> Iterator[Outcome]:
        """They speak of what all shards have delivered so far. A run on one file leaves a fuller table as it is."""
        plan, data = self.plan, self.plan.data

        def delivered(path: str) -> str | None:
            return name if self.record.present(name := plan.names[path]) else None

        for path, described in plan.sidecars.items():
            if not plan.mine(described[0]):
                continue
            if any(map(delivered, described)):
                yield self._written(path, plan.names[path], plan.stamp(path), (data.root / path).read_bytes)
            elif plan.names[path] in self.record.entries:
                yield self._commit(Trouble(Outcome(path, Status.SKIPPED, "what it describes was not delivered")))
        for path in data.layout.lists:
            yield self._list(path, plan.names[path], data.layout.carry(path, delivered, plan.names.disguise))
        if data.table and (file := plan.options.labels) and (whole or not self.record.present(plan.names.table(file))):
            carried = data.table.carry(delivered, plan.key.disguise, data.facts, renamed=plan.options.rename)
            yield self._list(next(iter(data.table_paths), file.name), plan.names.table(file), carried)

    def _list(self, path: str, name: str, carried: Carried) -> Outcome:
        if carried.removed:
            self.removed_entries[path] = carried.removed
        return self._written(path, name, carried.data.decode(errors="replace"), lambda: carried.data)

    def _written(self, path: str, name: str, stamp: str, content: Callable[[], bytes]) -> Outcome:
        task = Task(path, name, self.plan.key.fingerprint("labels", stamp))
        if entry := self.record.finished(name, task.fingerprint):
            return _delivered(path, entry, reused=True)
        try:
            return self._commit(self.worker.draft(task, lambda file: file.write_bytes(content()), copied=True))
        except OSError as error:
            return self._commit(failed(path, error))
