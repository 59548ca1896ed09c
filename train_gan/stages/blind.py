"""What the lessons of a generator that is blind to the face share: its inputs, and what it must keep and change."""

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
from train_gan.backbones import frozen
from train_gan.bases import fit_codes, fit_leanings, fit_shapes
from train_gan.data.chips import resampled, shakes, spoiled
from train_gan.data.faces import Faces
from train_gan.lesson import Figures
from train_gan.recipes import Recipe
from train_gan.sphereface import load_sphereface
from train_gan.stages.conditions import Shapes, Sitting
from train_gan.stages.recognisers import recognise
from train_gan.stages.watched import WatchedLesson

GIVENS = TRAITS + POSE + 3 + 1
LEANING_PAIRS = 1500  # of opposite pseudonyms, to fit the leanings on. A short run can afford one for every two steps.


@dataclass(frozen=True)
class Helpers:
    sphereface: State
    checker: nn.Module
    landmarker: nn.Module


@dataclass(frozen=True)
class Sources:
    """Real faces, as SphereFace reads them."""

    sitting: Sitting
    embeddings: Tensor
    expected: Tensor  # what traits, pose and colour explain of the embeddings
    traits: Tensor


class BlindLesson(WatchedLesson):
    explained: Tensor
    whiten: Tensor

    def __init__(self, generator: Generator, faces: Faces, recipe: Recipe, helpers: Helpers) -> None:
        super().__init__()
        self.faces, self.recipe, self.halfway = faces, recipe, max(recipe.batch // team.size() // 2, 2)
        self.checker = [helpers.checker.to(faces.known.device, memory_format=torch.channels_last)]  # type: ignore[call-overload]
        self.generator, self.landmarker = generator, frozen(helpers.landmarker)
        self.net = copy.deepcopy(generator).requires_grad_(False)  # The running average, which is what ships.
        self.sphereface, width = load_sphereface(helpers.sphereface)
        self.register_buffer("explained", torch.zeros(GIVENS, width))
        self.register_buffer("whiten", torch.zeros(width, IDENTITY_CODE))
        sample = [record for photos in faces.known.people[:3000] for record in photos[:5]]
        aligned = np.stack([transform(to_chip(r.marks), r.marks) for r in sample])
        self.shapes = Shapes(fit_shapes(aligned, np.array([r.label for r in sample])))

    def extras(self, figures: Figures) -> dict[str, Array]:
        arrays = self.shapes.state_dict(prefix="shapes.") | {
            "codes.explained": self.explained,
            "codes.whiten": self.whiten,
        }
        leanings = self.leanings(min(int(figures["steps"]) // 2, LEANING_PAIRS))
        return {name: tensor.cpu().numpy() for name, tensor in arrays.items()} | {"leanings": leanings}

    @torch.no_grad()
    def leanings(self, pairs: int) -> Array:
        """Each face gets a pseudonym and its opposite, so that all else about it cancels."""
        if not self.faces.known.columns:  # as when a rerun had no step left to take
            self.restock(np.random.default_rng(0))
        rows = []
        for _ in range(pairs // self.halfway // 2 + 1):
            (_, sitting), readings = self.draw(), []
            numbers = torch.randn(len(sitting.chips), IDENTITY_CODE + SHAPE_CODE, device=self.device)
            for signed in (numbers, -numbers):
                with self.mixed_precision():
                    (fake,) = self.net(*self.inputs(sitting, *signed.split(IDENTITY_CODE, 1)))
                readings.append(recognise(self, self.checker[0], fake.clamp(0, 255))[0])
            rows.append((numbers, (readings[0] - readings[1]) / 2))
        return fit_leanings(*(torch.cat(column).cpu().numpy() for column in zip(*rows, strict=True)))

    @torch.no_grad()
    def restock(self, rng: np.random.Generator) -> None:
        """The first time, also fits the codes."""
        self.faces.restock(rng)
        if self.whiten.any():
            return
        rows, rounds = (
            [],
            200 if self.device.type == "cuda" else min(len(self.faces.known.person), 600) // self.halfway // 2,
        )
        for _ in range(rounds + 1):
            _, sitting = self.draw()
            rows.append((recognise(self, self.sphereface.eval(), sitting.chips)[0], self.givens(sitting)))
        embeddings, givens = (torch.cat(column).double().cpu().numpy() for column in zip(*rows, strict=True))
        self.explained, self.whiten = map(self.tensor, fit_codes(embeddings, givens, IDENTITY_CODE))

    def draw(self) -> tuple[Tensor, Sitting]:
        """CelebA is mostly young women, so twice a batch is drawn, and men and older people are likelier to stay."""
        count = 4 * self.halfway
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

    def read(self, sitting: Sitting) -> Sources:
        embeddings, traits = recognise(self, self.sphereface, sitting.chips)
        return Sources(sitting, embeddings, self.givens(sitting) @ self.explained, traits)

    def codes(self, sources: Sources) -> tuple[Tensor, Tensor]:
        """And builds. The first half of a batch gets its own, to be rebuilt. The second half gets pseudonyms."""
        code = IDENTITY_CODE**0.5 * functional.normalize((sources.embeddings - sources.expected) @ self.whiten)
        build = self.shapes.basis.build(sources.sitting.landmarks)
        code[self.halfway :].normal_()
        build[self.halfway :].normal_()
        return code, build

    def landmarks_seen(self, chips: Tensor) -> Tensor:
        zoom = LANDMARK_VIEW / LANDMARK_ZOOM / CHIP * torch.eye(2, 3, device=self.device).expand(len(chips), 2, 3)
        with self.mixed_precision():
            points, _ = self.landmarker(resampled(chips, zoom, (LANDMARK_VIEW, LANDMARK_VIEW)))
        return points.float() / LANDMARK_ZOOM + (CHIP - 1) / 2

    def likeness_losses(self, sources: Sources, fake: Tensor, code: Tensor) -> dict[str, Tensor]:
        """Unweighted."""
        sitting, pose, others = sources.sitting, self.shapes.basis.pose, slice(self.halfway, None)
        with self.mixed_precision():  # SphereFace's view is shaken, or fine scratches would do to fool it.
            embeddings, traits = self.sphereface(resampled(fake, shakes(fake, 0.015), (CHIP, CHIP)))
        result, source = functional.normalize(embeddings) - sources.expected, sources.embeddings - sources.expected
        rim = (sitting.distance[others] > -1) & (sitting.distance[others] < 6)
        new, old = (self.landmarks_seen(chips[others]) for chips in (fake, sitting.chips))
        return {
            "rim": ((fake - sitting.chips)[others].abs().mean(3) * rim).sum() / rim.sum() / 127.5,
            "light": (sitting.light(fake) - sitting.light(sitting.chips)).abs().mean(),
            "pose": functional.smooth_l1_loss(pose(new), pose(old), beta=0.5),
            "mouth": functional.smooth_l1_loss(new[:, 66, 1] - new[:, 62, 1], old[:, 66, 1] - old[:, 62, 1], beta=0.5),
            "sex": ((traits[:, 0] / 3).tanh() - (sources.traits[:, 0] / 3).tanh()).square().mean(),
            "age": ((traits - sources.traits)[:, 1].abs() - 0.15).relu().mean(),
            "toward": (1 - functional.cosine_similarity(result @ self.whiten, code)).mean(),
            "away": (functional.cosine_similarity(result, source)[others] + 0.2).relu().mean(),
        }

    def weighted(self, terms: dict[str, Tensor], weights: dict[str, float]) -> dict[str, Tensor]:
        weights = weights | dict.fromkeys(("toward", "away"), self.recipe.identity)
        weights["reconstruction"] = self.recipe.reconstruction
        return {name: weights[name] * term for name, term in terms.items()}

    @torch.no_grad()
    def average(self, number: int) -> None:
        torch._foreach_lerp_([*self.net.parameters()], [*self.generator.parameters()], max(16 / (number + 16), 1e-3))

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
