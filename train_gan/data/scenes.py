"""Read WIDER FACE's training photos, and add five landmarks to their boxes with MTCNN's last network."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from scipy.io import loadmat
from tqdm import tqdm

from anonymize.arrays import Array
from anonymize.errors import SetupError
from anonymize.nets.mtcnn import load_mtcnn
from train_gan.data.pack import Record


def wider_scenes(root: Path, seconds: float) -> Iterator[Record]:
    """Each row of marks: left, top, right, bottom, whether the face is valid, and five points or NaN."""
    if (path := next(root.rglob("wider_face_train.mat"), None)) is None:
        raise SetupError(f"{root} has no wider_face_train.mat. It is in WIDER FACE's wider_face_split.zip.")
    labels = loadmat(path)
    photos = {photo.stem: photo for photo in sorted(root.rglob("*.jpg"))}
    columns = (
        np.concatenate(labels[name][:, 0])[:, 0] for name in ("file_list", "face_bbx_list", "invalid_label_list")
    )
    present = [(photos[name[0]], boxes, bad) for name, boxes, bad in zip(*columns, strict=True) if name[0] in photos]
    deadline = time.monotonic() + seconds
    for number, (photo, sized, invalid) in enumerate(tqdm(present, "Scenes", disable=None)):
        if number >= 20 and time.monotonic() > deadline:
            tqdm.write(f"--minutes leaves time to prepare {number:,} of {len(present):,} scenes.")
            return
        boxes = np.hstack([sized[:, :2], sized[:, :2].astype(float) + sized[:, 2:]])
        marks = np.column_stack([boxes - 0.5, invalid == 0, _five_points(Image.open(photo).convert("RGB"), boxes)])
        yield Record(photo.read_bytes(), marks.astype(np.float32), number)


@torch.inference_mode()
def _five_points(photo: Image.Image, boxes: Array) -> Array:
    points = np.full((len(boxes), 5, 2), np.nan)
    sizes = boxes[:, 2:] - boxes[:, :2]
    if len(large := np.flatnonzero(sizes.min(1) >= 24)):
        sides = sizes[large].max(1, keepdims=True)
        corners = (boxes[large, :2] + (sizes[large] - sides) / 2).round()
        crops = np.stack(
            [np.asarray(photo.crop((*c, *(c + s))).resize((48, 48))) for c, s in zip(corners, sides, strict=True)]
        )
        _, found, scores = load_mtcnn().onet((torch.from_numpy(crops).permute(0, 3, 1, 2) - 127.5) / 128)
        sure = scores[:, 1].numpy() > 0.9
        points[large[sure]] = (corners[:, None] + found.numpy().reshape(-1, 2, 5).mT * sides[:, None] - 0.5)[sure]
    return points.reshape(-1, 10)
