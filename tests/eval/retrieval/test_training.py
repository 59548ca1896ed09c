import numpy as np
import pytest
import timm
import torch
from click.testing import CliRunner
from PIL import Image
from portraits import TEACHER, portrait

from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.recogniser import Recogniser
from eval.retrieval import adaptive, api
from eval.retrieval.cli import main
from train_gan import starts


@pytest.fixture
def celeba(tmp_path):
    (folder := tmp_path / "celeba" / "img_align_celeba").mkdir(parents=True)
    for number in range(12):
        face = portrait(("astronaut", "hopper")[number // 2 % 2]).rotate(number - 6, translate=(0, 25))
        face.crop((39, 19, 217, 237)).save(folder / f"{number:06}.jpg")
    lines = (f"{number:06}.jpg {[0, 20, 1, 2, 3, 4][number // 2]}\n" for number in range(12))
    (folder.parent / "identity_CelebA.txt").write_text("".join(lines))
    return folder.parent


def test_a_trained_model_searches_and_its_run_keeps_to_its_method(celeba, tmp_path, monkeypatch):
    monkeypatch.setattr(starts, "imagenet", lambda name, whole: timm.create_model("resnet18").state_dict())
    command = ["train", celeba, "--out", tmp_path / "run", "--minutes", 0.001, "--teacher", TEACHER, "--device", "cpu"]
    assert CliRunner().invoke(main, list(map(str, command)), catch_exceptions=False).exit_code == 0
    api.index(celeba, tmp_path / "index", weights=tmp_path / "run" / "search.safetensors")
    (answer,) = api.find(tmp_path / "index", [query := celeba / "img_align_celeba" / "000003.jpg"], top=12)
    assert [match.score for match in answer.matches if match.path == str(query)] == pytest.approx([1], abs=0.01)
    assert "other options" in CliRunner().invoke(main, [*map(str, command), "--loss", "msml"]).output


def test_a_vgg_model_is_known_by_its_state():
    state = Recogniser(vgg=True).state_dict()
    assert load_module(Kind.CHECKER, state)(torch.zeros(2, 128, 128, 3))[0].shape == (2, 128)


def test_the_adaptive_attacker_sees_through_copies_and_not_through_blanks(monkeypatch):
    monkeypatch.setattr(adaptive, "EPOCHS", 1)
    rng, people = np.random.default_rng(0), np.arange(16) // 2
    patterns = [Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)).resize((128, 128)) for _ in range(8)]
    chips = np.array([patterns[person] for person in people])
    copied, blanked = (adaptive.adaptive_hits(chips, x, people, torch.device("cpu"))[1] for x in (chips, chips * 0))
    assert copied.all()
    assert blanked.mean() <= 0.25
