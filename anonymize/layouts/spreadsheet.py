"""CSV files as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anonymize.errors import SetupError

HEADER_WITHIN = 30  # rows
_FORMULA = re.compile(r"[=@\t\r]|[-+](?!\d*[.,]?\d+$)")


def heading(text: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", text).strip().removesuffix(".").casefold())


@dataclass(frozen=True)
class Row:
    file: Path
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, trouble: str) -> SetupError:
        return SetupError(f"{self.file}, line {self.line}: {trouble}")

    def number(self, column: str, *, grouped: bool = False) -> float:
        """With a decimal point or comma. Where thousands may be `grouped`, 1,234 is refused."""
        text = self[column].replace("\N{MINUS SIGN}", "-")
        if grouped and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"{column} is {text!r}, which can be read in two ways. Write it without the comma.")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"{column} is {text!r}, which is not a plain number.")
        return value


def _unguarded(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def read_sheet(path: Path, needed: Sequence[str], aliases: Mapping[str, str]) -> tuple[list[str], list[Row]]:
    """The headings and the rows. The header is the first row that names every `needed` column."""
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise SetupError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    try:
        headers = [
            (len(cells), -number, delimiter, names)
            for delimiter in ",;\t|"
            for number, cells in enumerate(islice(_reader(text, delimiter), HEADER_WITHIN), 1)
            if set(needed) <= set(names := _headings(cells, aliases))
        ]
        if not headers:
            raise SetupError(f"{path} has no header row that names the column {' and the column '.join(needed)}.")
        _, before, delimiter, names = max(headers)
        if twice := {name for name in names if name and names.count(name) > 1}:
            raise SetupError(f"{path} has two columns named {min(twice)}. Rename one.")
        reader, rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), []
        for cells in islice(reader, -before, None):
            row = Row(path, reader.line_num, dict(zip(names, map(_unguarded, cells), strict=False)))
            if any(cell.strip() for cell in cells[len(names) :]):
                raise row.error(
                    f"it has more cells than the header. Put quotes around a value that holds {delimiter!r}."
                )
            if any(row.cells.values()) and _headings(cells, aliases) != names:
                rows.append(row)
    except csv.Error as error:
        raise SetupError(f"{path} is not valid CSV: {error}. Look for a quote that is not closed.") from error
    return names, rows


def _reader(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _headings(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """An alias counts only where no column has the proper name."""
    names = [heading(cell) for cell in cells]
    for number, name in enumerate(names):
        if name in aliases and aliases[name] not in names:
            names[number] = aliases[name]
    return names


def sheet_bytes(rows: Iterable[Iterable[str]]) -> bytes:
    """A cell that a spreadsheet would run as a formula gets an apostrophe."""
    writer = csv.writer(buffer := io.StringIO(), lineterminator="\n")
    writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    return buffer.getvalue().encode(errors="surrogateescape")
