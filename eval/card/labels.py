"""Whether apparent sex and smile survive, by a classifier that the generator has never met."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn

from anonymize.arrays import Pixels
from anonymize.faces.align import CHIP, CHIP_IN_PORTRAIT
from anonymize.media.photos import read_photo
from eval.card.portraits import anonymized
from train_gan.data.augment import held_out

ATTRIBUTES = ("Male", "Smiling")
BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
TAUGHT_ON, EPOCHS, BATCH = 8000, 2, 32
_LEFT, _TOP = CHIP_IN_PORTRAIT[:, 2].astype(int)


def _middle(portrait: Pixels) -> Pixels:
    return cv2.resize(portrait[_TOP : _TOP + CHIP, _LEFT : _LEFT + CHIP], (CHIP, CHIP))


def _inputs(chips: Sequence[Pixels]) -> Tensor:
    return (torch.from_numpy(np.stack(chips)).permute(0, 3, 1, 2) - 114.0) / 58


def _classifier(paths: Sequence[Path], labels: Tensor) -> nn.Module:
    torch.manual_seed(0)
    net, chips = (
        timm.create_model(BACKBONE, True, num_classes=2),
        [_middle(read_photo(p).pictures[0].pixels) for p in paths],
    )
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(paths)).split(BATCH) if len(rows) > 1]
    optimiser = torch.optim.AdamW(net.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, len(batches))
    for number, rows in enumerate(batches):
        images = _inputs([chips[row][:, :: 1 - 2 * (number % 2)] for row in rows])
        nn.functional.binary_cross_entropy_with_logits(net(images), labels[rows]).backward()
        for action in (optimiser.step, schedule.step, optimiser.zero_grad):
            action()
    return net.eval()


def labels_kept(photos: dict[Path, int], attributes: Path, weights: Path | None, count: int) -> Iterator[str]:
    """The lines of a table. `attributes` is CelebA's list_attr_celeba.csv, or part of it."""
    with attributes.open(newline="", encoding="utf-8-sig") as file:
        known = {row["image_id"]: [float(row[name] == "1") for name in ATTRIBUTES] for row in csv.DictReader(file)}
    paths = sorted(path for path in photos if path.name in known)
    taught, tested = ([path for path in paths if held_out(photos[path]) == held] for held in (False, True))
    net = _classifier(taught[:TAUGHT_ON], torch.tensor([known[path.name] for path in taught[:TAUGHT_ON]]))
    with torch.no_grad():
        said = [net(_inputs([_middle(r.before), _middle(r.after)])) > 0 for r in anonymized(tested[:count], weights)]
    (before, after), truth = torch.stack(said).unbind(1), torch.tensor([known[p.name] for p in tested[:count]]) > 0
    yield f"| % of {len(said):,} | Right on originals | Same on the output |\n|---|---|---|"
    for name, right, same in zip(ATTRIBUTES, (before == truth).T, (before == after).T, strict=True):
        yield f"| {name} | {100 * right.float().mean():.1f} | {100 * same.float().mean():.1f} |"
