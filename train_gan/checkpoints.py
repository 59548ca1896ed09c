"""The file from which a killed run resumes."""

from pathlib import Path
from typing import Any

import torch

from anonymize.errors import SetupError
from anonymize.nets.modules import State
from train_gan.lesson import Lesson

FORMAT = 2


def _read(checkpoint: Path) -> dict[str, Any]:
    saved = torch.load(checkpoint, map_location="cpu")
    if saved["format"] > FORMAT:
        raise SetupError(f"{checkpoint} was written by a newer release. Upgrade to resume it.")
    return saved


def saved_module(checkpoint: Path, name: str) -> State:
    state = _read(checkpoint)["lesson"]
    return {key.removeprefix(f"{name}."): tensor for key, tensor in state.items() if key.startswith(f"{name}.")}


def seconds_behind(checkpoint: Path) -> float:
    return _read(checkpoint)["seconds"] if checkpoint.exists() else 0


def restore(lesson: Lesson, checkpoint: Path) -> tuple[int, float]:
    """Load a checkpoint, and return the steps and seconds behind it."""
    saved = _read(checkpoint)
    state, optimisers = saved["lesson"], dict(enumerate(saved["optimisers"]))
    if saved["format"] == 1 and "_extra_state" in state:
        state, optimisers = _generator_from_format_1(state, lesson), {0: optimisers[0]}
    lesson.load_state_dict(state)
    for number, optimiser in optimisers.items():
        lesson.optimisers[number].load_state_dict(optimiser)
    return saved["steps"], saved["seconds"]


def _generator_from_format_1(old: dict[str, Any], lesson: Lesson) -> dict[str, Any]:
    """The generator, its average, SphereFace and the bases go on. The discriminator had another design."""
    kept = {
        key: old[key] for key in old if key.startswith(("generator.", "net.", "sphereface.", "explained", "whiten"))
    }
    state = lesson.state_dict() | kept | {f"shapes.{name}": t.float() for name, t in old["_extra_state"].items()}
    state["classifier.weight"][: len(old["classifier.weight"])] = old["classifier.weight"]
    return state


def save(lesson: Lesson, checkpoint: Path, steps: int, seconds: float) -> None:
    state = {"lesson": lesson.state_dict(), "optimisers": [o.state_dict() for o in lesson.optimisers]}
    draft = checkpoint.with_suffix(".draft")
    torch.save(state | {"format": FORMAT, "steps": steps, "seconds": seconds}, draft)
    draft.replace(checkpoint)
