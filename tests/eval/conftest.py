from urllib.error import URLError

import pytest
import timm
import torch
from portraits import DLIB_MODELS


@pytest.fixture(autouse=True, scope="session")
def no_downloads():
    """Makers' sites are out of reach, and the hub's Inception is a tiny untrained network."""

    def refuse(url, timeout):
        raise URLError("no network")

    def stand_in(*_, create=timm.create_model, **__):
        torch.manual_seed(0)
        return create("test_resnet", num_classes=0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("eval.judges.files.urlopen", refuse)
        patch.setattr("eval.judges.realism.timm", type("timm", (), {"create_model": stand_in}))
        yield


@pytest.fixture
def models():
    """dlib's files. There is no FaceNet among them."""
    return DLIB_MODELS
