"""What the default generator is told, computed for whole batches on the training device."""

from dataclasses import asdict, dataclass

import numpy as np
import torch
from torch import Tensor, nn

from anonymize.faces.align import CHIP, MIRROR
from anonymize.nets.generator import light_of, skin_of
from anonymize.replace.guides import PEN, Pen, ShapeBasis
from train_gan.data.chips import chance


@dataclass(frozen=True)
class Sitting:
    """A batch of real faces."""

    chips: Tensor
    landmarks: Tensor
    distance: Tensor
    gaze: Tensor
    traits: Tensor

    def light(self, chips: Tensor) -> Tensor:
        return light_of(chips.permute(0, 3, 1, 2).contiguous() / 127.5 - 1, skin_of(self.distance))


class Shapes(nn.Module):
    """A `ShapeBasis` and the `Pen`, as tensors."""

    mirror: Tensor

    def __init__(self, basis: ShapeBasis) -> None:
        super().__init__()
        for name, array in asdict(basis).items():
            self.register_buffer(name, torch.tensor(np.ascontiguousarray(array)).float())
        for name, array in (asdict(PEN) | {"mirror": MIRROR}).items():
            self.register_buffer(name, torch.tensor(array), persistent=False)

    @property
    def basis(self) -> ShapeBasis:
        return ShapeBasis(**self.state_dict())

    def drawing(self, pose: Tensor, build: Tensor) -> Tensor:
        pen = Pen(**{name: self.get_buffer(name) for name in vars(PEN)})
        return pen.draw(self.basis.landmarks(pose, build))

    def drawing_of(self, landmarks: Tensor) -> Tensor:
        return self.drawing(self.basis.pose(landmarks), self.basis.build(landmarks))

    def maybe_mirrored(self, chips: Tensor, landmarks: Tensor, distance: Tensor, gaze: Tensor) -> list[Tensor]:
        x, y = landmarks[:, self.mirror].unbind(2)
        flipped, flip = (chips.flip(2), torch.stack([CHIP - 1 - x, y], 2), distance.flip(2), -gaze), chance(chips, 0.5)
        pairs = zip(flipped, (chips, landmarks, distance, gaze), strict=True)
        return [torch.where(flip.view(-1, *[1] * (old.ndim - 1)), new, old) for new, old in pairs]
