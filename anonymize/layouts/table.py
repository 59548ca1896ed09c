"""`--labels FILE.csv`: the user's own subjects, labels, splits and boxes."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.faces.hints import Hint
from anonymize.layouts.facts import LIVE, Carried, Delivered, Disguise, Facts
from anonymize.layouts.spreadsheet import Row, heading, read_sheet, sheet_bytes

_COLUMNS = ("path", "subject", "label", "split")
_ALIASES = {
    **dict.fromkeys("file filename file_name filepath file_path image image_path video video_path".split(), "path"),
    **dict.fromkeys("subject_id person person_id identity".split(), "subject"),
}
_CORNERS = [names.split() for names in ("left top right bottom", "x1 y1 x2 y2", "xmin ymin xmax ymax")]
_SIDES = [names.split() for names in ("x y w h", "x y width height", "left top width height")]
_ALIASES |= {
    prefix + spelling: name
    for name in {name for box in _CORNERS + _SIDES for name in box}
    for spelling in (name, re.sub(r"^([xy])(?=.)", r"\1_", name))
    for prefix in ("", "box_", "bbox_", "bb_", "face_")
}
_SYNONYMS = {
    **dict.fromkeys(("real", "genuine", "bona_fide", "bonafide"), LIVE),
    **dict.fromkeys(("val", "valid", "validation", "devel", "development"), "dev"),
    "training": "train",
    "testing": "test",
}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def meaning(word: str) -> str:
    """A label or a split, however it is spelled."""
    return _SYNONYMS.get(heading(word), heading(word))


def subject_id(text: str) -> str:
    """Spreadsheets drop the zeros of 007, and data frames add one to make 7.0."""
    whole = re.fullmatch(r"(\d+)(?:[.,]0+)?", text)
    return str(int(whole[1])) if whole else " ".join(_folded(text).split())


class Table:
    def __init__(self, file: Path, root: Path, paths: Collection[str], extra: Sequence[str] = ()) -> None:
        """`paths` are those under `root`. `extra` names the other columns that go to OUT."""
        names, rows = read_sheet(file, ["path"], _ALIASES)
        if missing := [name for name in extra if heading(name) not in names]:
            raise SetupError(f"{file} has no column {missing[0]!r}. It has {', '.join(names)}.")
        self._box = next((box for box in _CORNERS + _SIDES if set(box) <= set(names)), [])
        if not self._box and (
            part := set(names) & {name for box in _CORNERS for name in box} | set(names) & {"x", "y"}
        ):
            raise SetupError(f"{file} has the column {min(part)}, but no whole box. Use left, top, right and bottom.")
        if not self._box and (
            whole := {"box", "bbox", "bounding_box", "face_box"} & set(names) - set(map(heading, extra))
        ):
            raise SetupError(
                f"{file} has a box in the one column {min(whole)}. Split it into left, top, right and bottom."
            )
        self._columns = [*dict.fromkeys(n for n in (*_COLUMNS, *self._box, *map(heading, extra)) if n in names)]
        self._root, self._paths, self._spellings = root, paths, defaultdict[str, list[str]](list)
        for path in paths:
            self._spellings[_folded(path)].append(path)
        self.rows = [(self._located(row), row) for row in rows]
        self.facts: dict[str, Facts] = {}
        for located, row in self.rows:
            self._learn(located, row)
        if not self.facts:
            example = f", such as {rows[0]['path']!r}" if rows else ""
            raise SetupError(f"No path in {file} names a file under {root}{example}. Write them relative to that.")

    def _located(self, row: Row) -> str | None:
        if row["path"] in self._paths:
            return row["path"]
        path = posixpath.normpath(row["path"].replace("\\", "/"))
        for prefix in ("", f"{self._root.as_posix()}/", f"{self._root.name}/"):
            if (short := path.removeprefix(prefix)) in self._paths:
                return short
            if len(spellings := self._spellings.get(_folded(short), [])) > 1:
                raise row.error(f"{row['path']!r} may be {spellings[0]!r} or {spellings[1]!r}. Spell it exactly.")
            if spellings:
                return spellings[0]
        return None

    def _hints(self, row: Row) -> tuple[Hint, ...]:
        if not any(row[name] for name in self._box):
            return ()
        left, top, right, bottom = (row.number(name, grouped=True) for name in self._box)
        if self._box in _SIDES:
            right, bottom = left + right, top + bottom
        if min(right - left, bottom - top) < 2:
            raise row.error("its box is under 2 pixels wide or high. Give it in pixels, or leave its cells empty.")
        return (Hint((left, top, right, bottom), typed=True),)

    def _learn(self, path: str | None, row: Row) -> None:
        facts = Facts(subject_id(row["subject"]), meaning(row["label"]), meaning(row["split"]), self._hints(row))
        if path is None:
            if facts.hints:
                raise row.error(
                    f"it marks a face in {row['path']!r}, and there is no such file. Mend or delete the row."
                )
            return
        earlier = self.facts.get(path, replace(facts, hints=()))
        for name in ("subject", "label", "split"):
            if getattr(earlier, name) != getattr(facts, name):
                raise row.error(
                    f"an earlier row gives {path!r} another {name}. A file's rows may differ in their box alone."
                )
        self.facts[path] = replace(facts, hints=earlier.hints + facts.hints)

    def carry(
        self, delivered: Delivered, disguise: Disguise, known: Callable[[str], Facts], *, renamed: bool
    ) -> Carried:
        kept = []
        for path, row in self.rows:
            if path and (name := delivered(path)):
                subject = known(path).subject
                ours = {"path": f"./{name}" if name[0] in "=+-@" else name, "subject": subject and disguise(subject)}
                kept.append([ours.get(column, row[column]) for column in self._columns])
        return Carried(sheet_bytes([self._columns, *(sorted(kept) if renamed else kept)]), len(self.rows) - len(kept))
