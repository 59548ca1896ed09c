"""`face-search train`: pack the photos, run the lesson, and write a model that `--weights` takes."""

import json
from dataclasses import asdict
from pathlib import Path

import torch

from anonymize.devices.choice import device_name
from anonymize.errors import SetupError
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.recogniser import Recogniser
from eval.retrieval.lesson import SearchLesson
from eval.retrieval.method import Backbone, Method
from train_gan import starts, team
from train_gan.backbones import start_from
from train_gan.course import Course
from train_gan.data.pack import write_pack
from train_gan.export import Exporter
from train_gan.plan import Plan, Run
from train_gan.prepare import Data, portrait_packs

FORMAT = 1


def _network(method: Method, *, warm: bool) -> Recogniser:
    vgg = method.backbone is Backbone.VGG16
    if warm and vgg:
        raise SetupError("--warm starts from the shipped model, whose backbone is resnet.")
    if warm:
        return load_module(Kind.CHECKER, starts.ours(Kind.CHECKER))  # type: ignore[return-value]
    net = Recogniser(vgg=vgg)
    start_from(starts.imagenet("vgg" if vgg else "resnet", whole=True), net.trunk)
    return net


def _keep_to(method: Method, run: Run) -> None:
    path, text = run.folder / "method.json", json.dumps({"format": FORMAT} | asdict(method)) + "\n"
    if run.checkpoint(Kind.CHECKER).exists() and not (path.exists() and path.read_text() == text):
        raise SetupError(f"{run.folder} was started with other options. Use those in its method.json, or a new --out.")
    run.folder.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def train(data: Data, out: Path, method: Method, minutes: float, seed: int = 0, device: str = "auto") -> Path:
    """Train for `minutes` once the photos are packed, resuming what is in `out`. Returns the model's file."""
    run = Run(out)
    torch.manual_seed(seed)
    net, target = _network(method, warm=data.warm), out / "search.safetensors"
    with team.joined(torch.device(device_name(device))) as chosen:
        if leader := team.rank() == 0:
            packs = portrait_packs(run, data, paper=False)
            _keep_to(method, run)
            run.save(Plan({Kind.CHECKER: minutes}, seed))
            for name, records in packs.items():
                write_pack(records(float("inf")), run.pack(name))
        team.agreed(0)
        course = Course(run, chosen)
        if sum(len(photos) > 1 for photos in course.faces.unseen) < 1 or len(course.faces.unseen) < 2:
            raise SetupError("The threshold is set on every twentieth person. Use at least 40, with two photos each.")
        lesson = SearchLesson(net, course.faces, method, chosen)
        exporter = Exporter(Kind.CHECKER, lesson) if leader else None
        figures = course.train(Kind.CHECKER, lesson, minutes)
        if exporter:
            exporter.write(target, figures)
    return target
