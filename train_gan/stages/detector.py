"""Train the one-stage detector on WIDER FACE's training photos and on mosaics of portraits."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from anonymize.arrays import Array
from anonymize.nets.detector import Detector
from anonymize.nets.modules import State
from train_gan.data.augment import held_out
from train_gan.data.mistakes import Mistake, Mistakes
from train_gan.data.mosaic import GIANT, VIEW, mosaic
from train_gan.data.pack import Record
from train_gan.lesson import Figures, Lesson
from train_gan.optimiser import Optimiser

BATCH, AGAIN = 24, 6  # The last views of a batch show earlier mistakes.
FALSE_FINDS, MISSES = 5, 1  # noted from each batch
HOPELESS = 2.3  # A face with more entropy than this is seldom one that anybody could see.
FRESH_SCENES = 4  # Decoding a scene costs as much as learning from a view of it, so each is used several times.
SHEETS = ((1, 1), (2, 2), (3, 4))  # rows and columns of views
STRIDE = 8
_ALONG = np.arange(VIEW // STRIDE) * STRIDE
CELLS = np.stack(np.meshgrid(_ALONG, _ALONG), 2).reshape(-1, 2)


def targets(marks: Array) -> tuple[Array, Array, Array, Array]:
    """For each cell: whether it is a face, the weight of that answer, the 14 geometry values, and their weights."""
    is_face, weight = np.zeros(len(CELLS), np.float32), np.ones(len(CELLS), np.float32)
    geometry, geometry_weight = np.zeros((2, len(CELLS), 14), np.float32)
    seen = marks[:, :4].clip(0, VIEW - STRIDE)
    sizes, seen_sizes = marks[:, 2:4] - marks[:, :2], seen[:, 2:] - seen[:, :2]
    units = np.sqrt(sizes.prod(1).clip(1))
    wanted = (marks[:, 4] > 0) & (units >= 9) & (seen_sizes.prod(1) >= 0.35 * units**2)
    # Ignored faces first, then the large before the small, so that no face loses its cells.
    for face in (f for f in np.lexsort((-units, wanted)) if seen_sizes[f].min() > 0 and units[f] < GIANT):
        reach = np.hypot(*((CELLS - (seen[face, :2] + seen[face, 2:]) / 2) / seen_sizes[face].clip(18)).T)
        near = reach < (0.36 if wanted[face] else 0.5)
        weight[near & (is_face == 0)] = 0
        if not wanted[face]:
            continue
        core = reach <= max(0.2, reach.min())
        is_face[core], weight[core] = 1, (0.5 if units[face] < 16 else 1.5) / np.sqrt(core.sum())
        near |= core
        points = np.r_[(marks[face, :2] + marks[face, 2:4]) / 2, marks[face, 5:]].reshape(6, 2)
        offsets = ((points - CELLS[near, None]) / units[face]).reshape(-1, 12)
        values = np.hstack([np.tile(np.log(sizes[face].clip(1) / 32), (near.sum(), 1)), offsets])
        share = np.where(core[near], 1, 0.4)
        geometry[near] = np.nan_to_num(values)
        geometry_weight[near] = np.isfinite(values) * (share / share.sum())[:, None] * np.r_[1, 1, 2, 2, [0.7] * 10]
    return is_face, weight, geometry, geometry_weight


def new_detector(weights: State) -> Detector:
    """From MobileNetV4's ImageNet weights."""
    net = Detector()
    parts = ("dw_start", "pw_exp", "dw_mid", "pw_proj")
    blocks = [f"blocks.{s}.{b}" for s in (0, 1) for b in (0, 1)] + [
        f"blocks.2.{b}.{p}" for b in range(6) for p in parts
    ]
    names = ["conv_stem", "bn1", *(f"{block}.{layer}" for block in blocks for layer in ("conv", "bn", "bn1"))]
    trunk = nn.Sequential(net.stride4, net.stride8, net.stride16)
    layers = [layer for layer in trunk.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d)]
    for layer, name in zip(layers, [name for name in names if f"{name}.weight" in weights], strict=True):
        layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})
    nn.init.constant_(net.get_parameter("head.1.bias")[:1], -4.5)
    return net


