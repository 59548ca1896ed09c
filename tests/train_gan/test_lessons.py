import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from portraits import TEACHER
from torch.utils._python_dispatch import TorchDispatchMode

from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.weights import read_weights
from train_gan import starts
from train_gan.checkpoints import restore
from train_gan.course import Course
from train_gan.data import album
from train_gan.data.album import Album
from train_gan.data.pack import Record
from train_gan.optimiser import Optimiser
from train_gan.plan import Plan, Run
from train_gan.prepare import Data, prepare
from train_gan.recipes import DEFAULT, PAPER, POLISH
from train_gan.stages.moments import Moments

CPU, RNG = torch.device("cpu"), np.random.default_rng(0)


def course_for(data, kind=Kind.GENERATOR, recipe=DEFAULT):
    folders = Data(celeba=data / "celeba", utkface=data / "utkface", sharp=data / "sharp", teacher=TEACHER)
    prepare(run := Run(data / "run"), Plan.share_out([kind], 1, 0, replace(recipe, batch=4)), folders, 60)
    return Course(run, CPU)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        self.seen.add(function.overloadpacket.__name__)
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("kind", "recipe"),
    [(Kind.CHECKER, DEFAULT), (Kind.ENLARGER, DEFAULT), *((Kind.GENERATOR, r) for r in (DEFAULT, PAPER, POLISH))],
)
def test_a_recordable_step_moves_every_learner_and_never_leaves_the_device(data, kind, recipe):
    lesson = course_for(data, kind, recipe).lesson(kind)
    lesson.restock(RNG)
    lesson.train().step(RNG, 0, 0.5)
    before = [optimiser.parameters[0].clone() for optimiser in lesson.optimisers]
    with Operations() as operations:
        lesson.step(RNG, 1, 0.5)
    assert lesson.recordable
    assert not operations.seen & {"_local_scalar_dense", "nonzero", "lift_fresh", "masked_select"}
    assert not any(old.equal(o.parameters[0]) for old, o in zip(before, lesson.optimisers, strict=True))


def test_the_papers_settings_and_order(data, monkeypatch):
    lesson, order = course_for(data, recipe=PAPER).lesson(Kind.GENERATOR), []
    assert round(sum(p.numel() for p in lesson.net.parameters()) / 1e5) == 114
    assert (PAPER.batch, [o.rate * lesson.rate(0, 0.9) for o in lesson.optimisers]) == (48, [1e-4, 1e-4, 1e-5])
    monkeypatch.setattr(Optimiser, "descend", lambda self, _: order.append("GDF"[lesson.optimisers.index(self)]))
    lesson.restock(RNG)
    lesson.step(RNG, 0, 0)
    assert order == ["D", "F", "G"]


def test_following_the_moments_brings_a_spread_and_a_mean_to_the_real_ones():
    torch.manual_seed(0)
    moments, scale, shift = Moments(5, 3), torch.tensor(0.3, requires_grad=True), torch.ones(3, requires_grad=True)
    moments.fit(2 * torch.randn(300, 5, 3))
    optimiser = torch.optim.SGD([scale, shift], 0.05)
    for _ in range(400):
        optimiser.zero_grad()
        moments(scale * torch.randn(16, 5, 3) + shift, 2 * torch.randn(16, 5, 3)).backward()
        optimiser.step()
    assert scale.item() == pytest.approx(2, abs=0.25)
    assert shift.abs().max() < 0.3


def test_polish_starts_from_the_shipped_generator_and_fits_leanings_like_its_own(data):
    lesson, shipped = course_for(data, recipe=POLISH).lesson(Kind.GENERATOR), read_weights(Kind.GENERATOR).tensors
    assert np.allclose(lesson.net.leave.weight, shipped["net.leave.weight"])
    fitted = lesson.extras({"steps": 120})["leanings"]
    assert np.corrcoef(fitted.ravel(), shipped["leanings"].ravel())[0, 1] > 0.2


def test_a_run_in_format_1_goes_on_with_its_generator(data):
    run, old = (
        course_for(data).run,
        read_weights(Kind.GENERATOR, Path(__file__).parents[1] / "stored/generator-1.safetensors"),
    )
    generator = load_module(Kind.GENERATOR, old.group("net.")).to(memory_format=torch.channels_last)
    modules = {
        "generator": generator.state_dict(),
        "net": generator.state_dict(),
        "sphereface": starts.ours(Kind.SPHEREFACE),
    }
    state = {f"{module}.{name}": tensor for module, tensors in modules.items() for name, tensor in tensors.items()}
    state |= {name: torch.tensor(array) for name, array in old.group("codes.").items()}
    state |= {"_extra_state": {name: torch.tensor(array) for name, array in old.group("shapes.").items()}}
    state |= {"classifier.weight": torch.ones(10, 128), "discriminator.full_size.features.bias": torch.ones(64)}
    optimisers = [Optimiser(generator.parameters(), 1).state_dict(), [], []]
    saved = {"format": 1, "steps": 70, "seconds": 30.0, "lesson": state, "optimisers": optimisers}
    torch.save(saved, run.checkpoint(Kind.GENERATOR))
    (run.folder / "plan.json").write_text(json.dumps({"format": 1, "minutes": {"generator": 1}, "seed": 0}))

    lesson = Course(run, CPU).lesson(Kind.GENERATOR)
    assert restore(lesson, run.checkpoint(Kind.GENERATOR)) == (70, 30)
    lesson.restock(RNG)
    assert lesson.whiten.equal(state["whiten"])
    assert lesson.shapes.to_pose.equal(state["_extra_state"]["to_pose"].float())
    assert lesson.generator.leave.weight.equal(generator.leave.weight)
    assert all(loss.isfinite() for loss in lesson.train().step(RNG, 70, 0.5).values())


def test_a_small_album_shows_everybody_in_time_and_keeps_people_together(monkeypatch):
    monkeypatch.setattr(album, "ON_CPU", 6)
    people = [[Record(b"", np.array([person, photo]), 0) for photo in range(3)] for person in range(7)]
    photos, seen = Album(people, lambda record: (record.marks,), CPU), set()
    for _ in range(30):
        photos.restock(RNG)
        owners, marks = photos.draw(20, 2)
        assert owners.equal(marks[:, 0])
        assert owners[::2].equal(owners[1::2])
        assert (marks[::2, 1] != marks[1::2, 1]).all()
        assert len(set(owners.tolist())) <= 2
        seen |= set(owners.tolist())
    assert seen == set(range(7))
