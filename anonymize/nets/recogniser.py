"""A small face recogniser. SphereFace and the checker are this network, trained apart."""

from torch import Tensor, nn
from torchvision.models.vgg import cfgs, make_layers

from anonymize.nets.layers import ResNetTrunk, standardise

EMBEDDING = 128
VIEWS = QUICK, MEDIUM, THOROUGH = (80, 64), (112, 96), (160, 128)  # The size at which the face is seen.


class VggTrunk(nn.Module):
    """VGG-16's thirteen convolutions, under their own names."""

    def __init__(self) -> None:
        super().__init__()
        self.features = make_layers(cfgs["D"][:-1])

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return [self.features(standardise(pixels))]


class Recogniser(nn.Module):
    def __init__(self, view: tuple[int, int] = QUICK, *, vgg: bool = False) -> None:
        super().__init__()
        self.view, width = view, 512 if vgg else 256
        self.trunk = VggTrunk() if vgg else ResNetTrunk((2, 2, 2))
        self.embed = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.Flatten(),
            nn.Linear(width * (view[0] // 16) * (view[1] // 16), EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING),
        )
        self.traits = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 2))

    def forward(self, chips: Tensor) -> tuple[Tensor, Tensor]:
        """NHW3 chips => embeddings (N, 128), and traits (N, 2): the logit of "female", and log((age + 5) / 35)."""
        face = chips[:, 20:120, 24:104].permute(0, 3, 1, 2).float()  # Hair and scene would be a shortcut.
        features = self.trunk(nn.functional.interpolate(face, self.view, mode="bilinear").permute(0, 2, 3, 1))[-1]
        embeddings = self.embed(nn.functional.dropout(features, 0.2, self.training))
        return embeddings.float(), self.traits(features).float()
