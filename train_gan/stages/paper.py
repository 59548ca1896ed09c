"""The paper's recipe: CycleGAN's generator repaints whole photos, pulled toward them and away from their identity."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.faces.align import CHIP, invert, to_chip, to_unit_square
from anonymize.nets.modules import State
from train_gan import team
from train_gan.data.album import Album, columns_of
from train_gan.data.chips import resampled
from train_gan.data.faces import by_person
from train_gan.data.pack import Record
from train_gan.discriminator import PatchGan, lsgan
from train_gan.optimiser import Optimiser
from train_gan.recipes import Recipe
from train_gan.sphereface import AngularClassifier, load_sphereface
from train_gan.stages.adversarial import AdversarialLesson

TRAINED, TESTED, ENOUGH_PHOTOS = 1200, 363, 30  # CIAGAN's protocol


def ciagan_split(labels: Iterable[int]) -> tuple[list[int], list[int], str]:
    """Each photo's person => those to train on, those to test on, and a remark if they fall short of the protocol."""
    if len(people := Counter(labels)) < 2:
        raise SetupError("The paper's recipe needs photos of at least two people.")
    chosen = sorted(people, key=lambda person: (-min(people[person], ENOUGH_PHOTOS), person))[: TRAINED + TESTED]
    fewest, tested = people[chosen[-1]], max(len(chosen) * TESTED // (TRAINED + TESTED), 1)
    remark = (
        f"CIAGAN's protocol takes {TRAINED:,} and {TESTED} people with at least {ENOUGH_PHOTOS} photos each. This copy "
        f"gives {len(chosen) - tested:,} to train on and {tested} to test on, with at least {fewest}."
    )
    random.Random(0).shuffle(chosen)
    return chosen[tested:], chosen[:tested], remark if tested < TESTED or fewest < ENOUGH_PHOTOS else ""


def cut_whole(record: Record) -> tuple[Array, ...]:
    """The whole photo at 128 px, and the matrix with which `resampled` gives its chip."""
    photo = record.photo()
    matrix = to_unit_square(invert(to_chip(record.marks)), (CHIP, CHIP), photo.size)
    return np.asarray(photo.resize((CHIP, CHIP), Image.Resampling.BICUBIC)), matrix.astype(np.float32)


@dataclass(frozen=True)
class _Batch:
    people: Tensor
    real: Tensor
    fake: Tensor
    to_chips: Tensor


class PaperLesson(AdversarialLesson[_Batch]):
    def __init__(
        self,
        net: nn.Module,
        records: Sequence[Record],
        recipe: Recipe,
        sphereface: State,
        checker: nn.Module,
        device: torch.device,
    ) -> None:
        super().__init__()
        people = by_person(records)
        trained, tested, _ = ciagan_split(record.label for record in records)
        self.album = Album([people[person] for person in trained], cut_whole, device)
        self.unseen, self.recipe, self.checker = [people[person][0] for person in tested], recipe, [checker.to(device)]
        self.net, self.discriminator = net, PatchGan((64, 128, 256, 512))
        self.sphereface, width = load_sphereface(sphereface)
        self.classifier = AngularClassifier(len(trained), width)
        self.place(device)
        learners = (
            (self.net.parameters(), recipe.generator_rate),
            (self.discriminator.parameters(), recipe.discriminator_rate),
            ([*self.sphereface.parameters(), self.classifier.weight], recipe.sphereface_rate),
        )
        self.optimisers = [Optimiser(weights, rate, muon=False, momentum=0.5) for weights, rate in learners]

    def rate(self, number: int, progress: float) -> float:
        return 1

    def restock(self, rng: np.random.Generator) -> None:
        self.album.restock(rng)

    def forge(self, progress: float) -> _Batch:
        people, real, to_chips = self.album.draw(max(self.recipe.batch // team.size(), 2))
        with self.mixed_precision():
            return _Batch(people, real.float(), self.net(real)[0], to_chips)

    def embed(self, photos: Tensor, batch: _Batch) -> Tensor:
        with self.mixed_precision():
            return self.sphereface(resampled(photos, batch.to_chips, (CHIP, CHIP)))[0]

    def discriminator_loss(self, batch: _Batch) -> Tensor:
        """Equation 2."""
        with self.mixed_precision():
            return (lsgan(self.discriminator(batch.real), 1) + lsgan(self.discriminator(batch.fake.detach()), 0)) / 2

    def sphereface_loss(self, batch: _Batch) -> Tensor:
        """Equation 5: -y log F(x) + y log F(G(x))."""
        real, fake = self.embed(batch.real, batch), self.embed(batch.fake.detach(), batch)
        self.classifier.meet(real, batch.people)
        return (self.classifier.log_chance(fake, batch.people) - self.classifier.log_chance(real, batch.people)).mean()

    def generator_losses(self, batch: _Batch, progress: float) -> dict[str, Tensor]:
        """Equation 6, without the terms that G has no part in."""
        with self.mixed_precision():
            scores = self.discriminator(batch.fake)
        mistaken = self.classifier.log_chance(self.embed(batch.fake, batch), batch.people)
        return {
            "adversarial": lsgan(scores, 1),
            "reconstruction": self.recipe.reconstruction * (batch.fake - batch.real).abs().mean() / 127.5,
            "identity": self.recipe.identity * mistaken.mean(),
        }

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        """None, so it is not rounded to 8 bits: its work may lie in faint patterns."""
        return []

    def samples(self, count: int) -> tuple[Tensor, Tensor]:
        real, to_chips = columns_of(self.unseen[:count], cut_whole, self.device)
        with self.mixed_precision():
            (fake,) = self.net(real)
        return resampled(real, to_chips, (CHIP, CHIP)), resampled(fake, to_chips, (CHIP, CHIP))
