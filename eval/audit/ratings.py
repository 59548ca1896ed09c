"""The observer study: a blind page on which people score faces, and the merging of what they saved."""

import json
import random
import secrets
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from anonymize.errors import SetupError
from eval.audit.clips import Seen, first_frame
from eval.audit.examine import Examiner
from eval.audit.pairing import Pair, laid_over
from eval.audit.versions import BASELINES, ORIGINAL, OUTPUT
from eval.rates import mean
from eval.reports.render import embedded, render

FORMAT = 1
EACH = 10  # pictures of each version, for each question
QUESTIONS = ("realism", "anonymity")
KEY = "rating-key.json"


def _read(path: Path, part: str) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] > FORMAT:
            raise SetupError(f"{path} was written by a newer release. Upgrade to read it.")
        return saved | {part: dict(saved[part])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SetupError(f"{path} is not a file that the rating page or its audit saved: {error}") from error


def write_rating_page(folder: Path, examiner: Examiner, sample: Sequence[Pair]) -> None:
    """Each photo is shown in one version only. Which one stands in the key, and not on the page."""
    key = _read(folder / KEY, "items")["items"] if (folder / KEY).exists() else {}  # Earlier pages stay readable.
    names, items = [OUTPUT, ORIGINAL, *BASELINES, *examiner.rivals], defaultdict(list)
    for pair, name in zip(random.sample(sample, min(len(sample), EACH * len(names))), cycle(names)):
        original = first_frame(examiner.raw.root / f"{pair.original}")
        output = laid_over(first_frame(examiner.out.root / pair.output), original)
        for face in (faces := examiner.panel.finders.faces(original))[:1]:  # A clip may begin with nobody.
            if (version := examiner.versions(pair, Seen(0, original, output, faces), face).get(name)) is None:
                continue
            for question, photos in zip(QUESTIONS, ([version], [original, version]), strict=True):
                key[item := secrets.token_hex(8)] = [name, question]
                items[question].append({"id": item, "pictures": [embedded(face.head(photo)) for photo in photos]})
    for shown in items.values():
        random.shuffle(shown)
    (folder / KEY).write_text(json.dumps({"format": FORMAT, "items": key}))
    render("rating.html", folder / "rating.html", {"items": items, "format": FORMAT}, private=True)


def read_ratings(folder: Path, files: Sequence[Path]) -> dict[str, Any] | None:
    """The mean scores of each version. An observer who saved twice counts once."""
    if not files:
        return None
    if not (folder / KEY).exists():
        raise SetupError(f"{folder} has no {KEY}. Use the --report folder in which --rating-page wrote the page.")
    key, observers = _read(folder / KEY, "items")["items"], defaultdict[str, dict[str, int]](dict)
    for path in files:
        saved = _read(path, "scores")
        if not all(item in key and score in range(11) for item, score in saved["scores"].items()):
            raise SetupError(f"{path} was saved from another audit's page, or holds a score outside 0 to 10.")
        observers[str(saved.get("observer", path))] |= saved["scores"]
    given = [(*key[item], score) for scores in observers.values() for item, score in scores.items()]
    versions = {
        name: {q: mean(np.array([s for *about, s in given if about == [name, q]], float)) for q in QUESTIONS}
        for name in sorted({name for name, *_ in given})
    }
    return {"observers": len(observers), "versions": versions}
