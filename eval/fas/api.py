"""Train one anti-spoofing model, and score with it."""

import json
import os
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from anonymize.errors import SetupError
from anonymize.layouts.facts import LIVE
from anonymize.places import inside
from eval.fas.crops import RAW
from eval.fas.lessons import Design, scores_of
from eval.fas.options import FasOptions, Model
from eval.fas.study import Study, rates_of, threshold_of
from train_gan import loop

FORMAT = 1
MODEL_FILE = "model.safetensors"
_DEFAULTS = FasOptions()

type PathLike = str | os.PathLike[str]


def _claim(run: Path, settings: dict[str, Any]) -> None:
    """A rerun goes on from the checkpoint, which must be of the same model and the same division."""
    file = run / "settings.json"
    if (run / "checkpoint").exists() and file.exists() and json.loads(file.read_text()) != settings:
        raise SetupError(f"{run} was started with other data or options. Use those, or a new --out.")
    run.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(settings, indent=1) + "\n")


def train(data: PathLike, out: PathLike, options: FasOptions = _DEFAULTS, *, progress: bool = False) -> dict[str, Any]:
    """Write `model.safetensors` and `test.json` in the folder `out`, and return the error rates on the test split."""
    root, run = Path(data).resolve(), Path(out).resolve()
    if inside(run, root):
        raise SetupError(f"{run} is inside the data. Choose a folder beside it.")
    study, kind = Study(root, options), (RAW, options.view)
    design = study.divide()
    met = sorted({sample.subject for sample in study.samples if sample.split != "test"} - {""})
    settings = {"format": FORMAT, "design": asdict(design), "view": options.view, "size": study.size}
    settings |= {"data": str(root), "met": met, "protocol": options.protocol, "seed": options.seed}
    _claim(run, settings)
    crops = study.cut([kind], run / "crops", progress=progress)[kind]
    lesson = study.lesson(design, crops, options.seed)

    def log(figures: dict[str, float]) -> None:
        if progress:
            print(json.dumps({name: round(value, 3) for name, value in figures.items()}), file=sys.stderr)

    figures = loop.train(lesson, run / "checkpoint", options.minutes, options.seed, log)
    threshold, tested = threshold_of(lesson.net, crops), crops.of("test")
    tensors = {name: tensor.contiguous() for name, tensor in lesson.net.state_dict().items()}
    save_file(tensors, run / "draft", {"fas": json.dumps(settings | {"threshold": threshold})})
    (run / "draft").replace(run / MODEL_FILE)
    rates = rates_of(tested, scores_of(lesson.net, crops, tested).tolist(), threshold) | {"steps": figures["steps"]}
    (run / "test.json").write_text(json.dumps(rates, indent=1) + "\n")
    return rates


def _settings_in(file: Path) -> dict[str, Any]:
    try:
        with safe_open(file, "pt") as saved:
            settings = json.loads((saved.metadata() or {})["fas"])
    except (OSError, SafetensorError, KeyError) as error:
        raise SetupError(f"{file} is not a model that fas-eval train wrote: {error}") from error
    if settings["format"] > FORMAT:
        raise SetupError(f"{file} was written by a newer release. Upgrade to use it.")
    return settings


def score(run: PathLike, data: PathLike, options: FasOptions = _DEFAULTS, *, progress: bool = False) -> dict[str, Any]:
    """`scores` for each photo or clip, and the error rates if both live faces and attacks are labelled.

    Where `data` has a test split, that is scored. Of the data that was trained on, the subjects never met are.
    """
    file, root = Path(run) / MODEL_FILE, Path(data).resolve()
    saved = _settings_in(file)
    design, same = Design(**saved["design"] | {"model": Model(saved["design"]["model"])}), saved["data"] == str(root)
    protocol = options.protocol or (saved["protocol"] if same else None)
    study = Study(root, replace(options, model=design.model, size=saved["size"], view=saved["view"], protocol=protocol))
    met, kind = set(saved["met"] if same else ()), (RAW, study.options.view)
    tested = [sample for sample in study.samples if sample.split == "test"]
    study.samples = tested or [sample for sample in study.samples if sample.subject not in met]
    if not study.samples:
        raise SetupError(f"The model has met every subject in {root}.")
    net = design.network()
    net.load_state_dict(load_file(file))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        crops = study.cut([kind], Path(folder), progress=progress)[kind]
        scores = dict(zip(crops.spans, scores_of(net.to(study.device), crops, [*crops.spans]).tolist(), strict=True))
    labelled, threshold = {sample: value for sample, value in scores.items() if sample.label}, saved["threshold"]
    both = len({sample.label == LIVE for sample in labelled}) == 2
    rows = [{"path": s.paths[0], "label": s.label, "score": v, "live": v >= threshold} for s, v in scores.items()]
    return (rates_of([*labelled], [*labelled.values()], threshold) if both else {"threshold": threshold}) | {
        "scores": rows
    }
