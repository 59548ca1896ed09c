"""Train each network of a prepared run in turn: `python -m train_gan.course RUN`.

This file and all that it imports run on Python 3.12 with only torch, torchvision and Pillow, and use no network.
"""

import json
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import nn

from anonymize.nets.cyclegan import CycleGan
from anonymize.nets.enlarger import Enlarger
from anonymize.nets.generator import Generator
from anonymize.nets.kinds import Kind
from anonymize.nets.landmarks import Landmarker
from anonymize.nets.modules import State, load_module
from anonymize.nets.recogniser import QUICK, THOROUGH, Recogniser
from train_gan import team
from train_gan.backbones import Vgg, frozen, start_from
from train_gan.checkpoints import saved_module
from train_gan.data.faces import Faces
from train_gan.data.pack import Record, read_pack
from train_gan.lesson import Figures, Lesson
from train_gan.loop import train
from train_gan.plan import Run
from train_gan.recipes import PAPER, POLISH
from train_gan.stages.blind import BlindLesson, Helpers
from train_gan.stages.critics import Eyes
from train_gan.stages.detector import DetectorLesson, new_detector
from train_gan.stages.enlarger import EnlargerLesson
from train_gan.stages.generator import GeneratorLesson
from train_gan.stages.landmarks import LandmarkLesson
from train_gan.stages.paper import PaperLesson
from train_gan.stages.polish import PolishLesson
from train_gan.stages.recognisers import CheckerLesson, SphereFaceLesson

type Watcher = Callable[[Kind, Figures, Image.Image | None], None]


class Course:
    def __init__(self, run: Run, device: torch.device, watcher: Watcher | None = None) -> None:
        self.run, self.plan, self.device, self.watcher = run, run.plan(), device, watcher

    @cached_property
    def portraits(self) -> list[Record]:
        return read_pack(self.run.pack("celeba"))

    @cached_property
    def labelled(self) -> list[Record]:
        return read_pack(self.run.pack("utkface"))

    @cached_property
    def faces(self) -> Faces:
        return Faces(self.portraits, self.labelled, self.device)

    def seed(self, kind: Kind) -> int:
        return self.plan.seed * 16 + list(Kind).index(kind)

    def _given(self, name: str) -> State:
        return torch.load(self.run.start(name))

    def _vgg(self) -> Vgg:
        return frozen(start_from(self._given("vgg"), Vgg()))

    def _latest(self, kind: Kind) -> State | None:
        """This run's own network, or else the one that it was given to start from."""
        if self.run.checkpoint(kind).exists():
            return saved_module(self.run.checkpoint(kind), "net")
        return self._given(kind) if self.run.start(kind).exists() else None

    def _network(self, kind: Kind) -> Any:
        if state := self._latest(kind):
            return load_module(kind, state)
        match kind:
            case Kind.DETECTOR:
                return new_detector(self._given("mobilenet"))
            case Kind.ENLARGER:
                return Enlarger()
            case Kind.GENERATOR:
                return CycleGan() if self.plan.recipe.name == PAPER.name else Generator()
        net: nn.Module = (
            Landmarker() if kind is Kind.LANDMARKS else Recogniser(QUICK if kind is Kind.CHECKER else THOROUGH)
        )
        start_from(self._given("resnet"), net.get_submodule("trunk"))
        return net

    def lesson(self, kind: Kind) -> Lesson:
        torch.manual_seed(self.seed(kind))
        net, recipe = self._network(kind), self.plan.recipe
        match kind:
            case Kind.DETECTOR:
                scenes = read_pack(self.run.pack("wider"))
                return DetectorLesson(net, scenes, self.portraits, self.labelled, self.device)
            case Kind.LANDMARKS:
                return LandmarkLesson(net, self.portraits, self.labelled, self.device)
            case Kind.ENLARGER:
                return EnlargerLesson(net, read_pack(self.run.pack("sharp")), self._vgg(), self.device)
            case Kind.SPHEREFACE:
                return SphereFaceLesson(net, self.faces, self.device)
            case Kind.CHECKER:
                return CheckerLesson(net, self.faces, self.device)
        sphereface, checker = self._latest(Kind.SPHEREFACE), self._network(Kind.CHECKER)
        assert sphereface
        if recipe.name == PAPER.name:
            return PaperLesson(net, self.portraits, recipe, sphereface, checker, self.device)
        helpers, resnet = Helpers(sphereface, checker, self._network(Kind.LANDMARKS)), self._given("resnet")
        if recipe.name == POLISH.name:
            lesson: BlindLesson = PolishLesson(net, self.faces, recipe, helpers, resnet)
        else:
            lesson = GeneratorLesson(net, self.faces, recipe, helpers, Eyes(self._vgg(), resnet))
        if self.run.start("bases").exists():  # A generator that starts from the shipped one keeps its bases.
            lesson.load_state_dict(self._given("bases"), strict=False)
        return lesson

    def log(self, kind: Kind, lesson: Lesson, figures: Figures) -> None:
        line = json.dumps({"network": kind} | {name: round(float(value), 3) for name, value in figures.items()})
        print(line, flush=True)
        with (self.run.folder / "log.jsonl").open("a") as log:
            log.write(line + "\n")
        if sheet := lesson.sheet():
            sheet.save(self.run.sheet(kind))
        if self.watcher:
            self.watcher(kind, figures, sheet)

    def train(self, kind: Kind, lesson: Lesson, minutes: float) -> Figures:
        checkpoint = self.run.checkpoint(kind)
        return train(lesson, checkpoint, minutes, self.seed(kind), lambda figures: self.log(kind, lesson, figures))


if __name__ == "__main__":
    with team.joined(torch.device("cuda" if torch.cuda.is_available() else "cpu")) as chosen:
        course = Course(Run(Path(sys.argv[1])), chosen)
        for network, share in course.plan.minutes.items():
            course.train(network, course.lesson(network), share)
