"""AENet (Zhang et al., 2020) and ResNet18-LSTM. Both take clips as NTHW3, uint8; a photo is a clip of one frame."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models import resnet18

from eval.fas.options import GEOMETRIC
from eval.fas.targets import MAP

WIDTH = 512
_IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
_FACES = ((0.52, 0.43, 0.39), (0.21, 0.19, 0.18))  # as the LSTM's source measured them on OULU-NPU


class Backbone(nn.Module):
    def __init__(self, normal: tuple[tuple[float, ...], ...]) -> None:
        super().__init__()
        self.normal, self.resnet = normal, resnet18()
        del self.resnet.fc, self.resnet.avgpool

    def forward(self, clips: Tensor) -> Tensor:
        """NTHW3 => the last feature map of each frame."""
        mean, spread = 255 * torch.tensor(self.normal, device=clips.device)
        x = ((clips.flatten(0, 1) - mean) / spread).permute(0, 3, 1, 2)
        for layer in self.resnet.children():
            x = layer(x)
        return x


class Aenet(nn.Module):
    def __init__(self, heads: Mapping[str, int]) -> None:
        """`heads` has the number of outputs of each head that is on. Of classes, the first is live."""
        super().__init__()
        self.backbone, self.judge = Backbone(_IMAGENET), next(h for h in ("live", "type", "illumination") if h in heads)
        self.heads = nn.ModuleDict(
            {
                f"{h}_head": nn.Conv2d(WIDTH, 1, 3, padding=1) if h in GEOMETRIC else nn.Linear(WIDTH, n)
                for h, n in heads.items()
            }
        )

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        """For each frame."""
        features, outputs = self.backbone(clips), {}
        for key, head in self.heads.items():
            if (name := key.removesuffix("_head")) in GEOMETRIC:
                outputs[name] = functional.interpolate(head(features).float(), MAP, mode="bilinear")[:, 0].sigmoid()
            else:
                outputs[name] = head(features.mean((2, 3))).float()
        return outputs


class ResnetLstm(nn.Module):
    judge = "live"

    def __init__(self, *, recurrent: bool) -> None:
        """Without its LSTM it is the single-frame baseline."""
        super().__init__()
        self.backbone = Backbone(_FACES).requires_grad_(False)
        self.backbone.resnet.layer4.requires_grad_(True)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True) if recurrent else None
        self.classifier = nn.Sequential(nn.Dropout(), nn.Linear(WIDTH, 128), nn.ReLU(), nn.Dropout(), nn.Linear(128, 2))
        if self.lstm:
            weights = dict(self.lstm.named_parameters())
            nn.init.xavier_uniform_(weights["weight_ih_l0"])
            nn.init.orthogonal_(weights["weight_hh_l0"])
            nn.init.zeros_(weights["bias_hh_l0"])  # torch adds its two biases, and the forget gate's must come to 1.
            nn.init.ones_(nn.init.zeros_(weights["bias_ih_l0"])[WIDTH : 2 * WIDTH])

    def forward(self, clips: Tensor) -> dict[str, Tensor]:
        """For each clip, or without the LSTM for each frame."""
        features = self.backbone(clips).mean((2, 3)).float()
        if self.lstm:
            with torch.autocast(clips.device.type, enabled=False):
                features = self.lstm(features.unflatten(0, clips.shape[:2]))[0][:, -1]
        return {"live": self.classifier(features).float(), "features": features}


type Network = Aenet | ResnetLstm
