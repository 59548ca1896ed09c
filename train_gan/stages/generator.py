"""The default recipe: a generator that is blind to the face paints whoever its code names."""

import copy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.faces.align import CHIP, LANDMARK_VIEW, LANDMARK_ZOOM, to_chip, transform
from anonymize.nets.generator import Generator
from anonymize.nets.modules import State
from anonymize.replace.guides import POSE, SHAPE_CODE
from anonymize.replace.traits import IDENTITY_CODE, TRAITS, coarse
from train_gan import team
from train_gan.backbones import feature_distance, frozen
from train_gan.bases import fit_codes, fit_shapes
from train_gan.data.chips import resampled, shakes, spoiled
from train_gan.data.faces import Faces
from train_gan.discriminator import lsgan
from train_gan.lesson import Figures
from train_gan.optimiser import Optimiser
from train_gan.recipes import Recipe
from train_gan.sphereface import AngularClassifier, load_sphereface
from train_gan.stages.adversarial import AdversarialLesson
from train_gan.stages.conditions import Shapes, Sitting
from train_gan.stages.critics import Critics, Eyes, Seen
from train_gan.stages.recognisers import recognise

GIVENS = TRAITS + POSE + 3 + 1
# The weights of the losses that a recipe does not name. Those that pass through a frozen network stay low: their
# gradients are steep, and a generator that follows them too far draws scratches.
WEIGHTS = {"adversarial": 1.0, "rim": 2.0, "light": 4.0, "pose": 0.3, "mouth": 0.1, "sex": 0.1, "age": 0.15}


@dataclass(frozen=True)
class Helpers:
    sphereface: State
    checker: nn.Module
    landmarker: nn.Module
    eyes: Eyes


@dataclass(frozen=True)
class _Batch:
    """The first half is rebuilt from each face's own code and build. The second half gets pseudonyms."""

    people: Tensor
    sitting: Sitting
    fake: Tensor
    code: Tensor
    expected: Tensor  # what traits, pose and colour explain of SphereFace's embedding
    source: Tensor  # that embedding
    source_traits: Tensor  # as SphereFace reads them
    drawings: tuple[Tensor, Tensor]  # real, fake
    seen: tuple[Seen, Seen]


