"""CelebA-Spoof, OULU-NPU, NUAA and CelebA."""

import json
import math
import re
from collections.abc import Hashable
from functools import cached_property
from typing import override

from anonymize.errors import SetupError
from anonymize.faces.hints import Hint
from anonymize.layouts.base import Layout, Published, disguised
from anonymize.layouts.facts import LIVE, Carried, Delivered, Disguise, Facts
from anonymize.options import LayoutName


def _numbers(line: str) -> list[float]:
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?", line)]


def _from_corner(x: float, y: float, width: float, height: float, scale: float = 0) -> Hint:
    return Hint((x, y, x + width, y + height), scale)


_SPOOF_FOLDERS = r"Data[\\/]+(?P<split>train|test)[\\/]+(?P<subject>[^\\/]+)[\\/]+(?P<label>live|spoof)[\\/]+"


class CelebaSpoof(Published):
    name = LayoutName.CELEBA_SPOOF
    file = re.compile(rf"(?:^|/){_SPOOF_FOLDERS}(?P<stem>[^/]+?)(?:_BB)?\.\w+$", re.IGNORECASE)
    mention = re.compile(rf"{_SPOOF_FOLDERS}(?P<stem>[^\\/\s]+)\.\w+", re.IGNORECASE)
    list_file = re.compile(r"(?:^|/)metas/(?:.*/)?[^/]*label[^/]*\.(?:txt|json)$", re.IGNORECASE)
    DOUBTFUL = 0.5  # Its boxes come from a detector, and one that scores less may be no face.

    @override
    def key(self, match: re.Match[str], path: str) -> Hashable:
        return "/".join(match.group("split", "subject", "label", "stem")).lower()

    @override
    def facts(self, path: str) -> Facts:
        if not (match := self.file.search(path)):
            return Facts()
        sidecar = f"{path[: match.end('stem')]}_BB.txt"
        sidecar = sidecar if sidecar in self.paths else ""
        return Facts(match["subject"], match["label"].lower(), match["split"].lower(), (), sidecar)

    @override
    def hints_in(self, sidecar: str) -> tuple[Hint, ...]:
        rows = map(_numbers, self.text_of(sidecar).splitlines())
        return tuple(_from_corner(*r[:4], scale=224) for r in rows if len(r) >= 4 and [*r, 1][4] >= self.DOUBTFUL)  # type: ignore[misc]

    def table(self, path: str) -> dict[str, list[int]]:
        """A JSON list: 44 numbers for each photo."""
        try:
            return dict(json.loads(self.text_of(path)))
        except (ValueError, TypeError) as error:
            raise SetupError(f"The label file {path} is not a JSON object: {error}.") from error

    @override
    def carry(self, path: str, delivered: Delivered, disguise: Disguise | None) -> Carried:
        if not path.lower().endswith(".json"):
            return super().carry(path, delivered, disguise)
        table = self.table(path)
        matches = filter(None, map(self.mention.search, table))
        kept = {disguised(m, disguise): table[m.string] for m in matches if self.stays(m, path, delivered)}
        return Carried(json.dumps(kept, sort_keys=bool(disguise)).encode(), len(table) - len(kept))


_CLIP = r"(?P<clip>\d_\d_(?P<subject>\d+)_(?P<kind>[1-5]))"


class Oulu(Published):
    """A clip may also be a folder of its frames."""

    name = LayoutName.OULU_NPU
    file = re.compile(rf"(?:^|/)(?P<split>Train|Dev|Test)_files/{_CLIP}(?:\.\w+|/[^/]+)$", re.IGNORECASE)
    mention = re.compile(rf"\b{_CLIP}\b")
    list_file = re.compile(r"(?:^|/)Protocol_\d/(?:Train|Dev|Test)(?:_\d+)?\.txt$", re.IGNORECASE)
    KINDS = (LIVE, "print", "print", "replay", "replay")

    @override
    def key(self, match: re.Match[str], path: str) -> Hashable:
        return match["clip"]

    @override
    def facts(self, path: str) -> Facts:
        if not (match := self.file.search(path)):
            return Facts()
        sidecar = f"{path[: match.end('clip')]}.txt"
        sidecar = sidecar if sidecar in self.paths and path[match.end("clip")] == "." else ""
        return Facts(match["subject"], self.KINDS[int(match["kind"]) - 1], match["split"].lower(), (), sidecar)

    @override
    def renamed(self, path: str, disguise: Disguise) -> str:
        """Of a frame's own name, only its last number stays."""
        name = super().renamed(path, disguise)
        if (match := self.file.search(path)) and path[match.end("clip")] == "/":
            folder, _, frame = name.rpartition("/")
            number = re.search(r"\d+\.\w+$", frame)
            return f"{folder}/{number[0] if number else Layout.renamed(self, frame, disguise)}"
        return name

    @override
    def hints_in(self, sidecar: str) -> tuple[Hint, ...]:
        """A line is a frame's number and two eyes, which are all 0 where none were found."""
        hints = []
        for row in map(_numbers, self.text_of(sidecar).splitlines()):
            if len(row) == 5 and (apart := math.dist(row[1:3], row[3:5])):
                x, y = (row[1] + row[3]) / 2, (row[2] + row[4]) / 2
                hints.append(Hint((x - 1.1 * apart, y - 1.2 * apart, x + 1.1 * apart, y + 1.8 * apart), 0, int(row[0])))
        return tuple(hints)