class DetectorLesson(Lesson):
    def __init__(
        self,
        net: Detector,
        scenes: Sequence[Record],
        celeba: Sequence[Record],
        utkface: Sequence[Record],
        device: torch.device,
    ) -> None:
        super().__init__()
        self.scenes = [record for record in scenes if not held_out(record.label)]
        self.unseen = [record for record in scenes if held_out(record.label)]
        self.portraits = [r for r in celeba if not held_out(r.label)] + [r for n, r in enumerate(utkface) if n % 5]
        self.decoded: deque[tuple[Image.Image, Array]] = deque(maxlen=160)
        self.mistakes = Mistakes(maxlen=2000)
        self.net = net
        net.stride4.requires_grad_(False)
        for layer in net.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)  # On a CPU these few weights' gradients cost more than all the others.
        self.place(device)
        self.optimisers = [Optimiser(self.net.parameters(), 5e-3, decay=0.03)]

    def note_mistakes(
        self, views: Sequence[tuple[Array, Array]], errors: Tensor, log_sides: Tensor, count: int
    ) -> None:
        """Keeps the worst cell of the `count` worst views. Below 14 px a face is a guess, and is not dwelt on."""
        sizes = 32 * log_sides.mean(2).clamp(max=1.7).exp()
        worst, cells = (errors * (sizes >= 14))[: BATCH - AGAIN].max(1)
        for view in worst.topk(count).indices.tolist():
            pixels, marks = views[view]
            self.mistakes.append(Mistake(pixels, marks, CELLS[int(cells[view])], sizes[view, cells[view]].item()))

    def look(self, views: Tensor, rows: int, columns: int) -> Tensor:
        """NHW3 => (N, cells, 15). The views are joined into sheets: the network sees further than one view, and must
        not come to rely on an edge being near.
        """
        sheets = views.unflatten(0, (-1, rows, columns)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
        with self.mixed_precision():
            (cells,) = self.net(sheets)
        cells = cells.unflatten(3, (columns, -1)).unflatten(2, (rows, -1))
        return cells.permute(0, 2, 4, 3, 5, 1).reshape(len(views), len(CELLS), -1)

    def losses(self, views: Sequence[tuple[Array, Array]], sheet: tuple[int, int] = (1, 1)) -> dict[str, Tensor]:
        is_face, weight, geometry, geometry_weight = map(self.tensor, zip(*(targets(m) for _, m in views), strict=True))
        cells = self.look(self.tensor([pixels for pixels, _ in views]), *sheet)
        logits, faces = cells[..., 0], 3 * len(views)
        focal = (logits.sigmoid() - is_face).abs() ** (2 - is_face)
        entropy = functional.binary_cross_entropy_with_logits(logits, is_face, reduction="none")
        if self.training:
            errors, on_face = entropy.detach(), ((weight == 0) + is_face).unflatten(1, (-1, VIEW // STRIDE))
            near_face = functional.max_pool2d(on_face, 3, 1, 1).flatten(1)
            self.note_mistakes(views, errors * (near_face == 0), cells[..., 1:3].detach(), FALSE_FINDS)
            self.note_mistakes(views, errors * is_face * (errors < HOPELESS), geometry[..., :2], MISSES)
        return {
            "score": (weight * focal * entropy).sum() / faces,
            "geometry": 0.5 * (geometry_weight * (cells[..., 1:] - geometry).abs()).sum() / faces,
        }

    def step(self, rng: np.random.Generator, number: int, progress: float) -> dict[str, Tensor]:
        fresh = (self.scenes[i] for i in rng.integers(len(self.scenes), size=FRESH_SCENES))
        self.decoded.extend((record.photo(), record.marks) for record in fresh)
        self.net.stride4.eval()
        again = [self.mistakes.view(rng) for _ in range(AGAIN if len(self.mistakes) > 200 else 0)]
        picks = rng.integers(len(self.decoded), size=BATCH - len(again))
        losses = self.losses(
            [mosaic(*self.decoded[i], self.portraits, rng) for i in picks] + again, SHEETS[number % len(SHEETS)]
        )
        self.optimisers[0].descend(losses["score"] + losses["geometry"])
        return losses

    def examples(self, rng: np.random.Generator) -> list[Tensor]:
        scenes = (self.scenes[i] for i in rng.integers(len(self.scenes), size=96))
        return [self.tensor([mosaic(record.photo(), record.marks, self.portraits, rng)[0] for record in scenes])]

    def validate(self) -> Figures:
        rng = np.random.default_rng(0)
        views = [mosaic(record.photo(), record.marks, self.portraits, rng) for record in self.unseen[:200]]
        return {f"{name}_loss": loss.item() for name, loss in self.losses(views).items()} if views else {}
