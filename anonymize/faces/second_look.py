"""A harder look at a photo with no sure face: evened out, turned, stretched, and then by MTCNN."""

from collections.abc import Iterator

import cv2
import numpy as np

from anonymize.arrays import Matrix, Pixels
from anonymize.devices.base import Network
from anonymize.faces.align import compose, invert, resizing
from anonymize.faces.detect import detect
from anonymize.faces.finds import SURE, Find, any_sure, merged
from anonymize.faces.warp import shrink
lazy from anonymize.nets.mtcnn import load_mtcnn

# A print or screen held askew is stretched back, on copies of at most these sizes. The margin is for a face that
# overflows the frame.
STRETCHES = ((1, 1), (2, 1), (3, 1), (1, 1.5), (1, 2.5))
ASKEW_SIDES, MARGIN = (150, 500), 32

SURE_IN_VARIANT = 0.7  # Above SURE: so many variants give a false find many chances to release a photo.

MTCNN_SIDE = 1000
MTCNN_SURE = 0.97


def _evened(photo: Pixels) -> Pixels:
    colours = cv2.cvtColor(photo, cv2.COLOR_RGB2YCrCb)
    colours[..., 0] = cv2.createCLAHE(3, (3, 3)).apply(cv2.equalizeHist(colours[..., 0]))
    return cv2.cvtColor(colours, cv2.COLOR_YCrCb2RGB)


def _variants(photo: Pixels) -> Iterator[tuple[Pixels, Matrix]]:
    """Other ways to see the photo, each with the matrix that takes its points back."""
    bottom, right = photo.shape[0] - 1, photo.shape[1] - 1
    yield _evened(photo), np.eye(2, 3)
    yield cv2.rotate(photo, cv2.ROTATE_90_CLOCKWISE), np.array([(0, 1, 0), (-1, 0, bottom)])
    yield cv2.rotate(photo, cv2.ROTATE_90_COUNTERCLOCKWISE), np.array([(0, -1, right), (1, 0, 0)])
    yield cv2.rotate(photo, cv2.ROTATE_180), np.array([(-1, 0, right), (0, -1, bottom)])
    copies = (shrink(photo, side / 2 / np.sqrt(photo[..., 0].size)) for side in ASKEW_SIDES)
    for small, matrix in {copy[0].shape: copy for copy in copies}.values():
        for across, down in STRETCHES:
            stretch = compose(resizing(across, down), matrix)
            stretch[:, 2] += MARGIN
            width, height = round(small.shape[1] * across), round(small.shape[0] * down)
            stretched = cv2.resize(small, (width, height))
            yield cv2.copyMakeBorder(stretched, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_CONSTANT), invert(stretch)


def _by_mtcnn(photo: Pixels) -> list[Find]:
    small, matrix = shrink(photo, 0.7 * MTCNN_SIDE / max(photo.shape[:2]))
    if min(small.shape[:2]) < 32:  # It crashes on less than its smallest face.
        return []
    boxes, scores, points = load_mtcnn().detect(small, landmarks=True)
    if boxes is None:
        return []
    found = zip(boxes.astype(float), points.astype(float), scores, strict=True)
    return [Find(box, five, SURE).moved(invert(matrix)) for box, five, score in found if score >= MTCNN_SURE]


def look_harder(network: Network, photo: Pixels, first: list[Find]) -> list[Find]:
    """The first look's finds, and all that are found in each variant that shows a sure face."""
    finds = list(first)
    for variant, back in _variants(photo):
        seen = detect(network, [variant])[0]
        if any(find.score >= SURE_IN_VARIANT for find in seen):
            finds += [find.moved(back) for find in seen]
    return merged(finds if any_sure(finds) else finds + _by_mtcnn(photo))
