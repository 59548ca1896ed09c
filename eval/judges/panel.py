"""Load every judge that can be had, and note the remedy for each that cannot."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from anonymize.devices.choice import device_name
from anonymize.errors import SetupError
from eval.judges.files import DLIB_LANDMARKS, DLIB_RECOGNISER, FACENET, MissingModelError, ModelFile
from eval.judges.finders import Finders
from eval.judges.realism import Inception
from eval.judges.recognisers import Dlib, FaceNet, Recogniser


@dataclass
class Panel:
    finders: Finders
    recognisers: list[Recogniser] = field(default_factory=list)
    inception: Inception | None = None
    credits: dict[str, str] = field(default_factory=dict)  # for each judge that is present
    remedies: dict[str, str] = field(default_factory=dict)  # for each that is not


def convene(models: Path | None, device: str = "auto", *, realism: bool = True) -> Panel:
    chosen = torch.device(device_name(device))
    names = {"hog": "dlib's HOG detector", "mtcnn": "MTCNN, from facenet-pytorch"}
    remedies: dict[str, str] = {}

    def load[Judge](name: str, title: str, file: ModelFile, make: Callable[[Path], Judge]) -> Judge | None:
        try:
            judge = make(path := file.locate(models))
        except MissingModelError as missing:
            remedies[name] = str(missing)
            return None
        except (RuntimeError, ValueError, KeyError, EOFError, StopIteration, pickle.UnpicklingError) as error:
            raise SetupError(f"{path} is damaged, or is not {title}. Get it again from {file.url}.") from error
        names[name] = f"{title}, {file.credit(path)}"
        return judge

    finders = load("landmarks", "dlib's 68-point predictor", DLIB_LANDMARKS, Finders)
    recognisers: list[Recogniser | None] = [load("facenet", "FaceNet", FACENET, lambda path: FaceNet(path, chosen))]
    if finders:
        recognisers.append(load("dlib", "dlib's recogniser", DLIB_RECOGNISER, lambda path: Dlib(path, chosen)))
    else:
        remedies["dlib"] = remedies["landmarks"]
    panel = Panel(finders or Finders(None), list(filter(None, recognisers)), None, names, remedies)
    try:
        if realism:
            panel.inception = Inception(models, chosen)
            names["inception"] = panel.inception.credit
    except MissingModelError as missing:
        remedies["inception"] = str(missing)
    return panel