class GeneratorLesson(AdversarialLesson[_Batch]):
    explained: Tensor
    whiten: Tensor

    def __init__(
        self,
        generator: Generator,
        faces: Faces,
        recipe: Recipe,
        helpers: Helpers,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.faces, self.recipe, self.rebuilt = faces, recipe, max(recipe.batch // team.size() // 2, 2)
        self.checker = [helpers.checker.to(device, memory_format=torch.channels_last)]  # type: ignore[call-overload]
        self.generator, self.discriminator = generator, Critics()
        self.eyes, self.landmarker = helpers.eyes, frozen(helpers.landmarker)
        self.net = copy.deepcopy(generator).requires_grad_(False)  # The running average, which is what ships.
        self.sphereface, width = load_sphereface(helpers.sphereface)
        albums = filter(None, (faces.known, faces.labelled))
        self.classifier = AngularClassifier(sum(len(album.people) for album in albums), width)
        self.register_buffer("explained", torch.zeros(GIVENS, width))
        self.register_buffer("whiten", torch.zeros(width, IDENTITY_CODE))
        sample = [record for photos in faces.known.people[:3000] for record in photos[:5]]
        aligned = np.stack([transform(to_chip(r.marks), r.marks) for r in sample])
        self.shapes = Shapes(fit_shapes(aligned, np.array([r.label for r in sample])))
        self.place(device)
        self.optimisers = [
            Optimiser(self.generator.parameters(), recipe.generator_rate),
            Optimiser(self.discriminator.parameters(), recipe.discriminator_rate, muon=False, momentum=0.3),
            Optimiser([*self.sphereface.parameters(), self.classifier.weight], recipe.sphereface_rate, muon=False),
        ]

    def extras(self, figures: Figures) -> dict[str, Array]:
        arrays = self.shapes.state_dict(prefix="shapes.") | {
            "codes.explained": self.explained,
            "codes.whiten": self.whiten,
        }
        return {name: tensor.cpu().numpy() for name, tensor in arrays.items()}

    @torch.no_grad()
    def restock(self, rng: np.random.Generator) -> None:
        """The first time, also fits the codes."""
        self.faces.restock(rng)
        if self.whiten.any():
            return
        rows, rounds = (
            [],
            200 if self.device.type == "cuda" else min(len(self.faces.known.person), 600) // self.rebuilt // 2,
        )
        for _ in range(rounds + 1):
            _, sitting = self.draw()
            rows.append((recognise(self, self.sphereface.eval(), sitting.chips)[0], self.givens(sitting)))
        embeddings, givens = (torch.cat(column).double().cpu().numpy() for column in zip(*rows, strict=True))
        self.explained, self.whiten = map(self.tensor, fit_codes(embeddings, givens, IDENTITY_CODE))

    def draw(self) -> tuple[Tensor, Sitting]:
        """CelebA is mostly young women, so twice a batch is drawn, and men and older people are likelier to stay."""
        count = 4 * self.rebuilt
        columns = self.faces.known.draw(count - (others := count // 6 if self.faces.labelled else 0))
        if self.faces.labelled and others:
            people, *more = self.faces.labelled.draw(others)
            more = [people + len(self.faces.known.people), *more]
            columns = [torch.cat(pair) for pair in zip(columns, more, strict=True)]
        traits = coarse(recognise(self, self.checker[0], columns[1])[1])
        odds = (0.7 * traits[:, 1].relu() - 0.3 * traits[:, 0]).exp()
        kept = (odds / torch.empty_like(odds).exponential_()).topk(count // 2)[1]
        kept = kept[torch.rand(len(kept), device=self.device).argsort()]
        people, *faces, _, traits = (column[kept] for column in [*columns, traits])
        chips, landmarks, distance, gaze = self.shapes.maybe_mirrored(*faces)
        return people, Sitting(spoiled(chips, 0.6), landmarks, distance.float(), gaze, traits)

    def givens(self, sitting: Sitting) -> Tensor:
        colour, pose = 4 * sitting.light(sitting.chips).mean((2, 3)), self.shapes.basis.pose(sitting.landmarks)
        return torch.cat([sitting.traits, pose, colour, torch.ones_like(sitting.gaze)], 1)

    def inputs(self, sitting: Sitting, code: Tensor, build: Tensor) -> list[Tensor]:
        pose = self.shapes.basis.pose(sitting.landmarks)
        condition = torch.cat([code, sitting.traits, pose, sitting.gaze], 1)[:, : self.net.condition]
        return [sitting.chips, sitting.distance, self.shapes.drawing(pose, build), condition]

    def forge(self, progress: float) -> _Batch:
        with torch.no_grad():
            people, sitting = self.draw()
            source, source_traits = recognise(self, self.sphereface, sitting.chips)
            expected, basis = self.givens(sitting) @ self.explained, self.shapes.basis
            code = IDENTITY_CODE**0.5 * functional.normalize((source - expected) @ self.whiten)
            build = basis.build(sitting.landmarks)
            own_drawing = self.shapes.drawing(basis.pose(sitting.landmarks), build)
            code[self.rebuilt :].normal_()
            build[self.rebuilt :].normal_()
            inputs, shaking = self.inputs(sitting, code, build), shakes(code, 0.03)
        with self.mixed_precision():
            (fake,) = self.generator(*inputs)
            seen = self.eyes(sitting.chips, shaking), self.eyes(fake, shaking)
        return _Batch(people, sitting, fake, code, expected, source, source_traits, (own_drawing, inputs[2]), seen)

    def discriminator_loss(self, batch: _Batch) -> Tensor:
        with self.mixed_precision():
            real, fake = map(self.discriminator, (seen.detach() for seen in batch.seen), batch.drawings)
        return (lsgan(real, 1) + lsgan(fake, 0)) / 2

    def sphereface_loss(self, batch: _Batch) -> Tensor:
        """The paper's equation 5 on part of the batch, with its second term bounded."""
        part = slice(-self.rebuilt // 2, None)
        with self.mixed_precision():
            real, fake = self.sphereface(torch.cat([batch.sitting.chips[part], batch.fake[part].detach()]))[0].chunk(2)
        self.classifier.meet(batch.source, batch.people)
        mistaken = self.classifier.cosines(fake).gather(1, batch.people[part, None])
        return (mistaken - 0.3).relu().mean() - self.classifier.log_chance(real, batch.people[part]).mean()

    def landmarks_seen(self, chips: Tensor) -> Tensor:
        zoom = LANDMARK_VIEW / LANDMARK_ZOOM / CHIP * torch.eye(2, 3, device=self.device).expand(len(chips), 2, 3)
        with self.mixed_precision():
            points, _ = self.landmarker(resampled(chips, zoom, (LANDMARK_VIEW, LANDMARK_VIEW)))
        return points.float() / LANDMARK_ZOOM + (CHIP - 1) / 2

    def generator_losses(self, batch: _Batch, progress: float) -> dict[str, Tensor]:
        own, other, sitting, fake = slice(self.rebuilt), slice(self.rebuilt, None), batch.sitting, batch.fake
        with self.mixed_precision():  # SphereFace's view is shaken, or fine scratches would do to fool it.
            embeddings, traits = self.sphereface(resampled(fake, shakes(fake, 0.015), (CHIP, CHIP)))
            scores = self.discriminator(batch.seen[1], batch.drawings[1])
        result, difference = (
            functional.normalize(embeddings) - batch.expected,
            (fake - sitting.chips).abs().mean(3) / 127.5,
        )
        rim = (sitting.distance[other] > -1) & (sitting.distance[other] < 6)
        features = feature_distance(*([x[own] for x in seen.vgg] for seen in reversed(batch.seen)))
        toward = 1 - functional.cosine_similarity(result @ self.whiten, batch.code)
        away = (functional.cosine_similarity(result, batch.source - batch.expected)[other] + 0.2).relu()
        sex, age = (
            (traits[:, 0] / 3).tanh() - (batch.source_traits[:, 0] / 3).tanh(),
            (traits - batch.source_traits)[:, 1],
        )
        new, old = self.landmarks_seen(fake[other]), self.landmarks_seen(sitting.chips[other])
        terms = {
            "adversarial": min(0.1 + progress / 0.1, 1) * lsgan(scores, 1),
            "reconstruction": 1.5 * difference[own].mean() + features,
            "rim": (difference[other] * rim).sum() / rim.sum(),
            "light": (sitting.light(fake) - sitting.light(sitting.chips)).abs().mean(),
            "pose": functional.smooth_l1_loss(self.shapes.basis.pose(new), self.shapes.basis.pose(old), beta=0.5),
            "mouth": functional.smooth_l1_loss(new[:, 66, 1] - new[:, 62, 1], old[:, 66, 1] - old[:, 62, 1], beta=0.5),
            "sex": sex.square().mean(),
            "age": (age.abs() - 0.15).relu().mean(),
            "toward": toward.mean(),
            "away": away.mean(),
        }
        weights = WEIGHTS | dict.fromkeys(("toward", "away"), self.recipe.identity)
        weights["reconstruction"] = self.recipe.reconstruction
        return {name: weights[name] * term for name, term in terms.items()}

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        losses = super().step(rng, number, progress)
        with torch.no_grad():
            torch._foreach_lerp_(
                [*self.net.parameters()], [*self.generator.parameters()], max(16 / (number + 16), 1e-3)
            )
        return losses

    def pseudonymous(self, count: int) -> list[Tensor]:
        """What the generator needs to give held-out faces pseudonyms, the same ones each time."""
        chips, landmarks, distance, gaze, _ = self.faces.sample(count)
        traits, rng = coarse(recognise(self, self.checker[0], chips)[1]), np.random.default_rng(0)
        code, build = (self.tensor(rng.standard_normal((len(chips), n))) for n in (IDENTITY_CODE, SHAPE_CODE))
        return self.inputs(Sitting(chips.float(), landmarks, distance.float(), gaze, traits), code, build)

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        chips, *rest = self.pseudonymous(64)
        return [spoiled(chips, 1), *rest]

    def samples(self, count: int) -> tuple[Tensor, Tensor]:
        inputs = self.pseudonymous(count)
        return inputs[0], self.net(*inputs)[0].clamp(0, 255)
