"""Networks that start from ImageNet weights, and frozen ones through which losses are measured."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.vgg import make_layers

from anonymize.nets.layers import standardise
from anonymize.nets.modules import State


def start_from[Module: nn.Module](weights: State, trunk: Module) -> Module:
    """`weights` may hold more than the module needs."""
    trunk.load_state_dict({name: weights[name] for name in trunk.state_dict()})
    return trunk


def frozen[Module: nn.Module](net: Module) -> Module:
    """With each batch norm folded into its convolution."""
    for module in list(net.eval().modules()):
        for (name, conv), (norm_name, norm) in pairwise(list(module.named_children())):
            if isinstance(conv, nn.Conv2d) and type(norm) is nn.BatchNorm2d:  # timm's subclass also activates.
                module.add_module(name, fuse_conv_bn_eval(conv, norm))
                module.add_module(norm_name, nn.Identity())
    return net.requires_grad_(False)


class Vgg(nn.Module):
    """VGG-16 as far as relu4_1, under its own names."""

    def __init__(self) -> None:
        super().__init__()
        self.features = make_layers([64, 64, "M", 128, 128, "M", 256, 256, 256, "M", 512])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """NHW3 => relu2_2, relu3_3 and relu4_1."""
        x = standardise(pixels)
        return [x := self.features[start:stop](x) for start, stop in pairwise((0, 9, 16, 19))]


def feature_distance(ours: list[Tensor], theirs: list[Tensor]) -> Tensor:
    """The perceptual loss: each layer's mean difference, against the size of `theirs`."""
    pairs = zip(ours, theirs, strict=True)
    return sum(nn.functional.l1_loss(a, b).float() / (b.mean().float() + 1e-6) for a, b in pairs) / len(ours)  # type: ignore[return-value]
