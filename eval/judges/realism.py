"""FID and KID, with clean-fid's resizing, network and kernel."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from cleanfid.fid import kernel_distance
from cleanfid.inception_torchscript import InceptionV3W
from cleanfid.resize import build_resizer

from anonymize.arrays import Array, Pixels
from eval.judges.files import INCEPTION, MissingModelError
from eval.judges.recognisers import run_network
from train_gan.backbones import frozen

STAND_IN = "inception_v3.tv_in1k"
KID_SUBSET = 1000


class Inception:
    def __init__(self, models: Path | None, device: torch.device) -> None:
        try:
            path = INCEPTION.locate(models)
            self.net, self.comparable = InceptionV3W(str(path.parent), download=False).to(device), True
            self.credit = f"clean-fid's Inception, {INCEPTION.credit(path)}"
        except MissingModelError as missing:
            try:
                stand_in = timm.create_model(STAND_IN, pretrained=True, num_classes=0)
            except (OSError, RuntimeError) as error:
                raise missing from error
            self.net, self.comparable = frozen(stand_in).to(device, memory_format=torch.channels_last), False  # type: ignore[call-overload]
            self.credit = f"timm's {STAND_IN}: not comparable with published figures"

    def features(self, heads: Sequence[Pixels]) -> Array:
        images = map(build_resizer("clean"), heads)
        return run_network(self.net, [x if self.comparable else x / 127.5 - 1 for x in images], exact=self.comparable)


def fid(real: Array, fake: Array) -> float:
    """clean-fid's own `frechet_distance` fails on current SciPy. This is the same quantity, from singular values."""
    a, b = (np.linalg.qr(x - x.mean(0), "r") / np.sqrt(len(x) - 1) for x in (real.astype(float), fake.astype(float)))
    spread = (a**2).sum() + (b**2).sum() - 2 * np.linalg.svdvals(a @ b.T).sum()
    return float(((real.mean(0, float) - fake.mean(0, float)) ** 2).sum() + spread)


def kid(real: Array, fake: Array) -> float:
    """clean-fid draws its subsets with NumPy's global generator, so that is seeded and then put back."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        return kernel_distance(real.astype(float), fake.astype(float), 1 if len(real) <= KID_SUBSET else 10, KID_SUBSET)
    finally:
        np.random.set_state(state)  # noqa: NPY002
