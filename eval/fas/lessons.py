"""How each model is trained and scored, for the training loop that `train-gan` has."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.layouts.facts import LIVE
from eval.fas.crops import Crops
from eval.fas.networks import WIDTH, Aenet, Network, ResnetLstm
from eval.fas.options import GEOMETRIC, VARIANTS, FasOptions, Model
from eval.fas.samples import Sample
from train_gan.lesson import Figures, Lesson
from train_gan.optimiser import Optimiser

FRAMES, DROPPED = 30, 0.1  # of a clip, for the LSTM
LOSS_WEIGHTS = {"live": 1, "attributes": 1, "type": 0.1, "illumination": 0.01, "depth": 0.1, "reflection": 0.1}
_UNKNOWN = -100  # cross_entropy leaves it out.


@dataclass(frozen=True)
class Design:
    """All that is needed to build a model again."""

    model: Model
    heads: dict[str, int]
    types: list[str]  # The first is live,
    illuminations: list[str]  # and here too.

    @staticmethod
    def for_(samples: Sequence[Sample], options: FasOptions) -> tuple[Design, list[str]]:
        """With the heads that were asked for and are off, because their labels are missing."""
        attacks = [sample for sample in samples if sample.label != LIVE]
        types = [LIVE, *sorted({sample.label for sample in attacks})]
        lights = [LIVE, *sorted({sample.illumination for sample in attacks} - {""})]
        sizes = {"live": 2, "attributes": 40, "type": len(types), "illumination": len(lights)}
        wanted = (
            [h for h in VARIANTS[options.variant] if h not in options.without]
            if options.model is Model.AENET
            else ["live"]
        )
        lacking = {
            "attributes": not any(sample.attributes for sample in samples),
            "type": len(types) < 3 and "live" in wanted,  # With one kind of attack it would repeat that head.
            "illumination": len(lights) < 2,
        }
        heads = {head: sizes.get(head, 1) for head in wanted if not lacking.get(head)}
        if not heads.keys() & {"live", "type", "illumination"}:
            raise SetupError("No head is left that tells live from spoof. Keep live, type or illumination.")
        return Design(options.model, heads, types, lights), [head for head in wanted if head not in heads]

    def network(self) -> Network:
        return Aenet(self.heads) if self.model is Model.AENET else ResnetLstm(recurrent=self.model is Model.LSTM)


@torch.no_grad()
def scores_of(net: Network, crops: Crops, samples: Sequence[Sample]) -> Array:
    """The chance that each is live. A model of single frames averages a clip's log odds."""
    device, recurrent = next(net.eval().parameters()).device, getattr(net, "lstm", None) is not None
    spans = [crops.spans[sample] for sample in samples]
    if recurrent:
        clips = [[span[n * len(span) // FRAMES] for n in range(FRAMES)] for span in spans]
    else:
        clips = [[row] for span in spans for row in span]
    odds = []
    for part in batched(clips, 2 if recurrent else 64, strict=False):
        logits = net(torch.from_numpy(crops.rows["pixels"][np.array(part)]).to(device))[net.judge].double()
        odds += (logits[:, 0] - logits[:, 1:].logsumexp(1)).tolist()
    lengths = np.array([1 if recurrent else len(span) for span in spans])
    return torch.tensor(np.add.reduceat(odds, lengths.cumsum() - lengths) / lengths).sigmoid().numpy()


class FasLesson(Lesson):
    frames = 1

    def __init__(self, design: Design, crops: Crops, device: torch.device, batch: int) -> None:
        super().__init__()
        self.design, self.crops, self.batch, self.steps = design, crops, batch, 0
        self.net: Network = design.network()
        taught = crops.of("train")
        self.pools = [[sample for sample in taught if (sample.label == LIVE) == live] for live in (True, False)]
        if not all(self.pools):
            raise SetupError("No live face, or no attack, is left to train on.")
        self.place(device)

    @abstractmethod
    def losses(self, outputs: dict[str, Tensor], samples: Sequence[Sample], maps: Tensor) -> dict[str, Tensor]: ...

    def _frames(self, span: range, rng: np.random.Generator) -> Array:
        """At random times, in order. Some are dropped, and the last ones repeated in their place."""
        rows = np.sort(rng.choice(span, self.frames, replace=len(span) < self.frames))
        kept = rows[(rng.random(self.frames) >= DROPPED) | (np.arange(self.frames) == 0)]
        return np.concatenate([kept, np.resize(kept[::-1], self.frames - len(kept))[::-1]])

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        """Half of a batch is live."""
        samples = [pool[n] for pool in self.pools for n in rng.integers(len(pool), size=self.batch // 2)]
        rows = self.crops.rows[np.array([self._frames(self.crops.spans[sample], rng) for sample in samples])]
        pixels, maps, mirrored = rows["pixels"].copy(), rows["maps"][:, 0].copy(), rng.random(len(samples)) < 0.5
        pixels[mirrored], maps[mirrored] = pixels[mirrored, :, :, ::-1], maps[mirrored, :, :, ::-1]
        with self.mixed_precision():
            outputs = self.net(self.tensor(pixels))
        losses = self.losses(outputs, samples, self.tensor(maps) / 255)
        torch.stack(list(losses.values())).sum().backward()
        for optimiser in self.optimisers:
            optimiser.apply()
        self.steps += 1
        return losses

    def rate(self, number: int, progress: float) -> float:
        return min((number + 1) / 10, 0.51 + 0.49 * math.cos(math.pi * progress))

    def validate(self) -> Figures:
        return {}

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        return []


class AenetLesson(FasLesson):
    def __init__(self, design: Design, crops: Crops, device: torch.device) -> None:
        super().__init__(design, crops, device, 128 if device.type == "cuda" else 24)
        self.optimisers = [Optimiser(self.net.parameters(), 6e-4, muon=False)]

    def losses(self, outputs: dict[str, Tensor], samples: Sequence[Sample], maps: Tensor) -> dict[str, Tensor]:
        lights = {name: number for number, name in enumerate(self.design.illuminations)}
        classes = {
            "live": [int(sample.label != LIVE) for sample in samples],
            "type": [self.design.types.index(sample.label) for sample in samples],
            "illumination": [0 if s.label == LIVE else lights.get(s.illumination, _UNKNOWN) for s in samples],
        }
        losses = {}
        for head, output in outputs.items():
            if head in GEOMETRIC:
                loss = functional.mse_loss(output, maps[:, GEOMETRIC.index(head)])
            elif head == "attributes":
                rows = [list(sample.attributes) if sample.label == LIVE else [0] * 40 for sample in samples]
                truth = self.tensor([row for row in rows if row]).float()
                loss = functional.binary_cross_entropy_with_logits(output[[bool(row) for row in rows]], truth)
            else:
                loss = functional.cross_entropy(output, self.tensor(classes[head]))
            losses[head] = LOSS_WEIGHTS[head] * loss
        return losses


class LstmLesson(FasLesson):
    def __init__(self, design: Design, crops: Crops, device: torch.device) -> None:
        recurrent = design.model is Model.LSTM
        super().__init__(design, crops, device, 8 if recurrent else 32)
        self.frames, self.centres = FRAMES if recurrent else 1, nn.Parameter(torch.randn(2, WIDTH, device=device))
        last = list(self.net.backbone.resnet.layer4.parameters())
        groups = (
            ([p for p in last if p.ndim > 1], 1e-4),
            ([p for p in last if p.ndim == 1], 1e-5),  # batch norms
            ([p for name, p in self.net.named_parameters() if not name.startswith("backbone")], 1e-3),
            ([self.centres], 0.5),
        )
        self.optimisers = [Optimiser(parameters, rate, muon=False) for parameters, rate in groups]
        for optimiser in self.optimisers:  # The source's is Adam, whose decay is part of the gradient.
            optimiser.parts[0].param_groups[0] |= {"weight_decay": 1e-4, "decoupled_weight_decay": False}

    def losses(self, outputs: dict[str, Tensor], samples: Sequence[Sample], maps: Tensor) -> dict[str, Tensor]:
        truth = self.tensor([int(sample.label != LIVE) for sample in samples])
        surprise = functional.cross_entropy(outputs["live"], truth, reduction="none")
        return {
            "focal": ((1 - (-surprise).exp()) ** 2 * surprise).mean(),
            "centre": 0.1 * (outputs["features"] - self.centres[truth]).square().sum(1).mean(),
        }
