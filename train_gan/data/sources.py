"""Find the photos of each data set on disk, and say who is in them."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path
from torchvision.datasets import CelebA

from anonymize.errors import SetupError
from anonymize.layouts.dataset import DataSet
from anonymize.media.find import PHOTO_SUFFIXES

USUAL_PARENTS = (".", "data", "datasets", "~", "~/data", "~/datasets", "/kaggle/input")
KAGGLEHUB = "~/.cache/kagglehub/datasets/jessicali9530"


def photos_in(root: Path) -> Iterator[Path]:
    """In sorted order, through links, and without hidden files such as macOS's `._000001.jpg`."""
    for path in sorted(root.rglob("*", recurse_symlinks=True)):
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts[len(root.parts) :])
        if path.suffix.lower() in PHOTO_SUFFIXES and not hidden:
            yield path


def find_celeba() -> Path:
    """A copy in one of the usual places, or else a new download."""
    cache = user_cache_path("anonymize", appauthor=False) / "data"
    for parent in (*USUAL_PARENTS, KAGGLEHUB, cache):
        for folder in sorted(Path(parent).expanduser().glob("celeba*/", case_sensitive=False)):
            if "spoof" not in folder.name.lower() and any(folder.rglob("img_align_celeba*/", recurse_symlinks=True)):
                return folder
    print(f"No copy of CelebA was found. Downloading 1.4 GB to {cache}.")
    try:
        CelebA(cache, download=True)
    except Exception as error:  # gdown raises its own kinds, such as when Google Drive's daily quota is spent.
        raise SetupError(
            f"CelebA could not be downloaded ({' '.join(str(error).split())[:200]}). Get img_align_celeba.zip and "
            "identity_CelebA.txt from https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html, unpack the first, and put "
            "both in ./celeba, or name their folder with --celeba DIR."
        ) from error
    return cache / CelebA.base_folder


def is_celeba(root: Path) -> bool:
    marks = (root.rglob(name, case_sensitive=False) for name in ("identity_CelebA.*", "img_align_celeba*/"))
    return root.name.startswith("img_align") or any(map(any, marks))


def _identities(path: Path) -> dict[str, int]:
    """The stem of each photo's name => its person's number."""
    data = path.read_bytes()
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    rows = csv.reader(re.sub(r"[ \t,;]+", ",", line.strip()) for line in text.splitlines())
    return {row[0].partition(".")[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def celeba_photos(root: Path, identities: Path | None) -> dict[Path, int]:
    """The aligned photos that are present, person by person, each with that person's number."""
    names = root.rglob("identity_CelebA.*", case_sensitive=False, recurse_symlinks=True)
    beside = root.parent.glob("identity_CelebA.*", case_sensitive=False) if root.name.startswith("img_align") else ()
    if (found := identities or next(iter([*sorted(names), *beside]), None)) is None:
        raise SetupError(f"{root} has no identity_CelebA.txt. Put it there, or name it with --identities FILE.")
    people = _identities(found)
    # The official copy may also hold the same photos unaligned, and as PNG.
    aligned = (p for p in photos_in(root) if p.stem in people and "img_celeba" not in p.parts[len(root.parts) :])
    photos = {path.stem: path for path in reversed(list(aligned))}
    if not photos:
        packed = " Unpack img_align_celeba.zip there." if any(root.rglob("img_align_celeba.zip")) else ""
        raise SetupError(
            f"{root} holds none of the photos that {found} names, such as img_align_celeba/000001.jpg.{packed}"
        )
    return {photos[stem]: people[stem] for stem in sorted(photos, key=lambda stem: (people[stem], stem))}


def folder_photos(root: Path, labels: Path | None = None) -> dict[Path, int]:
    """The photos under each `PERSON/` folder, or those of each subject in `labels`, with people numbered from 1."""
    people: dict[str, int] = {}
    owners = ((path, path.parts[len(root.parts)]) for path in photos_in(root) if path.parent != root)
    if labels:
        data = DataSet(root, labels=labels)
        subjects = ((root / path, data.facts(path).subject) for path in data.media())
        owners = ((path, who) for path, who in subjects if who and path.suffix.lower() in PHOTO_SUFFIXES)
    photos = {path: people.setdefault(person, len(people) + 1) for path, person in owners}
    if len(people) < 2:
        raise SetupError(
            f"{root} must hold a folder of photos for each of at least two people, as in PERSON/PHOTO.jpg."
        )
    return photos


def utkface_photos(root: Path) -> dict[Path, int]:
    """The aligned crops, each labelled 2 * age + sex, where sex is 0 for male and 1 for female."""
    names = ((path, re.match(r"(\d+)_([01])_\d_", path.name)) for path in photos_in(root))
    return {path: 2 * int(name[1]) + int(name[2]) for path, name in names if name}
