import numpy as np
import pytest
import timm
import torch
from PIL import Image
from portraits import portrait
from scipy.io import savemat

from train_gan import starts
from train_gan.backbones import Vgg


@pytest.fixture(autouse=True)
def untrained_backbones(monkeypatch):
    """The real layouts, without the download."""

    def state(name, **_):
        torch.manual_seed(0)
        return (Vgg() if name == "vgg" else timm.create_model(starts.BACKBONES[name].split("/")[1])).state_dict()

    monkeypatch.setattr(starts, "imagenet", state)


def cell(*items):
    array = np.empty((len(items), 1), object)
    for number, item in enumerate(items):
        array[number, 0] = item
    return array


@pytest.fixture
def data(tmp_path):
    """Tiny data sets in the layouts of CelebA, UTKFace and WIDER FACE, and some large portraits."""
    for folder in ("celeba/img_align_celeba", "utkface", "wider", "sharp"):
        (tmp_path / folder).mkdir(parents=True)
    rng, lines, faces = np.random.default_rng(0), [], [portrait(), portrait("hopper")]
    for number in range(24):
        face = faces[number // 2 % 2].rotate(rng.uniform(-6, 6), Image.Resampling.BILINEAR, translate=(0, 25))
        face.crop((39, 19, 217, 237)).save(tmp_path / f"celeba/img_align_celeba/{number:06}.jpg")
        lines.append(f"{number:06}.jpg {[0, 1, 2, 20, 3, 4, 5, 6, 7, 8, 9, 10][number // 2]}\r\n")
        if number < 10:
            face.crop((78, 90, 178, 190)).save(tmp_path / f"utkface/{20 + number}_{number % 2}_0_1.jpg")
    (tmp_path / "celeba/identity_CelebA.txt").write_text("".join(lines), "utf-8-sig")
    for name in "abc":
        portrait().save(tmp_path / f"wider/{name}.jpg")
        portrait().resize((700, 700)).save(tmp_path / f"sharp/{name}.png")
    box, valid = np.array([[80, 60, 95, 115]]), np.zeros((1, 1))
    columns = {"file_list": "abc", "face_bbx_list": [box] * 3, "invalid_label_list": [valid] * 3}
    savemat(tmp_path / "wider/wider_face_train.mat", {name: cell(cell(*items)) for name, items in columns.items()})
    return tmp_path
