"""How the default recipe judges realism: the PatchGAN on pixels, and more of its kind on frozen ImageNet features."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from anonymize.nets.layers import ResNetTrunk
from anonymize.nets.modules import State
from anonymize.replace.guides import LAYERS
from train_gan.backbones import Vgg, frozen, start_from
from train_gan.data.chips import resampled
from train_gan.discriminator import PatchGan, patches


@dataclass(frozen=True)
class Seen:
    """The part of some chips that a face can reach, and its features."""

    pixels: Tensor
    vgg: list[Tensor]
    resnet: list[Tensor]

    def detach(self) -> "Seen":
        return Seen(self.pixels.detach(), [x.detach() for x in self.vgg], [x.detach() for x in self.resnet])


class Eyes(nn.Module):
    def __init__(self, vgg: Vgg, resnet: State) -> None:
        super().__init__()
        self.vgg, self.resnet = vgg, frozen(start_from(resnet, ResNetTrunk((2, 2, 2))))

    def forward(self, chips: Tensor, shakes: Tensor) -> Seen:
        """ResNet's view is enlarged and shaken, so that no pattern can settle between its strides."""
        pixels = chips[:, 16:, 16:112].contiguous()
        return Seen(pixels, self.vgg(pixels), self.resnet(resampled(pixels, shakes, (224, 192)).contiguous())[1:])


class Critics(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.patch_gan = PatchGan((64, 128, 256, 256), LAYERS)
        self.heads = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(width, affine=False), nn.Conv2d(width, 96, 1), patches(96, widths))
            for width, widths in ((256, (128, 256, 256)), (128, (128, 256, 256)), (256, (256, 256)))
        )

    def forward(self, seen: Seen, drawing: Tensor) -> list[Tensor]:
        """The PatchGAN's scores count double."""
        features = seen.vgg[1], *seen.resnet
        scores = [
            head(x.contiguous(memory_format=torch.channels_last)) for head, x in zip(self.heads, features, strict=True)
        ]
        return 2 * self.patch_gan(seen.pixels, drawing[:, :, 8:, 8:56]) + scores
