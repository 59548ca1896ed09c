"""Train one model on the originals, on their anonymized copy and on obscured faces, and test each on real people."""

import json
import tempfile
import time
from collections import defaultdict
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from anonymize.errors import SetupError
from anonymize.layouts.dataset import DataSet
from anonymize.names import read_mapping
from anonymize.places import inside
from eval.audit.pairing import Tree
from eval.fas.api import PathLike
from eval.fas.crops import ANONYMIZED, OBSCURED, RAW, Crops, Kind
from eval.fas.errors import roc
from eval.fas.lessons import Design, scores_of
from eval.fas.options import FasOptions, View
from eval.fas.samples import SPLITS
from eval.fas.study import Study, rates_of, threshold_of
from eval.reports.render import render
from train_gan import loop

FORMAT = 1
VERSIONS = (RAW, ANONYMIZED, *OBSCURED)
ON_ANONYMIZED = "anonymized_on_anonymized"
FIGURES = ("acer", "apcer", "bpcer", "hter", "eer", "auc")
_DEFAULTS = FasOptions()


def _twins(study: Study, out: Path, mapping: Path | None) -> dict[str, Path]:
    """Each original's file in OUT."""
    originals, outputs = Tree(study.data, read_mapping(mapping) if mapping else None), DataSet(out)
    twins = {path: outputs.root / name for name in outputs.media() if (path := originals.namesake(name))}
    if not twins:
        raise SetupError(f"No file in {out} has the name of an original. If it was renamed, pass --mapping FILE.")
    return twins


def _pace(study: Study, design: Design, crops: Crops) -> tuple[float, float]:
    """The seconds that a step takes, and about those that the rest of a run does."""
    started, rng = time.monotonic(), np.random.default_rng(0)
    lesson = study.lesson(design, crops, 0)
    lesson.step(rng, 0, 0)
    warm = time.monotonic()
    for number in range(3):
        [loss.item() for loss in lesson.step(rng, number, 0).values()]
    stepped, some = time.monotonic(), crops.of("test")[:64]
    scores_of(lesson.net, crops, some)
    scored = 1.25 * (len(crops.of("dev")) + len(crops.of("test"))) * (time.monotonic() - stepped) / len(some)
    return (stepped - warm) / 3, warm - started + scored


def _trial(
    study: Study, design: Design, crops: dict[Kind, Crops], kind: Kind, seed: int, plan: tuple[int, float], work: Path
) -> dict[str, Any]:
    """Each model's clock counts its steps, so that all take as many. Its threshold is set on data like its own."""
    (steps, pace), (name, view) = plan, kind
    lesson = study.lesson(design, crops[kind], seed)
    loop.train(
        lesson, work / "checkpoint", (steps + 0.5) * pace / 60, seed, lambda _: None, lambda: lesson.steps * pace
    )
    (work / "checkpoint").unlink()
    threshold, results = threshold_of(lesson.net, crops[kind]), {}
    for title, tested_on in {name: RAW, **({ON_ANONYMIZED: ANONYMIZED} if name == ANONYMIZED else {})}.items():
        tested = crops[tested_on, view].of("test")
        scores = scores_of(lesson.net, crops[tested_on, view], tested).tolist()
        results[title] = rates_of(tested, scores, threshold) | {"roc": roc([s.label for s in tested], scores)}
    return results


def _over_seeds(runs: list[dict[str, Any]]) -> dict[str, Any]:
    figures = {name: [run[name] for run in runs] for name in FIGURES}
    spreads = {name: {"value": float(np.mean(v)), "low": min(v), "high": max(v)} for name, v in figures.items()}
    return spreads | {"roc": np.mean([run.pop("roc") for run in runs], 0).round(6).tolist(), "runs": runs}


def compare(
    raw: PathLike, out: PathLike, report: PathLike, options: FasOptions = _DEFAULTS, *, progress: bool = False
) -> dict[str, Any]:
    """Write `report.html` and `report.json` in the folder `report`, and return what the second holds.

    All of it takes about `options.minutes`, unless cutting the faces and scoring them alone take longer.
    """
    started, root, output, folder = time.monotonic(), Path(raw).resolve(), Path(out).resolve(), Path(report).resolve()
    if inside(folder, root) or inside(folder, output):
        raise SetupError(f"{folder} is inside RAW or OUT. Choose a folder beside them.")
    study, kinds = Study(root, options), list(product(VERSIONS, (View.WIDE, View.FACE)))
    design, twins = study.divide(), _twins(study, output, options.mapping)
    folder.mkdir(parents=True, exist_ok=True)
    runs: dict[View, dict[str, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:  # The crops must not travel with the report.
        crops = study.cut(kinds, Path(work), progress=progress, anonymized=twins.get)
        trials = list(product(range(options.seed, options.seed + options.seeds), kinds))
        pace, overhead = _pace(study, design, crops[kinds[0]])
        left = 60 * options.minutes - (time.monotonic() - started)
        steps = max(int((left / len(trials) - overhead) / pace), 1)
        for seed, kind in tqdm(trials, f"Training, {steps} steps each", unit="model", disable=not progress):
            for title, rates in _trial(study, design, crops, kind, seed, (steps, pace), Path(work)).items():
                runs[kind[1]][title].append(rates)
    views = {view: {title: _over_seeds(each) for title, each in titles.items()} for view, titles in runs.items()}
    acer = {
        view: {title: figures["acer"]["value"] for title, figures in titles.items()} for view, titles in views.items()
    }
    samples = {split: crops[kinds[0]].of(split) for split in SPLITS}
    result = {
        "format": FORMAT,
        "acer": acer[View.WIDE],
        "acer_on_faces_alone": acer[View.FACE],
        "views": views,
        "model": {
            "name": design.model,
            "heads": list(design.heads),
            "size": study.size,
            "steps": steps,
            "seeds": options.seeds,
        },
        "splits": {split: {"samples": len(s), "subjects": len({x.subject for x in s})} for split, s in samples.items()},
        "not_in_out": len(crops[RAW, View.FACE].spans) - len(crops[ANONYMIZED, View.FACE].spans),
        "software": {name: version(name) for name in ("face-anonymizer", "torch")},
    }
    (folder / "report.json").write_text(json.dumps(result, indent=1) + "\n")
    render("fas.html", folder / "report.html", result)
    return result
