"""What training and comparing share: the divided data, its crops, and a model that starts from ImageNet."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import torch

from anonymize.devices.choice import device_name
from anonymize.errors import SetupError
from anonymize.layouts.dataset import DataSet
from anonymize.layouts.facts import LIVE
from anonymize.loading import pipeline_for
from anonymize.nets.modules import State
from anonymize.options import Options
from eval.fas.crops import Crops, Cutter, Kind
from eval.fas.errors import equal_error_threshold, error_rates
from eval.fas.lessons import AenetLesson, Design, FasLesson, LstmLesson, scores_of
from eval.fas.networks import Network
from eval.fas.options import FasOptions, Model
from eval.fas.samples import CLIP_FRAMES, Sample, divided, samples_in
from train_gan import starts
from train_gan.backbones import start_from

AENET_FRAMES = 8  # of each video


class Study:
    def __init__(self, root: Path, options: FasOptions) -> None:
        self.options, self.device = options, torch.device(device_name(options.device))
        self.size = options.size or (224 if self.device.type == "cuda" else 112)
        self.data = DataSet(root, None, options.layout, options.labels)
        clips = options.model is not Model.AENET
        self.samples = samples_in(self.data, clips=clips, protocol=options.protocol, limit=options.sample)
        if not self.samples:
            raise SetupError(f"{root} holds no photos or clips.")
        if options.targets and not options.targets.is_dir():
            raise SetupError(f"{options.targets} is not a folder.")

    def divide(self) -> Design:
        """Keep the labelled samples, give each a split, and fit a design to their labels."""
        self.samples = divided(self.samples, self.options.seed)
        design, off = Design.for_([sample for sample in self.samples if sample.split == "train"], self.options)
        if off:
            print(f"The data has no labels for these heads, so they are off: {', '.join(off)}.", file=sys.stderr)
        return design

    def cut(
        self,
        kinds: Sequence[Kind],
        folder: Path,
        *,
        progress: bool,
        anonymized: Callable[[str], Path | None] = lambda _: None,
    ) -> dict[Kind, Crops]:
        frames = AENET_FRAMES if self.options.model is Model.AENET else CLIP_FRAMES
        pipeline = pipeline_for(Options(device=self.options.device))
        cutter = Cutter(self.data, pipeline, self.size, frames, kinds, self.options.targets, anonymized)
        return cutter.crops(self.samples, folder, progress=progress)

    @cached_property
    def _imagenet(self) -> State:
        return starts.imagenet("resnet", whole=True)

    def lesson(self, design: Design, crops: Crops, seed: int) -> FasLesson:
        torch.manual_seed(seed)
        lesson = (AenetLesson if design.model is Model.AENET else LstmLesson)(design, crops, self.device)
        start_from(self._imagenet, lesson.net.backbone.resnet)
        return lesson


def threshold_of(net: Network, crops: Crops) -> float:
    """For equal error rates on the development split."""
    return equal_error_threshold([sample.label for sample in crops.of("dev")], scores_of(net, crops, crops.of("dev")))


def rates_of(samples: Sequence[Sample], scores: Sequence[float], threshold: float) -> dict[str, Any]:
    """The error rates, with the share of attacks that are accepted in each illumination."""
    rates, lights = error_rates([sample.label for sample in samples], scores, threshold), dict[str, list[bool]]()
    for sample, score in zip(samples, scores, strict=True):
        if sample.illumination and sample.label != LIVE:
            lights.setdefault(sample.illumination, []).append(score >= threshold)
    return rates | {
        "apcer_by_illumination": {name: 100 * sum(hits) / len(hits) for name, hits in sorted(lights.items())}
    }
