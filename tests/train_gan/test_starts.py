import os

import pytest
import torch

from anonymize import SetupError
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import shipped
from train_gan import starts
from train_gan.sphereface import Sphere20a, load_sphereface


def test_the_published_layout_loads_from_torchs_old_format(tmp_path):
    state = Sphere20a().state_dict() | {"fc6.weight": torch.zeros(512, 10574)}
    assert sum(tensor.numel() for name, tensor in state.items() if name != "fc6.weight") // 10**5 == 226
    torch.save(state, tmp_path / "a.pth", _use_new_zipfile_serialization=False)
    net, width = load_sphereface(starts.sphereface(tmp_path / "a.pth"))
    assert (net.conv3_9.weight == state["conv3_9.weight"]).all()
    assert net(torch.zeros(2, 128, 128, 3))[0].shape == (2, width)


def test_ours_loads():
    assert load_sphereface(starts.sphereface(shipped(Kind.SPHEREFACE)))[1] == 128


@pytest.mark.parametrize("zipped", [True, False])
def test_a_file_that_would_run_code_is_refused(tmp_path, zipped):
    class Program:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"fc5.weight": Program()}, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(SetupError, match="asks to run"):
        starts.sphereface(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()
