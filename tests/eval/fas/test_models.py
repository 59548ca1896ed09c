import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from clips import walk, write_clip
from folders import fill
from PIL import Image
from portraits import portrait
from torchvision.models import resnet18

from anonymize import SetupError, anonymize_folder
from eval.fas import FasOptions, compare, score, train
from eval.fas.cli import main
from eval.fas.lessons import Design
from eval.fas.networks import WIDTH, ResnetLstm
from eval.fas.samples import Sample
from eval.fas.study import Study
from train_gan import loop

SMALL = FasOptions(size=32, minutes=0.01, device="cpu")


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    torch.manual_seed(0)
    state = resnet18().state_dict()
    monkeypatch.setattr("train_gan.starts.imagenet", lambda *_, **__: state)


@pytest.fixture
def data(tmp_path):
    """NUAA's layout. Prints are pale and blue."""
    files = {}
    for subject in range(4):
        for number in range(2):
            face = portrait(("astronaut", "hopper")[subject % 2]).rotate(2 * subject + number)
            files[f"ClientRaw/{subject}/{number}.jpg"] = face
            files[f"ImposterRaw/{subject}/{number}.jpg"] = Image.blend(
                face, Image.new("RGB", face.size, "skyblue"), 0.45
            )
    return fill(tmp_path / "data", files)


@pytest.mark.parametrize(("model", "steps"), [("aenet", 25), ("frame", 25), ("lstm", 6)])
def test_each_model_s_loss_falls_and_frozen_layers_stay(data, tmp_path, model, steps):
    study = Study(data, replace(SMALL, model=model))
    design, kind = study.divide(), ("raw", "face")
    lesson, rng = (
        study.lesson(design, study.cut([kind], tmp_path / "crops", progress=False)[kind], 0),
        np.random.default_rng(0),
    )
    first = lesson.net.backbone.resnet.layer3[0].conv1.weight.clone()
    losses = [sum(lesson.step(rng, number, 0).values()).item() for number in range(steps)]
    assert losses[-1] < losses[0] / 2
    assert torch.equal(first, lesson.net.backbone.resnet.layer3[0].conv1.weight) == (model != "aenet")


def test_maps_are_zero_where_the_source_says_and_come_from_files_where_there_are_some(data, tmp_path):
    fill(tmp_path / "maps", {"depth/ClientRaw/0/0.png": Image.new("L", (20, 20), 51)})
    study = Study(data, replace(SMALL, targets=tmp_path / "maps"))
    (crops,) = study.cut([("raw", "face")], tmp_path / "crops", progress=False).values()
    maps = {sample.paths[0]: crops.rows["maps"][span[0]].astype(int) for sample, span in crops.spans.items()}
    given, derived, spoof = (
        maps[f"{kind}Raw/0/{n}.jpg"] for kind, n in (("Client", 0), ("Client", 1), ("Imposter", 0))
    )
    assert np.abs(given[0] - 51).max() <= 1
    assert derived[0, 7, 7] > 200 > derived[0, 0, 0]
    assert (derived[1].any(), spoof[0].any(), spoof[1].all()) == (False, False, True)


def test_heads_follow_the_variant_and_the_labels():
    rich = [Sample((), "", "live", attributes=bytes(40)), Sample((), "", "pc", "", "dark"), Sample((), "", "a4")]
    assert Design.for_(rich, FasOptions(variant="C+S", without="type"))[0].heads == {
        "live": 2,
        "attributes": 40,
        "illumination": 2,
    }
    assert Design.for_(rich, FasOptions(variant="S"))[0].network().judge == "type"
    assert Design.for_(rich[2:], FasOptions())[1] == ["attributes", "type", "illumination"]


def test_the_forget_gate_starts_at_one():
    lstm = ResnetLstm(recurrent=True).lstm
    assert (lstm.bias_ih_l0 + lstm.bias_hh_l0).view(4, WIDTH).mean(1).tolist() == [0, 1, 0, 0]


def test_a_trained_model_scores_unseen_subjects_a_photo_and_a_clip(data, tmp_path):
    run, rates = tmp_path / "run", train(data, tmp_path / "run", SMALL)
    again = score(run, data)
    assert (again["acer"], again["threshold"], len(again["scores"])) == (rates["acer"], rates["threshold"], 4)
    for file in (data / "ClientRaw/0/0.jpg", write_clip(tmp_path / "a.mp4", walk(5))):
        (row,) = json.loads(CliRunner().invoke(main, ["score", str(run), str(file)], catch_exceptions=False).stdout)[
            "scores"
        ]
        assert (row["path"], 0 <= row["score"] <= 1) == (file.name, True)
    with pytest.raises(SetupError, match="other data or options"):
        train(data, run, replace(SMALL, model="lstm"))


def test_compare_trains_every_version_for_as_long(data, out, options, tmp_path, monkeypatch):
    anonymize_folder(data, out, replace(options, rename=True))
    with pytest.raises(SetupError, match="--mapping"):
        compare(data, out, tmp_path / "report", SMALL)
    taught, plain = [], loop.train
    monkeypatch.setattr(
        loop, "train", lambda lesson, *rest: taught.append((plain(lesson, *rest)["steps"], lesson.crops.rows.tobytes()))
    )
    result = compare(data, out, tmp_path / "report", replace(SMALL, seeds=1, mapping=tmp_path / "out.mapping.json"))
    assert {steps for steps, _ in taught} == {result["model"]["steps"]}
    assert len({pixels for _, pixels in taught}) == 8
    assert json.loads((tmp_path / "report/report.json").read_text())["acer"].keys() >= {
        "raw",
        "anonymized",
        "blurred",
        "blanked",
    }
    assert (tmp_path / "report/report.html").read_text().count("<polyline") == 8
    assert {path.name for path in (tmp_path / "report").iterdir()} == {"report.html", "report.json"}
