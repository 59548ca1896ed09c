"""A folder with its layout and its labels, as every command reads it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.faces.hints import Hint
from anonymize.layouts.base import Layout, People
from anonymize.layouts.facts import Facts
from anonymize.layouts.published import PUBLISHED
from anonymize.layouts.table import Table, subject_id
from anonymize.media.find import MEDIA_SUFFIXES, Source, find_sources, suffix_of
from anonymize.options import LayoutName
from anonymize.outcomes import Outcome


def _layout(wanted: LayoutName | None, paths: Sequence[str]) -> type[Layout]:
    """A published layout is recognised when it explains most photos and clips."""
    media = [path for path in paths if suffix_of(path) in MEDIA_SUFFIXES]
    if wanted in (LayoutName.PLAIN, LayoutName.PEOPLE):
        if wanted is LayoutName.PEOPLE and not any("/" in path for path in media):
            raise SetupError("--layout people needs a folder for each person, and no photo is in a folder.")
        return People if wanted is LayoutName.PEOPLE else Layout
    sample = media if wanted else media[:: len(media) // 2000 + 1]
    for layout in PUBLISHED:
        fitting = sum(bool(layout.file.search(path)) for path in sample) if wanted in (None, layout.name) else 0
        if fitting > (0 if wanted else len(sample) / 2):
            return layout
    if wanted:
        raise SetupError(f"No file is where the layout {wanted} has them. Give the data set's top folder.")
    return Layout


class DataSet:
    def __init__(
        self,
        root: Path,
        apart_from: Path | None = None,
        layout: LayoutName | None = None,
        labels: Path | None = None,
        columns: Sequence[str] = (),
    ) -> None:
        """`root` is a folder or one file. Links that lead into `apart_from` are not followed."""
        if not root.exists():
            raise SetupError(f"{root} does not exist.")
        self.root = root.absolute() if root.is_dir() else root.absolute().parent
        self.sources: dict[str, Source] = {}
        self.others: list[Outcome] = []  # what was ruled out unread
        for item in find_sources(root, apart_from):
            if isinstance(item, Source):
                self.sources[item.path] = item
            else:
                self.others.append(item)
        self.layout = _layout(layout, list(self.sources))(self.root, self.sources)
        self.table = Table(labels, self.root, self.sources, columns) if labels else None
        size = labels.stat().st_size if labels else -1
        alike = (path for path, source in self.sources.items() if source.size == size)
        self.table_paths = [path for path in alike if labels and (self.root / path).samefile(labels)]  # under any name

    def facts(self, path: str) -> Facts:
        """Where the user's table and the layout both speak, the table is right."""
        known = self.layout.facts(path)
        if not (self.table and (told := self.table.facts.get(path))):
            return known
        names = {name: getattr(told, name) or getattr(known, name) for name in ("subject", "label", "split")}
        if subject_id(known.subject) == told.subject:  # Files that the table leaves out have the layout's spelling.
            names["subject"] = known.subject
        return replace(known, **names, hints=told.hints + known.hints)

    def hints(self, path: str) -> tuple[Hint, ...]:
        """A sidecar that cannot be read gives none: the detector looks at the whole file anyway."""
        facts = self.facts(path)
        with suppress(SetupError):
            return facts.hints + (self.layout.hints_in(facts.sidecar) if facts.sidecar else ())
        return facts.hints

    def media(self) -> list[str]:
        """The photos and clips, going by their names. With a table, those that it lists."""
        paths = self.table.facts if self.table else self.sources
        return sorted(path for path in paths if suffix_of(path) in MEDIA_SUFFIXES)
