"""Pretrain SphereFace, and the checker that never meets the generator."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.nets.recogniser import Recogniser
from train_gan.data.album import columns_of
from train_gan.data.chips import cut_chip, roughened
from train_gan.data.faces import Faces
from train_gan.data.pack import Record
from train_gan.lesson import Figures, Lesson
from train_gan.optimiser import Optimiser
from train_gan.sphereface import AngularClassifier

PHOTOS = 3  # of each person in a batch
NEAR_MATCH = 0.01  # The share of strangers whom the check takes for the source,
MATCH = 0.0001  # and whom a search takes for its query.


def recognise(lesson: Lesson, net: nn.Module, chips: Tensor) -> tuple[Tensor, Tensor]:
    """Unit embeddings and traits, without gradients."""
    with torch.no_grad(), lesson.mixed_precision():
        embeddings, traits = zip(*map(net, chips.split(128)), strict=True)
    return functional.normalize(torch.cat(embeddings)), torch.cat(traits)


def verification(embeddings: Tensor, people: Tensor) -> Figures:
    """Over all pairs: accuracy at equal error rates, and the share of true pairs found at 1% false accepts."""
    pairs = torch.ones(len(people), len(people), dtype=torch.bool, device=people.device).triu(1)
    scores, same = (embeddings @ embeddings.T)[pairs].cpu().numpy(), (people[:, None] == people)[pairs].cpu().numpy()
    if same.all() or not same.any():
        return {}
    rates, strangers = np.linspace(0.01, 0.5, 491), np.sort(scores[~same])
    found = (scores[same] > strangers[((1 - rates) * len(strangers)).astype(int), None]).mean(1)
    return {
        "accuracy": 100 * np.minimum(found, 1 - rates).max(),
        "found_at_1pc": 100 * found[0],
        "near_match": float(np.quantile(strangers, 1 - NEAR_MATCH)),
    }


def _sex_and_age(labels: Tensor) -> tuple[Tensor, Tensor]:
    return (labels % 2).float(), ((labels // 2 + 5) / 35).log()


class SphereFaceLesson(Lesson):
    """With UTKFace, it also learns apparent sex and age, and to tell apart the children whom CelebA lacks."""

    recordable, strength = True, 0.8

    def __init__(self, net: Recogniser, faces: Faces, device: torch.device) -> None:
        super().__init__()
        self.faces, self.size = faces, 128 if device.type == "cuda" else 32
        self.net, self.classifier = net, AngularClassifier(len(faces.known.people))
        self.place(device)
        self.optimisers = [
            Optimiser(self.net.parameters(), 6e-3, decay=0.1),
            Optimiser(self.classifier.parameters(), 2e-2, muon=False),
        ]

    def restock(self, rng: np.random.Generator) -> None:
        self.faces.restock(rng)

    def classify(self, embeddings: Tensor, people: Tensor, number: int, progress: float) -> Tensor:
        return self.classifier.a_softmax(embeddings, people, number)

    def contrast(self, unit: Tensor, people: Tensor) -> Tensor:
        """With five photos a person the classifier alone learns too slowly, so there is a loss within the batch."""
        itself = torch.eye(len(people), dtype=torch.bool, device=self.device)
        chances = (12 * unit @ unit.T).masked_fill(itself, -100).log_softmax(1)
        fellows = (people[:, None] == people) & ~itself
        return -(chances * fellows).sum() / fellows.sum()

    def draw(self) -> list[Tensor]:
        return self.faces.known.draw(self.size, PHOTOS)

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        people, chips, *_ = self.draw()
        known = len(people)
        if self.faces.labelled:
            others, more, *_, labels = self.faces.labelled.draw(self.size // 3, 2)
            people, chips = torch.cat([people, -1 - others]), torch.cat([chips, more])
        chips = roughened(chips, self.strength)
        with self.mixed_precision():
            embeddings, traits = self.net(chips)
        losses = {
            "identity": 0.5 * self.classify(embeddings[:known], people[:known], number, progress),
            "contrast": self.contrast(functional.normalize(embeddings), people),
        }
        if self.faces.labelled:
            (sex, age), guessed = _sex_and_age(labels), traits[:known, 0].unflatten(0, (-1, PHOTOS))
            agreed = (2 * guessed.detach().mean(1, keepdim=True)).sigmoid().expand_as(guessed)
            losses |= {
                "sex": functional.binary_cross_entropy_with_logits(traits[known:, 0], sex),
                "one_sex_each": 0.6 * progress * functional.binary_cross_entropy_with_logits(guessed, agreed),
                "age": functional.l1_loss(traits[known:, 1], age),
            }
        torch.stack(list(losses.values())).sum().backward()
        for optimiser in self.optimisers:
            optimiser.apply()
        return losses

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        return [roughened(self.faces.sample(96)[0], self.strength).clamp(0, 255)]

    def read(self, records: Sequence[Record]) -> tuple[Tensor, Tensor, Tensor]:
        chips, *_, labels = columns_of(records, cut_chip, self.device)
        return *recognise(self, self.net, chips), labels

    def validate(self) -> Figures:
        figures: Figures = {}
        if records := [record for photos in self.faces.unseen[:400] for record in photos[:5]]:
            embeddings, _, people = self.read(records)
            figures |= verification(embeddings, people)
        if records := list(self.faces.unseen_labelled[::3]):
            _, traits, labels = self.read(records)
            sex, age = _sex_and_age(labels)
            figures["sex_accuracy"] = 100 * ((traits[:, 0] > 0) == sex).float().mean().item()
            figures["age_error_years"] = 35 * (traits[:, 1].exp() - age.exp()).abs().mean().item()
        return figures


class CheckerLesson(SphereFaceLesson):
    strength = 1.0

    def classify(self, embeddings: Tensor, people: Tensor, number: int, progress: float) -> Tensor:
        return self.surprises(embeddings, people, progress).mean()

    def surprises(self, embeddings: Tensor, people: Tensor, progress: float) -> Tensor:
        return self.classifier.additive_margin(embeddings, people, min(0.6 * progress, 0.35))

    def match(self) -> float:
        """A search adds each face's mirror image to it, which raises every score."""
        records = [record for photos in self.faces.unseen[:400] for record in photos[:5]]
        chips, *_, people = columns_of(records, cut_chip, self.device)
        unit = functional.normalize(recognise(self, self.net, chips)[0] + recognise(self, self.net, chips.flip(2))[0])
        return (unit @ unit.T)[people[:, None] < people].quantile(1 - MATCH).item()

    def extras(self, figures: Figures) -> dict[str, Array]:
        if "near_match" not in figures:
            raise SetupError(
                "The checker's threshold is set on held-out people, and there are too few. Use more photos."
            )
        return {
            "too_alike": np.array(figures["near_match"], np.float32),
            "match": np.array(self.match(), np.float32),
        }
