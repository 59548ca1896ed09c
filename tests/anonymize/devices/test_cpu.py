import numpy as np
import pytest
from PIL import Image
from portraits import SAME_PERSON, distances, portrait

from anonymize import Method
from anonymize.devices.cpu import Cpu, _OpenVinoNetwork
from anonymize.devices.cuda import Cuda
from anonymize.nets.kinds import Kind
from anonymize.nets.modules import load_module
from anonymize.nets.weights import read_weights
from anonymize.pipeline import Frame, Pipeline
from train_gan.export import example_inputs


@pytest.mark.parametrize("kind", Kind)
def test_each_shipped_graph_is_its_torch_module(kind):
    weights = read_weights(kind)
    photo, *guides = (tensor.numpy() for tensor in example_inputs(load_module(kind, weights.group("net."))))
    inputs = [np.array(portrait().resize(photo.shape[1:3]))[None], *guides]
    exported, module = _OpenVinoNetwork(weights, None, "f32"), Cuda("cpu").load(weights)
    for ours, theirs in zip(exported(*inputs), module(*inputs), strict=True):
        assert np.abs(ours - theirs).max() < 1e-3 * max(np.abs(theirs).max(), 1)


def test_a_cpu_without_bfloat16_gives_nearly_the_same_face(key):
    frames = [Frame(np.asarray(portrait()), "a")]
    faces = [Pipeline(Method.GAN, False, cpu, None).render(frames, key)[0] for cpu in (Cpu(), Cpu(bfloat16=False))]
    assert max(distances(*(Image.fromarray(face.pixels) for face in faces))) < SAME_PERSON / 2
