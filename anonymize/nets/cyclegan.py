"""The paper's generator: CycleGAN's, with nine residual blocks. It repaints a whole 128 px photo, face and all."""

from torch import Tensor, nn

BLOCKS = 9


def _conv(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _normed(layer: nn.Conv2d | nn.ConvTranspose2d) -> list[nn.Module]:
    return [layer, nn.InstanceNorm2d(layer.out_channels), nn.ReLU()]


class CycleGan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.leave = _conv(3, 64, 7), _conv(64, 3, 7)
        self.down = nn.Sequential(
            *_normed(self.enter)[1:], *(part for n in (64, 128) for part in _normed(nn.Conv2d(n, 2 * n, 3, 2, 1)))
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(*_normed(_conv(256, 256, 3)), *_normed(_conv(256, 256, 3))[:2]) for _ in range(BLOCKS)
        )
        self.up = nn.Sequential(
            *(part for n in (128, 64) for part in _normed(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, 1)))
        )

    def forward(self, photos: Tensor) -> tuple[Tensor]:
        """NHW3 => NHW3, both in 0..255."""
        x = self.down(self.enter(photos.permute(0, 3, 1, 2).float() / 127.5 - 1))
        for block in self.blocks:
            x = x + block(x)
        return (((self.leave(self.up(x)).float().tanh() + 1) * 127.5).permute(0, 2, 3, 1),)
