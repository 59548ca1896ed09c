"""SphereFace (Liu et al., 2017): its A-Softmax, and the published `sphere20a` network."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.faces.align import CHIP, FIVE, similarity, to_unit_square
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import State, load_module
from anonymize.nets.recogniser import EMBEDDING
from train_gan.backbones import start_from
from train_gan.data.chips import resampled

MARGIN = 4
LENGTH = 2.2  # Batch norm leaves embeddings about 11 long, too short to tell thousands of people apart.
SCALE = 24  # From cosines to logits, where an embedding's length plays no part.


class AngularClassifier(nn.Module):
    def __init__(self, people: int, width: int = EMBEDDING) -> None:
        super().__init__()
        # Tiny at first, so that a person's first photos set the direction.
        self.weight = nn.Parameter(torch.randn(people, width) * 1e-3)

    def cosines(self, embeddings: Tensor) -> Tensor:
        return (functional.normalize(embeddings) @ functional.normalize(self.weight).T).float()

    @torch.no_grad()
    def meet(self, embeddings: Tensor, people: Tensor) -> None:
        """For a recogniser that is trained already: a person's direction starts as the sum of their first photos."""
        new = self.weight[people].norm(dim=1, keepdim=True) < 3
        self.weight.index_add_(0, people, functional.normalize(embeddings) * new)

    def log_chance(self, embeddings: Tensor, people: Tensor) -> Tensor:
        """(N): the paper's y log F(x)."""
        return -functional.cross_entropy(SCALE * self.cosines(embeddings), people, reduction="none")

    def a_softmax(self, embeddings: Tensor, people: Tensor, step: int) -> Tensor:
        """Starts as plain softmax, and moves to ψ(θ) = (-1)^k cos(mθ) - 2k as λ falls."""
        cosines = self.cosines(embeddings)
        own = cosines.gather(1, people[:, None]).clamp(-0.9999, 0.9999)
        theta = own.acos()
        k = (MARGIN * theta / math.pi).floor().detach()
        psi = (1 - 2 * (k % 2)) * (MARGIN * theta).cos() - 2 * k
        blend = max(5, 1500 / (1 + 0.1 * step))
        logits = cosines.scatter(1, people[:, None], (blend * own + psi) / (1 + blend))
        return functional.cross_entropy(logits * LENGTH * embeddings.norm(dim=1, keepdim=True), people)

    def additive_margin(self, embeddings: Tensor, people: Tensor, margin: float) -> Tensor:
        """(N): CosFace's loss. The checker uses it, so that it shares no loss with SphereFace."""
        margins = embeddings.new_full((len(people), 1), -margin)
        logits = SCALE * self.cosines(embeddings).scatter_add(1, people[:, None], margins)
        return functional.cross_entropy(logits, people, reduction="none")


class Sphere20a(nn.Module):
    """Under the names of the published file. Its classifier, `fc6`, knows other people and is left out."""

    PAIRS = (1, 2, 4, 1)  # residual ones, in each stage
    TEMPLATE = ((30.2946, 51.6963), (65.5318, 51.5014), (48.0252, 71.7366), (33.5493, 92.3655), (62.7299, 92.2041))
    to_chip: Tensor

    def __init__(self) -> None:
        super().__init__()
        inputs = 3
        for stage, pairs in enumerate(self.PAIRS, 1):
            for number in range(1, 2 * pairs + 2):
                self.add_module(f"conv{stage}_{number}", nn.Conv2d(inputs, 32 << stage, 3, 2 if number == 1 else 1, 1))
                self.add_module(f"relu{stage}_{number}", nn.PReLU(inputs := 32 << stage))
        self.fc5 = nn.Linear(512 * 7 * 6, 512)
        matrix = to_unit_square(similarity(torch.tensor(self.TEMPLATE).numpy(), FIVE), (96, 112), (CHIP, CHIP))
        self.register_buffer("to_chip", torch.tensor(matrix).float(), persistent=False)

    def forward(self, chips: Tensor) -> tuple[Tensor, Tensor]:
        """Like `Recogniser`, but embeddings are 512 wide, and traits are all zero."""

        def layer(stage: int, number: int, x: Tensor) -> Tensor:
            return self.get_submodule(f"relu{stage}_{number}")(self.get_submodule(f"conv{stage}_{number}")(x))

        faces = resampled(chips, self.to_chip.expand(len(chips), 2, 3), (112, 96))
        x = (faces.flip(3).permute(0, 3, 1, 2) - 127.5) / 128
        for stage, pairs in enumerate(self.PAIRS, 1):
            x = layer(stage, 1, x)
            for number in range(2, 2 * pairs + 2, 2):
                x = x + layer(stage, number + 1, layer(stage, number, x))
        return self.fc5(x.flatten(1)).float(), faces.new_zeros(len(x), 2)


def load_sphereface(state: State) -> tuple[nn.Module, int]:
    """The published network or ours, and the width of its embeddings."""
    if "fc5.weight" in state:
        return start_from(state, Sphere20a()), 512
    return load_module(Kind.SPHEREFACE, state), EMBEDDING
