"""A plain folder, `PERSON/` folders, and what the published layouts have in common."""

import re
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import ClassVar, override

from anonymize.errors import SetupError
from anonymize.faces.hints import Hint
from anonymize.layouts.facts import Carried, Delivered, Disguise, Facts
from anonymize.media.find import MEDIA_SUFFIXES, suffix_of
from anonymize.options import LayoutName

_PLAIN_SUFFIXES = MEDIA_SUFFIXES | {".txt", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".md", ".npy"}
_USUAL_FOLDER = re.compile(
    r"(?:celeba|spoof|oulu|npu|nuaa|img|align|png|anno|eval|raw|data|dataset|protocols|[-_ ])+", re.IGNORECASE
)


class Layout:
    """A plain folder, of which nothing is known."""

    name: ClassVar[LayoutName] = LayoutName.PLAIN

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self.root, self.paths = root, paths
        self.lists: list[str] = []  # label files that speak of many photos or clips

    def facts(self, path: str) -> Facts:
        return Facts()

    def hints_in(self, sidecar: str) -> tuple[Hint, ...]:
        return ()

    def carry(self, path: str, delivered: Delivered, disguise: Disguise | None) -> Carried:
        """One of `lists`, without the entries of files that were not delivered."""
        raise KeyError(path)

    def renamed(self, path: str, disguise: Disguise) -> str:
        """An unknown suffix may be part of a name, as in `jane.smith`."""
        *folders, name = path.split("/")
        suffix = PurePosixPath(name).suffix if suffix_of(name) in _PLAIN_SUFFIXES else ""
        return "/".join(map(disguise, [*folders, name.removesuffix(suffix)])) + suffix


class People(Layout):
    name = LayoutName.PEOPLE

    @override
    def facts(self, path: str) -> Facts:
        folder, slash, _ = path.partition("/")
        return Facts(folder if slash else "")


def disguised(match: re.Match[str], disguise: Disguise | None) -> str:
    """The whole string that was searched, with the groups `subject` and `stem` replaced."""
    text = match.string
    for group in sorted(match.re.groupindex.keys() & {"subject", "stem"}, key=match.start, reverse=True):
        if disguise and match[group]:
            text = text[: match.start(group)] + disguise(match[group]) + text[match.end(group) :]
    return text


class Published(Layout):
    """A layout that patterns describe. They fit its renamed copy too."""

    file: ClassVar[re.Pattern[str]]  # the end of the path of a photo, a clip or a sidecar
    mention: ClassVar[re.Pattern[str]]  # such a file in a line of a list
    list_file: ClassVar[re.Pattern[str]]
    headings: ClassVar[int] = 0  # lines at the top of a list, at most

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        super().__init__(root, paths)
        self.lists = [path for path in paths if self.list_file.search(path)]

    def key(self, match: re.Match[str], path: str) -> Hashable:
        """What a file's own `path` and its mention in the list at `path` agree on."""
        return match["stem"]

    def text_of(self, path: str) -> str:
        try:
            text = (self.root / path).read_bytes().decode("utf-8-sig")
        except OSError as error:
            raise SetupError(f"The label file {path} cannot be read: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            raise SetupError(f"The label file {path} is not UTF-8 text. Save it as UTF-8.") from error
        return text

    def mentions(self, path: str) -> Iterator[tuple[re.Match[str], list[str]]]:
        """Each entry of a list, with the fields that follow the file's name."""
        for line in self.text_of(path).splitlines():
            if match := self.mention.search(line):
                yield match, re.findall(r"[^\s,;\"]+", line[match.end() :])

    @cached_property
    def _files(self) -> dict[Hashable, tuple[str, ...]]:
        files: dict[Hashable, tuple[str, ...]] = {}
        for path in self.paths:
            if suffix_of(path) in MEDIA_SUFFIXES and (match := self.file.search(path)):
                key = self.key(match, path)
                files[key] = (*files.get(key, ()), path)
        return files

    def stays(self, match: re.Match[str], path: str, delivered: Delivered) -> bool:
        files = self._files.get(self.key(match, path), ())
        return bool(files) and all(map(delivered, files))

    def rewritten(self, match: re.Match[str], path: str, disguise: Disguise | None) -> str:
        return disguised(match, disguise)

    @override
    def carry(self, path: str, delivered: Delivered, disguise: Disguise | None) -> Carried:
        """Renamed entries are sorted anew: their order would give the old names away."""
        text = self.text_of(path)
        lines, end = text.splitlines(), "\r\n" if "\r\n" in text else "\n"
        matches = [self.mention.search(line) for line in lines]
        head = [line for line in takewhile(lambda line: not self.mention.search(line), lines) if line.strip()][
            : self.headings
        ]
        entries = [self.rewritten(m, path, disguise) for m in matches if m and self.stays(m, path, delivered)]
        if head and head[0].strip().isdigit():  # CelebA's lists begin with their length.
            head[0] = str(len(entries))
        body = "".join(line + end for line in head + (sorted(entries) if disguise else entries))
        return Carried(body.encode(), sum(bool(line.strip()) for line in lines) - len(head) - len(entries))

    @override
    def renamed(self, path: str, disguise: Disguise) -> str:
        """Folders that a loader looks for keep their names."""
        if not (match := self.file.search(path) or self.list_file.search(path)):
            return super().renamed(path, disguise)
        above = path[: match.start()].split("/") if match.start() else []
        kept = (name if _USUAL_FOLDER.fullmatch(name) else disguise(name) for name in above)
        return "/".join(kept) + disguised(match, disguise)[match.start() :]