class Nuaa(Published):
    name = LayoutName.NUAA
    file = re.compile(r"(?:^|/)(?:Client|Imposter)Raw/(?P<subject>[^/]+)/(?P<stem>[^/]+)\.\w+$", re.IGNORECASE)
    mention = re.compile(r"(?P<subject>\w+)[\\/]+(?P<stem>[^\\/]+?)\.(?:jpe?g|bmp|png)", re.IGNORECASE)
    list_file = re.compile(r"(?:^|/)(?:client|imposter)_(?:train|test)_\w+\.txt$", re.IGNORECASE)

    @staticmethod
    def _label(path: str) -> str:
        """A live and a printed frame may have one name. Their folder, or the name of their list, tells them apart."""
        return LIVE if re.findall("client|imposter", path.lower())[-1] == "client" else "print"

    @override
    def key(self, match: re.Match[str], path: str) -> Hashable:
        return self._label(path[: match.start("subject")] if match.re is self.file else path), *match.groups()

    @override
    def facts(self, path: str) -> Facts:
        match = self.file.search(path)
        return Facts(match["subject"], self._label(path[: match.start("subject")])) if match else Facts()


class Celeba(Published):
    name, headings = LayoutName.CELEBA, 2
    file = re.compile(r"(?:^|/)img_(?P<aligned>align_)?celeba(?:_png)?/(?P<stem>\d+)\.\w+$", re.IGNORECASE)
    mention = re.compile(r"(?P<stem>\d+)\.(?:jpg|png)", re.IGNORECASE)
    list_file = re.compile(
        r"(?:^|/)(?:identity_celeba|list_eval_partition|list_(?:attr|bbox|landmarks(?:_align)?)_celeba)\.(?:txt|csv)$",
        re.IGNORECASE,
    )

    def _column(self, name: str) -> dict[str, list[str]]:
        named = (path for path in self.lists if name in path.rpartition("/")[2].lower())
        return {match["stem"]: fields for path in named for match, fields in self.mentions(path) if fields}

    @cached_property
    def _known(self) -> dict[str, Facts]:
        people, parts = self._column("identity"), self._column("partition")
        splits = {"0": "train", "1": "dev", "2": "test"}
        return {
            stem: Facts(people.get(stem, [""])[0], "", splits.get(parts.get(stem, [""])[0], ""))
            for stem in people.keys() | parts.keys()
        }

    @cached_property
    def _boxes(self) -> dict[str, list[str]]:
        return self._column("bbox")

    @override
    def facts(self, path: str) -> Facts:
        """Its boxes are for the photos that are not aligned."""
        if not (match := self.file.search(path)):
            return Facts()
        known = self._known.get(match["stem"], Facts())
        if match["aligned"] or len(box := _numbers(" ".join(self._boxes.get(match["stem"], ())))) != 4:
            return known
        return Facts(known.subject, "", known.split, (_from_corner(*box),))

    @override
    def rewritten(self, match: re.Match[str], path: str, disguise: Disguise | None) -> str:
        line = disguised(match, disguise)
        if disguise and "identity" in path.rpartition("/")[2].lower():
            return re.sub(r"\d+(?=\W*$)", lambda person: disguise(person[0]), line)
        return line


PUBLISHED = (CelebaSpoof, Oulu, Nuaa, Celeba)
