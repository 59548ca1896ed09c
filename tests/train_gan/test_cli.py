import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from portraits import SAME_PERSON, TEACHER, distances, portrait
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from anonymize import Options, anonymize_image
from anonymize.devices.cpu import Cpu
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.weights import read_weights
from train_gan.cli import main
from train_gan.export import example_inputs
from train_gan.sphereface import Sphere20a


def run(data, *arguments, source=("--celeba", "celeba")):
    common = ["--out", data / "run", "--teacher", TEACHER, "--minutes", "0.05", "--batch", "4", "--device", "cpu"]
    arguments = [source[0], data / source[1], *common, *arguments]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_even_a_barely_trained_generator_works_and_hides_the_face(data):
    assert run(data, "--identity", "0.25").exit_code == 0
    result = anonymize_image(portrait(), Options(weights=data / "run/generator.safetensors"))
    assert min(distances(portrait(), result.image)) > SAME_PERSON
    assert result.image.tobytes() != anonymize_image(portrait()).image.tobytes()

    plan = json.loads((data / "run/plan.json").read_text())
    assert (plan["recipe"]["identity"], plan["options"]["celeba"]) == (0.25, str(data / "celeba"))
    tags = EventAccumulator(str(data / "run/tensorboard")).Reload().Tags()
    assert {"generator/adversarial", "generator/checker_to_source"} <= set(tags["scalars"])
    assert tags["images"] == ["generator/samples"]
    for change in (("--seed", "1"), ("--recipe", "paper")):
        assert "another --seed, --recipe" in run(data, *change).stderr


def test_the_papers_recipe_repaints_a_whole_photo_with_no_detector(data):
    torch.save(Sphere20a().state_dict(), data / "sphere20a.pth", _use_new_zipfile_serialization=False)
    result = run(data, "--recipe", "paper", "--sphereface", data / "sphere20a.pth")
    assert "This copy gives 10 to train on and 2 to test on" in result.stdout
    assert "sphereface.conv4_3.weight" in torch.load(data / "run/generator.ckpt")["lesson"]

    photo, weights = Image.open(data / "celeba/img_align_celeba/000000.jpg"), data / "run/generator.safetensors"
    raw, in_scene = (
        np.asarray(anonymize_image(photo, Options(weights=weights, aligned=aligned, check=False)).image)
        for aligned in (True, False)
    )
    assert (raw[:12] != np.asarray(photo)[:12]).mean() > 0.9
    assert (in_scene[:12] == np.asarray(photo)[:12]).all()
    assert (in_scene[110:150, 70:110] != np.asarray(photo)[110:150, 70:110]).mean() > 0.9
    for aligned in (True, False):
        assert distances(photo, anonymize_image(photo, Options(weights=weights, aligned=aligned)).image)[0] > 0.55


def test_every_network_can_be_retrained(data):
    folders = [part for name in ("utkface", "wider", "sharp") for part in (f"--{name}", data / name)]
    assert run(data, "--retrain", "all", *folders).exit_code == 0
    for kind in Kind:
        weights = read_weights(kind, data / f"run/{kind}.safetensors")
        inputs = example_inputs(load_module(kind, weights.group("net.")))
        assert np.isfinite(Cpu(bfloat16=False).load(weights)(*(tensor.numpy() for tensor in inputs))[0]).all()


def test_a_warm_run_on_folders_of_people_stays_near_the_shipped_generator(data):
    for number in range(6):
        (folder := data / "people" / f"person {number // 2}").mkdir(parents=True, exist_ok=True)
        portrait().resize((300 + 200 * number,) * 2).save(folder / f"{number}.{('JPG', 'png')[number % 2]}")
    (folder / "broken.jpg").write_bytes(b"no")
    assert run(data, "--warm", source=("--folder", "people")).exit_code == 0
    ours, shipped = (read_weights(Kind.GENERATOR, path).tensors for path in (data / "run/generator.safetensors", None))
    assert (ours["shapes.to_pose"] == shipped["shapes.to_pose"]).all()
    assert 0 < np.abs(ours["net.leave.weight"] - shipped["net.leave.weight"]).max() < 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--retrain", "checker"), "--utkface DIR"),
        (("--retrain", "enlarger"), "--sharp DIR"),
        (("--folder", "."), "either --celeba"),
        (("--recipe", "paper", "--warm"), "the default recipe's"),
        (("--recipe", "polish", "--retrain", "sphereface"), "its own SphereFace"),
        (("--sphereface", __file__), "neither sphere20a"),
    ],
)
def test_what_is_wrong_is_named(data, arguments, message):
    result = run(data, *arguments)
    assert (result.exit_code, message in " ".join(result.stderr.split())) == (2, True)


def test_a_bare_celeba_finds_a_copy_and_asks_for_its_identities(data, monkeypatch):
    monkeypatch.chdir(data)
    (data / "celeba/identity_CelebA.txt").unlink()
    result = CliRunner().invoke(main, ["--celeba", "--minutes", "1"])
    assert (result.exit_code, "--identities FILE" in result.stderr) == (2, True)
    assert not (data / "runs").exists()
