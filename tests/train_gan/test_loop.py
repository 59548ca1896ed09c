import numpy as np
import pytest
import torch

from train_gan.data import pack
from train_gan.data.pack import Record, read_pack, write_pack
from train_gan.lesson import Lesson
from train_gan.loop import train
from train_gan.optimiser import Optimiser
from train_gan.sphereface import AngularClassifier


class Line(Lesson):
    poison = 0

    def __init__(self):
        super().__init__()
        self.net = torch.nn.Parameter(torch.zeros(1))
        self.optimisers, self.numbers = [Optimiser([self.net], 0.5)], []

    def step(self, rng, number, progress):
        self.numbers.append(number)
        self.optimisers[0].descend(loss := (self.net - 3).square().sum() + self.poison)
        return {"loss": loss}

    def validate(self):
        return {"value": self.net.item()}

    def examples(self, rng):
        return []


def test_a_rerun_goes_on_from_the_checkpoint_and_a_bad_loss_keeps_it(tmp_path):
    checkpoint, poisoned = tmp_path / "a.ckpt", Line()
    first = train(Line(), checkpoint, 0.005, 0, print)
    assert first["value"] > 0
    del first["loss"]
    assert train(Line(), checkpoint, 0.005, 0, print) == first
    poisoned.poison = float("nan")
    with pytest.raises(FloatingPointError):
        train(poisoned, checkpoint, 60, 0, print)
    assert poisoned.numbers == [first["steps"]]
    assert train(Line(), checkpoint, 0.005, 0, print) == first


def test_a_pack_comes_back_whole_from_several_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(pack, "PART_BYTES", 100)
    records = [Record(bytes([n]) * 10 * n, np.full((n, 2), n, np.float32), n) for n in range(1, 7)]
    write_pack(records, tmp_path / "pack")
    assert len(list((tmp_path / "pack").iterdir())) > 2
    for before, after in zip(records, read_pack(tmp_path / "pack"), strict=True):
        assert (before.data, before.marks.tolist(), before.label) == (after.data, after.marks.tolist(), after.label)


def test_a_softmax_asks_more_as_training_goes_on():
    torch.manual_seed(0)
    classifier, people = AngularClassifier(50), torch.arange(50)
    embeddings = torch.nn.functional.normalize(classifier.weight) + 0.1 * torch.randn(50, 128)
    early, late = (classifier.a_softmax(embeddings, people, step) for step in (0, 100_000))
    assert late > 1.05 * early
