"""The enlarger: it invents the fine detail that a generated chip lacks when it is shown three times as large."""

from torch import Tensor, nn
from torch.nn import functional

from anonymize.nets.layers import standardise


def _pair(width: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, width, 3, padding=1))


class Enlarger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.down = nn.Conv2d(3, 32, 3, padding=1), nn.Conv2d(32, 64, 3, 2, 1)
        self.blocks = nn.ModuleList(_pair(64) for _ in range(3))
        self.narrow, self.up = nn.Conv2d(64, 32, 1), _pair(32)
        self.leave = nn.Conv2d(32, 9, 3, padding=1)
        nn.init.zeros_(self.leave.weight)

    def forward(self, chips: Tensor) -> tuple[Tensor]:
        """NHW3 => (N, 3H, 3W): grey levels to add to the bicubic enlargement. They have no colour."""
        fine = self.enter(standardise(chips)).relu()
        x = self.down(fine)
        for block in self.blocks:
            x = x + block(x)
        x = fine + functional.interpolate(self.narrow(x), scale_factor=2)
        return (30 * functional.pixel_shuffle(self.leave(x + self.up(x)), 3).float()[:, 0],)
