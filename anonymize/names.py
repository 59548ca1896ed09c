"""Each file's path in OUT, and for `--rename` the mapping that leads back."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.key import Key
from anonymize.layouts.dataset import DataSet
from anonymize.media.find import suffix_of

FORMAT = 1


class Names:
    def __init__(self, data: DataSet, key: Key, *, rename: bool) -> None:
        self.data, self.key, self.disguise = data, key, key.disguise if rename else None

    def __getitem__(self, path: str) -> str:
        return self.data.layout.renamed(path, self.disguise) if self.disguise else path

    def table(self, file: Path) -> str:
        """Where the copy of the user's label file goes."""
        return f"labels{suffix_of(file.name)}" if self.disguise else next(iter(self.data.table_paths), file.name)

    def _pairs(self) -> Iterator[tuple[str, str]]:
        return ((self[path], path) for path in self.data.sources if path not in self.data.table_paths)

    def write_mapping(self, file: Path, stays: set[str]) -> None:
        """Readable by its owner alone. Of an earlier mapping, the outputs that are in `stays` are kept."""
        earlier = read_mapping(file) if file.exists() else {}
        files = {name: path for name, path in earlier.items() if name in stays}
        if earlier and not files and not any(name in earlier for name, _ in self._pairs()):
            raise SetupError(f"{file} is the mapping of another OUT. Name a new file with --mapping FILE.")
        for name, path in self._pairs():
            if files.setdefault(name, path) != path:
                raise SetupError(f"{path} and {files[name]} would get one keyed name. Rename one of them.")
        subjects = {self.data.facts(path).subject for path in self.data.sources} - {""}
        content = {"files": files, "subjects": {self.key.disguise(subject): subject for subject in sorted(subjects)}}
        try:
            with tempfile.NamedTemporaryFile("w", dir=file.parent, delete=False) as draft:
                json.dump({"format": FORMAT, **content}, draft, indent=1)
            os.replace(draft.name, file)  # noqa: PTH105
        except OSError as error:
            raise SetupError(
                f"{file} cannot be written: {error.strerror}. Name another with --mapping FILE."
            ) from error


def read_mapping(file: Path) -> dict[str, str]:
    """Paths in OUT => paths in RAW."""
    try:
        saved = json.loads(file.read_text("utf-8-sig"))
        if saved["format"] > FORMAT:
            raise SetupError(f"{file} was written by a newer release. Upgrade to use it.")
        return dict(saved["files"])
    except OSError as error:
        raise SetupError(f"The mapping {file} cannot be read: {error.strerror}.") from error
    except (ValueError, TypeError, KeyError) as error:
        raise SetupError(f"{file} is not a mapping that anonymize --rename wrote. Name another file.") from error
