"""The default recipe: a generator that is blind to the face paints whoever its code names."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from anonymize.nets.generator import Generator
from train_gan.backbones import feature_distance
from train_gan.data.chips import shakes
from train_gan.data.faces import Faces
from train_gan.discriminator import lsgan
from train_gan.optimiser import Optimiser
from train_gan.recipes import Recipe
from train_gan.sphereface import AngularClassifier
from train_gan.stages.adversarial import AdversarialLesson
from train_gan.stages.blind import BlindLesson, Helpers, Sources
from train_gan.stages.critics import Critics, Eyes, Seen

# The weights of the losses that a recipe does not name. Those that pass through a frozen network stay low: their
# gradients are steep, and a generator that follows them too far draws scratches.
WEIGHTS = {"adversarial": 1.0, "rim": 2.0, "light": 4.0, "pose": 0.3, "mouth": 0.1, "sex": 0.1, "age": 0.15}


@dataclass(frozen=True)
class _Batch:
    people: Tensor
    sources: Sources
    fake: Tensor
    code: Tensor
    drawings: tuple[Tensor, Tensor]  # real, fake
    seen: tuple[Seen, Seen]


class GeneratorLesson(BlindLesson, AdversarialLesson[_Batch]):
    def __init__(self, generator: Generator, faces: Faces, recipe: Recipe, helpers: Helpers, eyes: Eyes) -> None:
        super().__init__(generator, faces, recipe, helpers)
        self.discriminator, self.eyes = Critics(), eyes
        albums = filter(None, (faces.known, faces.labelled))
        self.classifier = AngularClassifier(sum(len(album.people) for album in albums), len(self.whiten))
        self.place(faces.known.device)
        self.optimisers = [
            Optimiser(self.generator.parameters(), recipe.generator_rate),
            Optimiser(self.discriminator.parameters(), recipe.discriminator_rate, muon=False, momentum=0.3),
            Optimiser([*self.sphereface.parameters(), self.classifier.weight], recipe.sphereface_rate, muon=False),
        ]

    def forge(self, progress: float) -> _Batch:
        with torch.no_grad():
            people, sitting = self.draw()
            code, build = self.codes(sources := self.read(sitting))
            own_drawing = self.shapes.drawing_of(sitting.landmarks)
            inputs, shaking = self.inputs(sitting, code, build), shakes(code, 0.03)
        with self.mixed_precision():
            (fake,) = self.generator(*inputs)
            seen = self.eyes(sitting.chips, shaking), self.eyes(fake, shaking)
        return _Batch(people, sources, fake, code, (own_drawing, inputs[2]), seen)

    def discriminator_loss(self, batch: _Batch) -> Tensor:
        with self.mixed_precision():
            real, fake = map(self.discriminator, (seen.detach() for seen in batch.seen), batch.drawings)
        return (lsgan(real, 1) + lsgan(fake, 0)) / 2

    def sphereface_loss(self, batch: _Batch) -> Tensor:
        """The paper's equation 5 on part of the batch, with its second term bounded."""
        part = slice(-self.halfway // 2, None)
        with self.mixed_precision():
            chips = torch.cat([batch.sources.sitting.chips[part], batch.fake[part].detach()])
            real, fake = self.sphereface(chips)[0].chunk(2)
        self.classifier.meet(batch.sources.embeddings, batch.people)
        mistaken = self.classifier.cosines(fake).gather(1, batch.people[part, None])
        return (mistaken - 0.3).relu().mean() - self.classifier.log_chance(real, batch.people[part]).mean()

    def generator_losses(self, batch: _Batch, progress: float) -> dict[str, Tensor]:
        own = slice(self.halfway)
        with self.mixed_precision():
            scores = self.discriminator(batch.seen[1], batch.drawings[1])
        pixels = (batch.fake - batch.sources.sitting.chips)[own].abs().mean() / 127.5
        features = feature_distance(*([x[own] for x in seen.vgg] for seen in reversed(batch.seen)))
        terms = {
            "adversarial": min(0.1 + progress / 0.1, 1) * lsgan(scores, 1),
            "reconstruction": 1.5 * pixels + features,
        }
        likeness = self.likeness_losses(batch.sources, batch.fake, batch.code)
        return self.weighted(terms | likeness, WEIGHTS)

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        losses = super().step(rng, number, progress)
        self.average(number)
        return losses
