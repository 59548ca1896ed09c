"""Prepare, train and export, all within the plan's minutes."""

import math
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.tensorboard import SummaryWriter

from anonymize.devices.choice import device_name
from anonymize.nets.kinds import Kind
from train_gan import team
from train_gan.checkpoints import seconds_behind
from train_gan.course import Course
from train_gan.export import Exporter
from train_gan.lesson import Figures
from train_gan.plan import Plan, Run
from train_gan.prepare import Data, prepare

PACKING = 0.25  # The share of a bounded run that may go to packing its data.
ENDING_SECONDS = 14  # are kept back for each network's last checkpoint, figures and weight file,
ENDING_SHARE = 0.025  # and so much of the whole for the generator's leanings.


def _to_tensorboard(folder: Path, kind: Kind, figures: Figures, sheet: Image.Image | None) -> None:
    with SummaryWriter(str(folder / "tensorboard")) as writer:
        for name in figures.keys() - {"steps"}:
            writer.add_scalar(f"{kind}/{name}", figures[name], figures["steps"])
        if sheet:
            writer.add_image(f"{kind}/samples", np.asarray(sheet), figures["steps"], dataformats="HWC")


def train_gan(data: Data, out: Path, plan: Plan, device: str = "auto", since: float | None = None) -> list[Path]:
    """Train the plan's networks in `out`, resuming what is there, and return their weight files.

    With `since`, a reading of `time.monotonic()`, the plan's minutes count from then and bound the whole call.
    Without it they are all spent on training.
    """
    run, waiting, written = Run(out), dict(plan.minutes), []
    total = 60 * sum(waiting.values())
    with team.joined(torch.device(device_name(device))) as chosen:
        leader = team.rank() == 0
        if leader:
            prepare(run, plan, data, math.inf if since is None else PACKING * total)
        team.agreed(0)
        course = Course(run, chosen, partial(_to_tensorboard, out))
        earlier = {kind: seconds_behind(run.checkpoint(kind)) for kind in waiting}
        for kind in plan.minutes:
            lesson, share = course.lesson(kind), waiting[kind] / sum(waiting.values())
            exporter, minutes = Exporter(kind, lesson) if leader else None, waiting[kind]
            if since is not None:
                done = sum(seconds for other, seconds in earlier.items() if other not in waiting)
                ending = ENDING_SECONDS * len(waiting) + ENDING_SHARE * total
                minutes = share * (since + total - time.monotonic() - done - ending) / 60
            figures = course.train(kind, lesson, minutes)
            del waiting[kind]
            if exporter:
                exporter.write(run.weights(kind), figures)
                written.append(run.weights(kind))
    return written
