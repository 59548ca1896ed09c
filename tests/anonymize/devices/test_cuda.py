"""The CUDA path, run by torch on the CPU, and on its "meta" device to catch tensors that stray."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from portraits import portrait
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from anonymize import Method
from anonymize.devices.cpu import Cpu
from anonymize.devices.cuda import Cuda
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.weights import read_weights
from anonymize.pipeline import Frame, Pipeline
from anonymize.replace.blend import blend
from anonymize.replace.synthesise import Sitter
from train_gan.export import example_inputs

PHOTO = np.asarray(portrait())
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


@pytest.mark.parametrize("name", DEVICES)
def test_torch_gives_the_picture_that_openvino_gives(name, key, monkeypatch):
    """Traits and the check are held still: at their thresholds, rounding may pick another pseudonym."""
    monkeypatch.setattr("anonymize.replace.synthesise.coarse", np.ones_like)
    frames = [Frame(np.asarray(portrait().resize((side, side))), "a") for side in (140, 256, 260, 900)]
    pipelines = [Pipeline(Method.GAN, False, device, None) for device in (Cpu(), Cuda(name))]
    for pipeline in pipelines:
        pipeline.synthesiser = replace(pipeline.synthesiser, too_alike=0.9)
    for frame, ours, theirs in zip(frames, *(pipeline.render(frames, key) for pipeline in pipelines), strict=True):
        assert theirs.faces[0].replaced
        apart, changed = (np.abs(theirs.pixels.astype(int) - other).sum() for other in (ours.pixels, frame.pixels))
        assert apart < 0.4 * changed


@given(st.floats(0.2, 4), st.floats(-3.2, 3.2), st.floats(-60, 60), st.booleans())
def test_warps_agree(zoom, angle, shift, sharp):
    linear = zoom * np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
    matrix = np.column_stack([linear, 32 + shift - linear @ (128, 128)])
    views = [(PHOTO, matrix), (PHOTO[:200, :170], matrix)]
    ours, theirs = (device.cut(views, 64, sharp=sharp) for device in (Cpu(), Cuda("cpu")))
    assert np.abs(ours.astype(int) - theirs).mean() < 1


class DevicesUsed(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        if function.overloadpacket not in (torch.ops.aten._to_copy, torch.ops.aten.lift_fresh):  # uploads
            self.seen |= {t.device.type for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor) and t.ndim}
        return function(*args, **kwargs or {})


class Meta(Cuda):
    def get(self, array):
        return np.zeros(array.shape, str(array.dtype).removeprefix("torch."))


@pytest.mark.parametrize("kind", Kind)
def test_no_tensor_of_a_network_strays(kind):
    weights = read_weights(kind)
    network = Meta("meta").load(weights)
    inputs = [tensor.numpy() for tensor in example_inputs(load_module(kind, weights.group("net.")))]
    with DevicesUsed() as used:
        network(*inputs)
    assert used.seen == {"meta"}


def test_no_tensor_of_warping_and_blending_strays():
    pipeline = Pipeline(Method.GAN, False, Cpu(), None)
    (landmarks,) = pipeline.outliner.place([PHOTO], [pipeline.find([PHOTO])[0][0].five])
    chips, *_ = pipeline.synthesiser._cut([Sitter(PHOTO, landmarks.points, "a")] * 2)
    with DevicesUsed() as used:
        blend(Meta("meta"), chips, [chip.pixels for chip in chips])
    assert used.seen == {"meta"}


def test_out_of_memory_halves_the_batch_and_loses_nothing():
    sizes = []

    def work(part):
        sizes.append(len(part))
        yield part[0]
        if len(part) > 3:
            raise torch.OutOfMemoryError
        yield from part[1:]

    assert Cuda("cpu").in_batches(work, range(10)) == list(range(10))
    assert sizes[:3] == [10, 5, 2]


def test_one_item_that_does_not_fit_is_an_error():
    def work(_):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        Cuda("cpu").in_batches(work, range(4))
