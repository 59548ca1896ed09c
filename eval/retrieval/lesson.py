"""Train the search model: the checker's lesson, with the source's batches and losses."""

import torch
from torch import Tensor
from torch.nn import functional

from anonymize.nets.recogniser import EMBEDDING, Recogniser
from eval.retrieval.method import Backbone, Head, Method
from eval.retrieval.triplets import focal, metric_loss
from train_gan.data.faces import Faces
from train_gan.stages.recognisers import PHOTOS, CheckerLesson

GROUPS = 4  # A batch has so many parts, each from one subspace. One part alone would skew its batch norms.
HEAD_WEIGHT, METRIC_WEIGHT = 2, 2
VGG_RATE = 3e-4  # It has no batch norm, and so cannot take ResNet's.


class SearchLesson(CheckerLesson):
    centres: Tensor

    def __init__(self, net: Recogniser, faces: Faces, method: Method, device: torch.device) -> None:
        super().__init__(net, faces, device)
        self.method = method
        self.register_buffer("centres", functional.normalize(torch.randn(method.subspaces, EMBEDDING, device=device)))
        if method.backbone is Backbone.VGG16:
            self.optimisers[0].rate = VGG_RATE

    @torch.no_grad()
    def subspaces(self) -> Tensor:
        """Each person's, after one more round of k-means on the directions that the classifier has for them."""
        directions = functional.normalize(self.classifier.weight)
        nearest = (directions @ self.centres.T).argmax(1)
        self.centres.copy_(functional.normalize(self.centres.index_add(0, nearest, directions)))
        return nearest

    def draw(self) -> list[Tensor]:
        album = self.faces.known
        rows = self.subspaces()[album.person]
        inside = rows == rows[torch.randint(len(rows), (GROUPS, 1), device=self.device)]
        chosen = (inside + torch.rand(inside.shape, device=self.device)).topk(min(self.size // GROUPS, len(rows)))[1]
        return album.with_fellows(chosen.flatten(), PHOTOS)

    def classify(self, embeddings: Tensor, people: Tensor, number: int, progress: float) -> Tensor:
        """With no head, the classifier still follows the network, for the subspaces' sake."""
        surprises = self.surprises(
            embeddings.detach() if self.method.head is Head.NONE else embeddings, people, progress
        )
        return (HEAD_WEIGHT * focal(surprises) if self.method.head is Head.FOCAL else surprises).mean()

    def contrast(self, unit: Tensor, people: Tensor) -> Tensor:
        return METRIC_WEIGHT * metric_loss(unit, people, self.method.loss, mining=self.method.mining)
