"""Gather all that a run needs into its folder: packed data, and the weights from which it starts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from anonymize.errors import SetupError
from anonymize.faces.align import ENLARGED
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import State
from train_gan import starts
from train_gan.data.pack import Record, write_pack
from train_gan.data.portraits import DEBIAN_TEACHER, Framing, Teacher, teach
from train_gan.data.scenes import wider_scenes
from train_gan.data.sources import celeba_photos, folder_photos, photos_in, utkface_photos
from train_gan.plan import Plan, Run
from train_gan.recipes import DEFAULT, PAPER, POLISH
from train_gan.stages.paper import ciagan_split

# What is still to be packed. Each is called with the seconds that it may take.
type Packs = dict[str, Callable[[float], Iterable[Record]]]


@dataclass(frozen=True, kw_only=True)
class Data:
    """Each field is the command's option of the same name."""

    celeba: Path | None = None
    folder: Path | None = None
    identities: Path | None = None
    labels: Path | None = None
    utkface: Path | None = None
    wider: Path | None = None
    sharp: Path | None = None
    teacher: Path = DEBIAN_TEACHER
    sphereface: Path | None = None
    warm: bool = False


def _people(data: Data, *, paper: bool) -> tuple[dict[Path, int], Framing]:
    if data.labels and not data.folder:
        raise SetupError("--labels goes with --folder DIR. CelebA's people come from --identities FILE.")
    if data.folder:
        photos, framing = folder_photos(data.folder, data.labels), Framing.LOOSE
    elif data.celeba:
        photos = celeba_photos(data.celeba, data.identities)
        framing = Framing.EVERY_PORTRAIT if paper else Framing.PORTRAIT
    else:
        raise SetupError("Say what to train on, with --celeba [DIR] or --folder DIR.")
    if paper:
        trained, tested, remark = ciagan_split(photos.values())
        chosen = {*trained, *tested}
        photos = {path: person for path, person in photos.items() if person in chosen}
        if remark:
            print(remark)
    return photos, framing


def portrait_packs(run: Run, data: Data, *, paper: bool) -> Packs:
    packs: Packs = {}
    if not run.pack("celeba").exists():
        photos, framing = _people(data, paper=paper)
        packs["celeba"] = partial(teach, photos, Teacher(data.teacher, framing))
    if data.utkface and not run.pack("utkface").exists():
        packs["utkface"] = partial(teach, utkface_photos(data.utkface), Teacher(data.teacher, Framing.TIGHT))
    return packs


def _packs(run: Run, plan: Plan, data: Data) -> Packs:
    needs = {"utkface": {Kind.CHECKER, Kind.DETECTOR}, "wider": {Kind.DETECTOR}, "sharp": {Kind.ENLARGER}}
    for name, kinds in needs.items():
        if kinds & plan.minutes.keys() and not (getattr(data, name) or run.pack(name).exists()):
            raise SetupError(f"Retraining those networks needs --{name} DIR.")
    packs = portrait_packs(run, data, paper=plan.recipe.name == PAPER.name)
    if data.wider and Kind.DETECTOR in plan.minutes:
        packs["wider"] = partial(wider_scenes, data.wider)
    if data.sharp and Kind.ENLARGER in plan.minutes:
        sharp = dict.fromkeys(photos_in(data.sharp), 0)
        packs["sharp"] = partial(teach, sharp, Teacher(data.teacher, Framing.LOOSE, ENLARGED))
    return {name: records for name, records in packs.items() if not run.pack(name).exists()}


def _starts(plan: Plan, data: Data) -> dict[str, Callable[[], State]]:
    trained, default, polish = plan.minutes.keys(), plan.recipe.name == DEFAULT.name, plan.recipe.name == POLISH.name
    backbones = {
        "resnet": default or trained & {Kind.LANDMARKS, Kind.SPHEREFACE, Kind.CHECKER},
        "vgg": default or Kind.ENLARGER in trained,
        "mobilenet": Kind.DETECTOR in trained,
    }
    shipped = {Kind.LANDMARKS, Kind.SPHEREFACE, Kind.CHECKER} - trained | (trained if data.warm else set())
    found: dict[str, Callable[[], State]] = {kind: partial(starts.ours, kind) for kind in shipped}
    if data.sphereface:
        found[Kind.SPHEREFACE] = partial(starts.sphereface, data.sphereface)
    found |= {name: partial(starts.imagenet, name) for name, needed in backbones.items() if needed}
    if polish:
        found[Kind.GENERATOR] = partial(starts.ours, Kind.GENERATOR)
        found["resnet"] = partial(starts.imagenet, "resnet", whole=True)
    if data.warm or polish:
        found["bases"] = partial(starts.shipped_bases, codes=not (data.sphereface or Kind.SPHEREFACE in trained))
    return found


def prepare(run: Run, plan: Plan, data: Data, seconds: float) -> None:
    """Packing takes about `seconds` at most. What an earlier call finished is kept."""
    if data.warm and plan.recipe.name == PAPER.name:
        raise SetupError("--warm starts from the shipped generator, which is the default recipe's.")
    if plan.recipe.name == POLISH.name and (data.sphereface or Kind.SPHEREFACE in plan.minutes):
        raise SetupError("--recipe polish keeps the shipped generator's codes, which hold only for its own SphereFace.")
    if data.sphereface and Kind.SPHEREFACE in plan.minutes:
        raise SetupError("Give either --sphereface FILE or --retrain sphereface.")
    packs = _packs(run, plan, data)
    run.save(plan, {name: str(value) for name, value in vars(data).items() if value})
    started = any(run.folder.glob("*.ckpt"))  # Until then, options may change.
    for name in () if started else (*Kind, "bases", "resnet"):
        run.start(name).unlink(missing_ok=True)
    for name, state in _starts(plan, data).items():
        if not (path := run.start(name)).exists():
            path.parent.mkdir(exist_ok=True)
            torch.save(state(), draft := path.with_suffix(".draft"))
            draft.replace(path)
    for name, records in packs.items():
        write_pack(records(seconds / len(packs)), run.pack(name))
