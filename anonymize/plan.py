"""What a run has to do: a task for each file that is not finished, and the outputs whose source is gone."""

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property, lru_cache
from importlib.metadata import version

from anonymize.key import Key
from anonymize.layouts.dataset import DataSet
from anonymize.layouts.facts import LIVE
from anonymize.media.find import BROKEN_LINK, MEDIA_SUFFIXES, UNREADABLE_FOLDER, suffix_of
from anonymize.names import Names, read_mapping
from anonymize.options import Options
from anonymize.pipeline import Pipeline
from anonymize.record import Record
from anonymize.subjects import Subject
from anonymize.worker import Task

FIRST_FILES = 6  # A subject's pseudonym is settled on the first usable faces in so many live files, and spoofs.


def settings_of(options: Options, pipeline: Pipeline) -> str:
    """All that an output depends on beside its source, its labels and the key."""
    choices = options.method, options.no_face, options.aligned, options.check, options.keep_audio
    return " ".join(map(str, (version("face-anonymizer"), *choices, pipeline.checksum)))


class Plan:
    def __init__(self, data: DataSet, key: Key, options: Options, settings: str) -> None:
        self.data, self.key, self.options, self.settings = data, key, options, settings
        self.names = Names(data, key, rename=options.rename)
        self.sidecars: dict[str, list[str]] = defaultdict(list)  # each with the files that it speaks of
        self._first: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for path in data.sources:
            if suffix_of(path) in MEDIA_SUFFIXES:
                facts = data.facts(path)
                if facts.sidecar:
                    self.sidecars[facts.sidecar].append(path)
                if facts.subject:  # Live faces come first: they show best who the subject is.
                    first = self._first[facts.subject][facts.label != LIVE]
                    first[:] = sorted([*first, path])[:FIRST_FILES]
        self._subject = lru_cache(1 << 16)(self._new_subject)

    def mine(self, path: str) -> bool:
        number, shards = self.options.shard
        return shards == 1 or zlib.crc32(os.fsencode(path)) % shards == number - 1

    @cached_property
    def paths(self) -> list[str]:
        """This shard's files, but for the label files."""
        labels = {*self.sidecars, *self.data.layout.lists, *self.data.table_paths}
        return [path for path in self.data.sources if path not in labels and self.mine(path)]

    def copies(self, path: str) -> bool:
        """A pattern without a slash is for the file's name, in any folder."""
        return any(
            fnmatch(path.lower() if "/" in glob else path.rpartition("/")[2].lower(), pattern)
            for glob in (glob.replace("\\", "/").lower().removeprefix("./") for glob in self.options.copy)
            for pattern in (glob, glob.replace("**/", ""))
        )

    def stamp(self, path: str) -> str:
        """It changes when the file, or a box on it, does."""
        source, facts = self.data.sources[path], self.data.facts(path)
        sidecar = self.data.sources[facts.sidecar] if facts.sidecar and facts.sidecar != path else ""
        return f"{source.size} {source.modified} {path} {facts.hints or ''} {sidecar}"

    @cached_property
    def _subject_stamps(self) -> dict[str, str]:
        return {
            name: self.key.fingerprint("subject", repr([name, *map(self.stamp, live + others)]))
            for name, (live, others) in self._first.items()
        }

    def fingerprint(self, path: str) -> str:
        subject = self._subject_stamps.get(self.data.facts(path).subject, "")
        copied = suffix_of(path) not in MEDIA_SUFFIXES and self.copies(path)
        return self.key.fingerprint("source", f"{self.stamp(path)} {subject} {copied} {self.settings}")

    def _new_subject(self, name: str) -> Subject | None:
        if name not in self._first:
            return None
        return Subject(name, tuple(tuple((p, self.data.hints(p)) for p in paths) for paths in self._first[name]))

    def task(self, path: str) -> Task:
        subject = self._subject(self.data.facts(path).subject)
        return Task(path, self.names[path], self.fingerprint(path), self.data.hints(path), subject, self.copies(path))

    def orphans(self, record: Record, *, whole: bool) -> Iterator[str]:
        """This shard's entries that no file in RAW accounts for. `whole` is false if RAW is one file of a folder.

        While a part of RAW cannot be seen, a source may be there, so those that are not surely gone are left alone.
        """
        unseen = [o.path for o in self.data.others if o.reason.startswith((UNREADABLE_FOLDER, BROKEN_LINK))]
        expected = {self.names[path] for path in (*self.data.sources, *(o.path for o in self.data.others))}
        if self.options.labels:
            expected -= {self.names[path] for path in self.data.table_paths}
            expected.add(self.names.table(self.options.labels))
        if "." in unseen or not (strays := sorted(filter(self.mine, record.entries.keys() - expected))):
            return
        mapping = self.options.mapping
        sources = read_mapping(mapping) if mapping and mapping.exists() else {}
        below = tuple(f"{path.removesuffix('/')}/" for path in unseen)
        for name in strays:
            if mapping and name not in sources:
                gone = whole and not unseen
            else:
                source = sources.get(name, name)
                gone = not source.startswith(below) and (whole or not os.path.lexists(self.data.root / source))
            if gone:
                yield name
