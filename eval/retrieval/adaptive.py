"""An attacker who has the anonymizer, and trains the search model on what it makes of some people."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from eval.retrieval.method import Loss
from eval.retrieval.scoring import first_hits
from eval.retrieval.triplets import metric_loss
from train_gan import starts
from train_gan.data.chips import resampled, shakes, spoiled

FOLDS, EPOCHS = 2, 8
PEOPLE, PHOTOS = 16, 2  # in a batch. Each photo is there as it was, and as it was anonymized.
RATE = 1e-4


def _varied(chips: Tensor) -> Tensor:
    matrices = shakes(chips, 0.015)
    matrices[:, 0] *= 1 - 2 * torch.randint(2, (len(chips), 1), device=chips.device)
    return spoiled(resampled(chips, matrices, chips.shape[1:3]), 0.3)  # type: ignore[arg-type]


def _fine_tune(net: nn.Module, originals: Tensor, outputs: Tensor, people: Array, rng: np.random.Generator) -> None:
    """The triplets hold the originals apart. Each output must pick its person's other photo out of the batch."""
    albums = [rows for person in np.unique(people) if len(rows := np.flatnonzero(people == person)) >= PHOTOS]
    count = min(PEOPLE, len(albums))
    steps, optimiser = EPOCHS * len(people) // (count * PHOTOS), torch.optim.Adam(net.parameters(), RATE)
    places = torch.arange(count * PHOTOS, device=originals.device)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 5, 1 - step / steps)
        rows = np.concatenate([rng.choice(albums[n], PHOTOS, False) for n in rng.choice(len(albums), count, False)])
        real, fake = functional.normalize(net(_varied(torch.cat([originals[rows], outputs[rows]])))[0]).chunk(2)
        chances = (12 * fake @ real.T).masked_fill(places[:, None] == places, -100)
        triplets = metric_loss(real, places // PHOTOS, Loss.DOUBLE, mining=True)
        optimiser.zero_grad()
        (triplets + functional.cross_entropy(chances, places ^ 1)).backward()
        optimiser.step()


@torch.no_grad()
def _hits(net: nn.Module, originals: Tensor, outputs: Tensor, people: Array) -> Array:
    gallery, probes = (torch.cat([net(part)[0] for part in chips.split(64)]) for chips in (originals, outputs))
    return first_hits(probes.cpu().numpy(), functional.normalize(gallery).cpu().numpy(), people)


def adaptive_hits(originals: Array, outputs: Array, people: Array, device: torch.device) -> tuple[Array, Array]:
    """Chips => whether each output's nearest other original is its person's, before and after the training.

    Each half of the people is attacked by a model that learned from the other half. The models are thrown away.
    """
    rng, before, after = np.random.default_rng(0), [], []
    order = rng.permutation(len(photos := np.bincount(people)))
    folds = order[np.argsort(photos[order] > 1, kind="stable")].argsort()[people] % FOLDS
    chips = [torch.from_numpy(array).to(device) for array in (originals, outputs)]
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(0)
        for attacked in (folds == fold for fold in range(FOLDS)):
            net = load_module(Kind.CHECKER, starts.ours(Kind.CHECKER)).to(device)  # Its batch norms stay fixed.
            before.append(_hits(net, chips[0][attacked], chips[1][attacked], people[attacked]))
            _fine_tune(net, chips[0][~attacked], chips[1][~attacked], people[~attacked], rng)
            after.append(_hits(net, chips[0][attacked], chips[1][attacked], people[attacked]))
    return np.concatenate(before), np.concatenate(after)
