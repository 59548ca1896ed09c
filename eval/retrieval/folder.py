"""An index's folder, and the exchange of its parts with other sources.

own.faces           this source's part
model.safetensors   the model that made its vectors, so that a later release can still search it
pulled/NAME.faces   other sources' parts
"""

import json
import re
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import shipped
from anonymize.record import RECORD_FOLDER
from eval.retrieval.method import Searcher
from eval.retrieval.models import Model, load_model
from eval.retrieval.parts import SUFFIX, Part, create_part, open_part

SOURCE_NAME = re.compile(r"\w[\w .-]{0,99}")


def check_not_anonymized(path: Path) -> None:
    for folder in (resolved := path.resolve(), *resolved.parents):
        if (folder / RECORD_FOLDER).exists():
            raise SetupError(f"{path} would put biometric data into the anonymized folder {folder}. Choose another.")


def _published(shared: Path) -> list[Path]:
    return sorted(shared.glob(f"[!.]*{SUFFIX}"))


def _is_copy(path: Path, own: Part) -> bool:
    """Another source's damaged part must not stop this one from publishing."""
    with suppress(SetupError), open_part(path) as part:
        return part.facts["id"] == own.facts["id"]
    return False


@dataclass(frozen=True)
class IndexFolder:
    root: Path

    @property
    def own(self) -> Path:
        return self.root / f"own{SUFFIX}"

    @property
    def weights(self) -> Path:
        return self.root / "model.safetensors"

    def pulled(self, source: str) -> Path:
        return self.root / "pulled" / f"{source}{SUFFIX}"

    def parts(self) -> list[Path]:
        """Its own first."""
        if not self.own.is_file():
            raise SetupError(f"{self.root} is not an index. Make one with: face-search index PHOTOS --out INDEX")
        return [self.own, *sorted(self.root.glob(f"pulled/*{SUFFIX}"))]

    def create(self, model: Model, weights: Path | None, models: Path | None) -> None:
        """The source is named after the folder."""
        drafts = {self.weights.name, f".{self.own.name}.draft"}
        if self.root.is_file() or any(path.name not in drafts for path in self.root.glob("*")):
            raise SetupError(f"{self.root} exists, and is not an index. Name a new folder.")
        self.root.mkdir(0o700, parents=True, exist_ok=True)
        self.root.chmod(0o700)
        if model.name.startswith(Searcher.OURS):
            self.weights.touch(0o600)
            shutil.copyfile(weights or shipped(Kind.CHECKER), self.weights)
        source = re.sub(r"^\W|[^\w .-]", "_", self.root.resolve().name)[:100]
        create_part(self.own, model=model.name, source=source, models=models and str(models.resolve()))

    def model(self, device: str, models: Path | None) -> Model:
        with open_part(self.parts()[0]) as own:
            name, remembered = own.facts["model"], own.facts["models"]
        searcher = Searcher(name.split()[0])
        weights = self.weights if searcher is Searcher.OURS else None
        model = load_model(searcher, device, weights, models or (remembered and Path(remembered)))
        if model.name != name:
            raise SetupError(f"{self.root} was made with the model {name}, and the one at hand is {model.name}.")
        return model

    def push(self, shared: Path) -> Path:
        """The published part is readable by its owner, and by the shared folder's group if that can read the folder."""
        check_not_anonymized(shared)
        with open_part(self.parts()[0]) as own:
            shared.mkdir(0o700, parents=True, exist_ok=True)
            target = shared / f"{own.facts['source']}{SUFFIX}"
            earlier = [path for path in _published(shared) if _is_copy(path, own)]
            if target.exists() and target not in earlier:
                raise SetupError(
                    f"Another index has published {target}. Give this one another name with "
                    "face-search index --source NAME, or delete that file if its index is gone."
                )
            own.copy_to(target, 0o600 | shared.stat().st_mode & stat.S_IRGRP)
        for path in set(earlier) - {target}:  # under a name that this source had before
            path.unlink()
        return target

    def pull(self, shared: Path) -> list[str]:
        """Returns the names of the other sources. A part that is no longer published goes."""
        with open_part(self.parts()[0]) as own:
            if not (published := _published(shared)):
                raise SetupError(f"Nothing is published in {shared}. Each source runs: face-search push INDEX SHARED")
            self.pulled("").parent.mkdir(0o700, exist_ok=True)
            sources = [path.stem for path in published if self._pull(own, path)]
        for path in self.parts()[1:]:
            if path.stem not in sources:
                path.unlink()
        return sources

    def _pull(self, own: Part, path: Path) -> bool:
        with open_part(path) as part:
            if part.facts["id"] == own.facts["id"]:
                return False
            if part.facts["model"] != own.facts["model"]:
                raise SetupError(
                    f"{path} was made with the model {part.facts['model']}, and this index with {own.facts['model']}."
                    f" Every source must index with one model: pass one index's {self.weights.name} as --weights."
                )
            part.copy_to(draft := self.pulled(path.stem).with_suffix(".new"), 0o600)
        with open_part(draft, writing=True) as copy:
            copy.drop_faces(forgotten(own, copy))
        draft.replace(self.pulled(path.stem))
        return True


def forgotten(own: Part, other: Part) -> list[int]:
    """The numbers of another source's faces that were forgotten here. A part never uses a number twice."""
    return json.loads(own.facts.get(f"forgotten {other.facts['id']}", "[]"))


def remember_forgotten(own: Part, other: Part, numbers: list[int]) -> None:
    own.note(**{f"forgotten {other.facts['id']}": json.dumps(sorted({*forgotten(own, other), *numbers}))})
