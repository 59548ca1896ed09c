"""A small face recogniser. SphereFace and the checker are this network, trained apart."""

from torch import Tensor, nn

from anonymize.nets.layers import ResNetTrunk

EMBEDDING = 128
QUICK, THOROUGH = (80, 64), (112, 96)  # The size at which the face is seen.


class Recogniser(nn.Module):
    def __init__(self, view: tuple[int, int] = QUICK) -> None:
        super().__init__()
        self.view = view
        self.trunk = ResNetTrunk((2, 2, 2))
        self.embed = nn.Sequential(
            nn.BatchNorm2d(256),
            nn.Flatten(),
            nn.Linear(view[0] * view[1], EMBEDDING, bias=False),
            nn.BatchNorm1d(EMBEDDING),
        )
        self.traits = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 2))

    def forward(self, chips: Tensor) -> tuple[Tensor, Tensor]:
        """NHW3 chips => embeddings (N, 128), and traits (N, 2): the logit of "female", and log((age + 5) / 35)."""
        face = chips[:, 20:120, 24:104].permute(0, 3, 1, 2).float()  # Hair and scene would be a shortcut.
        features = self.trunk(nn.functional.interpolate(face, self.view, mode="bilinear").permute(0, 2, 3, 1))[-1]
        embeddings = self.embed(nn.functional.dropout(features, 0.2, self.training))
        return embeddings.float(), self.traits(features).float()
