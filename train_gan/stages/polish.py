"""The polish recipe: a trained generator goes on without a discriminator, at about half the cost of a step."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.nets.generator import Generator
from anonymize.nets.layers import ResNetTrunk
from anonymize.nets.modules import State
from train_gan.backbones import feature_distance, frozen, start_from
from train_gan.data.chips import blurred, resampled, shakes
from train_gan.data.faces import Faces
from train_gan.optimiser import Optimiser
from train_gan.recipes import Recipe
from train_gan.stages.blind import BlindLesson, Helpers
from train_gan.stages.conditions import Sitting
from train_gan.stages.moments import Moments

VIEW = 192, 160
FITTED_ON = 300  # faces, or as many as there are
STAGES = [0.6, 0.35, 0.12, 0.025]  # ResNet's. At these weights each pulls about as hard as the others.
WEIGHTS = {"moments": 1.4, "marks": 0.2, "rim": 6.0, "light": 6.0, "pose": 0.4, "mouth": 0.2, "sex": 3.0, "age": 0.1}


def _marks(chips: Tensor) -> Tensor:
    """NHW3 => N1HW: the strength of whatever is about as wide as a scratch."""
    grey = chips.mean(3)[:, None]
    return (blurred(grey, 0.6) - blurred(grey, 2.5)).abs()


class PolishLesson(BlindLesson):
    def __init__(self, generator: Generator, faces: Faces, recipe: Recipe, helpers: Helpers, resnet: State) -> None:
        super().__init__(generator, faces, recipe, helpers)
        self.sphereface = frozen(self.sphereface)
        self.resnet = frozen(start_from(resnet, ResNetTrunk((2, 2, 2, 2))))
        self.moments = nn.ModuleList(Moments(VIEW[0] * VIEW[1] // (16 << 2 * n), 64 << n) for n in range(len(STAGES)))
        self.place(faces.known.device)
        self.optimisers = [Optimiser(self.generator.parameters(), recipe.generator_rate, decay=0)]

    def features(self, chips: Tensor, shaking: Tensor) -> list[Tensor]:
        with self.mixed_precision():
            stages = self.resnet(resampled(chips[:, 12:, 14:114], shaking, VIEW).contiguous())
        return [x.permute(0, 2, 3, 1).flatten(1, 2).float() for x in stages]

    @torch.no_grad()
    def restock(self, rng: np.random.Generator) -> None:
        super().restock(rng)
        if not self.get_buffer("moments.0.whiten").any():
            rounds = min(len(self.faces.known.person), FITTED_ON) // self.halfway // 2 + 1
            batches = (self.draw()[1].chips for _ in range(rounds))
            stages = zip(*(self.features(chips, shakes(chips, 0.04)) for chips in batches), strict=True)
            for moments, features in zip(self.moments, stages, strict=True):
                assert isinstance(moments, Moments)
                moments.fit(torch.cat(features))

    def stray_marks(self, sitting: Sitting, fake: Tensor, drawing: Tensor) -> Tensor:
        """Marks on the skin, where the source has none near. Brows, eyes, nose and lips are left alone."""
        drawn = (drawing + self.shapes.drawing_of(sitting.landmarks)).sum(1, keepdim=True) > 0.15
        near = functional.interpolate(functional.max_pool2d(drawn.float(), 5, 1, 2), scale_factor=2)
        skin, allowed = (sitting.distance[:, None] < -3) * (1 - near), blurred(_marks(sitting.chips), 2.5).clamp(max=5)
        return ((_marks(fake) - allowed).relu() * skin).sum() / (skin.sum() + 1)

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        self.sphereface.eval()
        with torch.no_grad():
            _, sitting = self.draw()
            code, build = self.codes(sources := self.read(sitting))
            inputs, shaking = self.inputs(sitting, code, build), shakes(code, 0.04)
            real = self.features(sitting.chips, shaking)
        with self.mixed_precision():
            (fake,) = self.generator(*inputs)
        new, own = self.features(fake, shaking), slice(self.halfway)
        distances = [w * moments(a, b) for w, moments, a, b in zip(STAGES, self.moments, new, real, strict=True)]
        pixels = (fake - sitting.chips)[own].abs().mean() / 127.5
        terms = {
            "moments": torch.stack(distances).sum(),
            "reconstruction": 5 * pixels + feature_distance(*([x[own] for x in side[:3]] for side in (new, real))),
            "marks": self.stray_marks(sitting, fake, inputs[2]),
        }
        losses = self.weighted(terms | self.likeness_losses(sources, fake, code), WEIGHTS)
        self.optimisers[0].descend(torch.stack(list(losses.values())).sum())
        self.average(number)
        return losses
