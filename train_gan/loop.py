"""The one training loop: a time budget, a rate schedule, and a checkpoint from which a killed run resumes."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from train_gan import team
from train_gan.checkpoints import restore, save
from train_gan.lesson import WARM_UP, Figures, Lesson
from train_gan.replay import Stepper, own_stream

CHECKPOINT_SECONDS = 90


def _finite(values: dict[str, Tensor], steps: int, checkpoint: Path) -> Figures:
    """Averaged over the processes, so that all stop together."""
    team.average([stacked := torch.stack([value.detach().float() for value in values.values()])])
    figures = dict(zip(values, stacked.tolist(), strict=True))
    for name, value in figures.items():
        if not math.isfinite(value):
            kept = f"The last good checkpoint is {checkpoint}." if checkpoint.exists() else "Nothing was saved."
            raise FloatingPointError(f"Training stopped at step {steps}: {name} is {value}. {kept}")
    return figures


@torch.no_grad()
def _measured(lesson: Lesson, steps: int, seconds: float) -> Figures:
    return {"steps": steps, "minutes": seconds / 60} | lesson.eval().validate()


def train(
    lesson: Lesson,
    checkpoint: Path,
    minutes: float,
    seed: int,
    log: Callable[[Figures], None],
    clock: Callable[[], float] = time.monotonic,
) -> Figures:
    """Train until `minutes` have been spent, over all runs that shared this checkpoint, and for one step at least."""
    steps, seconds = restore(lesson, checkpoint) if checkpoint.exists() else (0, 0.0)
    budget, started = max(team.agreed(minutes * 60), 1e-9), clock() - seconds
    record = lesson.recordable and lesson.device.type == "cuda" and team.size() == 1
    stepper, last = Stepper(record=record, seconds=min(budget / 30, 15)), 0.0
    figures: Figures = {}
    with own_stream(lesson.device):
        while seconds + last < budget or not steps:
            rng = np.random.default_rng([seed, steps, team.rank()])
            history: dict[str, list[float]] = defaultdict(list)
            torch.manual_seed(rng.integers(1 << 62))
            stepper.forget()
            lesson.restock(rng)
            team.follow_leader(lesson.train().state_dict().values())
            seconds = team.agreed(clock() - started)
            stop = min(seconds + min(budget / 10 + 20, CHECKPOINT_SECONDS), budget)
            while seconds + last < stop or not history:
                progress = min(seconds / budget, 1)
                for optimiser in lesson.optimisers:
                    optimiser.scale_rate(lesson.rate(steps, progress))
                taken, latest = stepper(partial(lesson.step, rng, steps, progress), settled=steps >= WARM_UP)
                for name, value in _finite(latest, steps, checkpoint).items():
                    history[name].append(value)
                now = team.agreed(clock() - started)
                steps, seconds, last = steps + taken, now, now - seconds
            _finite({"a weight": torch.stack([p.detach().sum() for p in lesson.parameters()]).sum()}, steps, checkpoint)
            if seconds + last >= budget:  # So that a rerun finds nothing left to do.
                seconds = max(seconds, budget)
            if team.rank() == 0:
                save(lesson, checkpoint, steps, seconds)
                losses = {name: float(np.mean(values)) for name, values in history.items()}
                log(figures := _measured(lesson, steps, seconds) | losses)
        team.agreed(0)  # The next lesson reads the checkpoint.
        return figures or _measured(lesson, steps, seconds)
