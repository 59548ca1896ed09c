import bz2
import hashlib
import io

import numpy as np
import portraits
import pytest
import torch
from facenet_pytorch import InceptionResnetV1
from portraits import portrait, shapes_in
from scipy.linalg import sqrtm
from timm.layers import ConvNormAct

from anonymize import SetupError
from eval.judges.files import MissingModelError, ModelFile
from eval.judges.panel import convene
from eval.judges.realism import fid, kid
from train_gan.backbones import frozen


def test_dlibs_recogniser_in_torch_gives_dlibs_numbers(models):
    panel, photo = convene(models, "cpu", realism=False), np.array(portrait())
    (recogniser,), (face,) = panel.recognisers, panel.finders.faces(photo)
    expected = portraits._models()[2].compute_face_descriptor(photo, shapes_in(portrait())[0])
    assert np.abs(recogniser.embed([(photo, face)])[0] - expected).max() < 1e-4
    assert "--models DIR" in panel.remedies["facenet"]


def test_a_supplied_facenet_is_used_and_named_and_a_damaged_one_is_refused(tmp_path):
    torch.manual_seed(0)
    torch.save((net := InceptionResnetV1().eval()).state_dict(), tmp_path / "facenet.pt")
    panel, photo = convene(tmp_path, "cpu", realism=False), np.array(portrait())
    (face,) = panel.finders.faces(photo)
    expected = net(torch.tensor(face.head(photo)).permute(2, 0, 1)[None] / 127.5 - 1).detach().numpy()
    assert panel.recognisers[0].scores(panel.recognisers[0].embed([(photo, face)]), expected) > 0.99
    assert "a supplied facenet.pt" in panel.credits["facenet"]
    (tmp_path / "facenet.pt").write_text("<html>Not found")
    with pytest.raises(SetupError, match="damaged"):
        convene(tmp_path, "cpu")


def test_a_download_is_kept_only_if_its_hash_is_right(monkeypatch):
    model, served = (
        ModelFile("a.dat", "https://maker.invalid/a.dat.bz2", hashlib.sha256(b"good").hexdigest()),
        [b"good", b"evil"],
    )
    monkeypatch.setattr("eval.judges.files.urlopen", lambda *_, **__: io.BytesIO(bz2.compress(served.pop())))
    with pytest.raises(MissingModelError, match="hash"):
        model.locate(None)
    assert model.locate(None).read_bytes() == model.locate(None).read_bytes() == b"good"


@pytest.mark.parametrize("count", [30, 300], ids=["fewer faces than features", "more"])
def test_fid_and_kid_agree_with_their_definitions(count):
    rng = np.random.default_rng(0)
    a, b = (
        rng.normal(size=(count, 64)),
        rng.normal(0.2, 1, (count, 64)) @ (np.eye(64) + 0.1 * rng.normal(size=(64, 64))),
    )
    first, second = np.cov(a.T), np.cov(b.T)
    expected = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(first + second - 2 * sqrtm(first @ second).real)
    assert fid(a, b) == pytest.approx(expected, rel=1e-4)
    aa, bb, ab = ((x @ y.T / 64 + 1) ** 3 for x, y in ((a, a), (b, b), (a, b)))
    assert kid(a, b) == pytest.approx((aa + bb)[~np.eye(count, dtype=bool)].mean() - 2 * ab.mean())


def test_freezing_leaves_a_network_s_outputs_as_they_were():
    """timm keeps the activation inside its batch norms."""
    torch.manual_seed(0)
    net, images = ConvNormAct(3, 4, 3).eval(), torch.randn(2, 3, 8, 8)
    assert torch.allclose(net(images), frozen(net)(images), atol=1e-5)
