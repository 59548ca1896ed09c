"""The first look: the one-stage detector over a pyramid of each photo, then a closer look at what it doubts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice

import cv2
import numpy as np

from anonymize.arrays import Array, Matrix, Pixels
from anonymize.devices.base import Network
from anonymize.errors import FileError
from anonymize.faces.align import compose, invert, resizing
from anonymize.faces.finds import SURE, WEAK, Find, merged, overlaps
from anonymize.faces.warp import shrink, warp

STRIDE = 8
FAINT = 0.22  # From this score a place gets a closer look,
CERTAIN = 0.9  # and from this one it needs none.
SPECK = 16  # Nor does a weak find smaller than this: covering it costs next to nothing.

FULL_SIZE_PIXELS = 4_000_000  # A larger photo is searched at half size. The closer look is always at full size.
QUICK_PIXELS = 400_000  # The same, for a quick look.
TILE, OVERLAP = 1280, 128  # A face too large for the overlap is whole on the next level, which is a quarter the size.
SMALLEST_ON_COARSE_LEVEL = 20
LARGEST = 150  # The pyramid ends when a face that fills the frame has shrunk to this.
CLOSE_VIEW = 96
CLOSE_LOOKS = ((42, -1), (58, 1))  # The size of the face in each closer look, and -1 for a mirrored one.
PIXELS_PER_CALL = 4_000_000


@dataclass(frozen=True)
class _View:
    photo: int
    pixels: Pixels
    to_photo: Matrix
    smallest: float = 0
    largest: float = np.inf  # A larger find is a guess from part of a face. The next level sees it whole.

    def placed(self, finds: Iterable[Find]) -> Iterator[Find]:
        for find in finds:
            if find.size >= self.smallest:
                score = min(find.score, SURE) if find.size > self.largest else find.score
                yield replace(find, score=score).moved(self.to_photo)


def _pyramid(number: int, photo: Pixels, full_size: int) -> Iterator[_View]:
    height, width = photo.shape[:2]
    if max(height, width) < 128:
        level, matrix = cv2.resize(photo, None, fx=2, fy=2), resizing(2, 2)
    else:
        level, matrix = shrink(photo, 0.5 if height * width > full_size else 1)
    smallest = 0
    while True:
        last = min(level.shape[:2]) <= LARGEST
        for top, bottom in _tiles(level.shape[0]):
            for left, right in _tiles(level.shape[1]):
                to_photo = compose(invert(matrix), np.array([(1, 0, left), (0, 1, top)]))
                yield _View(number, level[top:bottom, left:right], to_photo, smallest, np.inf if last else LARGEST)
        if last:
            return
        level, smaller = shrink(level, 0.25)
        matrix, smallest = compose(smaller, matrix), SMALLEST_ON_COARSE_LEVEL


def _tiles(length: int) -> list[tuple[int, int]]:
    """Overlapping spans of one size, so that they batch."""
    count = max(-((OVERLAP - length) // (TILE - OVERLAP)), 1)
    size = -(-(length + (count - 1) * OVERLAP) // count)
    return [(start, start + size) for start in np.linspace(0, length - size, count).astype(int).tolist()]


def _decode(cells: Array, floor: float) -> Iterator[Find]:
    """(15, rows, columns) from the network => finds, strongest first. Cells that agree on a box are averaged."""
    if np.isnan(cells[0]).any():
        raise FileError("the detector overflowed, so a face may have been missed: try --device cpu")
    rows, columns = np.nonzero(cells[0] > np.log(floor / (1 - floor)))
    if not len(rows):
        return
    values = cells[:, rows, columns].T.astype(float)
    scores, sides = 1 / (1 + np.exp(-values[:, 0])), 32 * np.exp(values[:, 1:3].clip(-3, 3))
    origins = STRIDE * np.column_stack([columns, rows])
    points = origins[:, None] + values[:, 3:].reshape(-1, 6, 2) * np.sqrt(sides.prod(1))[:, None, None]
    boxes = np.hstack([points[:, 0] - sides / 2, points[:, 0] + sides / 2])
    waiting = np.argsort(-scores)
    while len(waiting):
        overlap = overlaps(boxes[waiting[0]], boxes[waiting])
        votes = scores[voters := waiting[overlap > 0.55]] ** 2
        votes /= votes.sum()
        five = (votes @ points[voters, 1:].reshape(-1, 10)).reshape(5, 2)
        yield Find(votes @ boxes[voters], five, float(scores[waiting[0]]))
        waiting = waiting[overlap <= 0.35]


def _search(network: Network, views: Sequence[_View], floor: float) -> Iterator[tuple[int, Iterator[Find]]]:
    """The number of each view, with its finds in the photo's coordinates. Views of one padded size share a batch."""
    groups = defaultdict(list)
    for number, view in enumerate(views):
        groups[tuple(max(-(-side // 32) * 32, 64) for side in view.pixels.shape[:2])].append(number)
    for (height, width), numbers in groups.items():
        for part in batched(numbers, max(PIXELS_PER_CALL // (height * width), 1), strict=False):
            batch = np.zeros((len(part), height, width, 3), np.uint8)
            for padded, pixels in zip(batch, (views[number].pixels for number in part), strict=True):
                padded[: pixels.shape[0], : pixels.shape[1]] = pixels
            for number, cells in zip(part, network(batch)[0], strict=True):
                yield number, views[number].placed(_decode(cells, floor))


def _close_view(number: int, photo: Pixels, find: Find, face: int, mirror: int) -> _View:
    zoom = np.array([mirror, 1]) * min(face / find.size, 2.5)
    matrix = np.column_stack([np.diag(zoom), (CLOSE_VIEW - STRIDE) / 2 - zoom * find.centre])
    return _View(number, warp(photo, matrix, (CLOSE_VIEW, CLOSE_VIEW)), invert(matrix))


def _reconsidered(find: Find, looks: Sequence[Iterator[Find]]) -> Find:
    """The mean score of all looks, with the box of the one that is surest."""
    opinions = [find]
    for seen in looks:  # Each is strongest first.
        opinions += islice((other for other in seen if overlaps(find.box, other.box[None])[0] > 0.3), 1)
    surest = max(opinions, key=lambda opinion: opinion.score)
    return replace(surest, score=sum(opinion.score for opinion in opinions) / (1 + len(looks)))


def detect(network: Network, photos: Sequence[Pixels], *, quick: bool = False) -> list[list[Find]]:
    """The finds in each photo, strongest first."""
    full_size = QUICK_PIXELS if quick else FULL_SIZE_PIXELS
    views = [view for number, photo in enumerate(photos) for view in _pyramid(number, photo, full_size)]
    by_view = dict(_search(network, views, FAINT))
    found: list[list[Find]] = [[] for _ in photos]
    for number, view in enumerate(views):
        found[view.photo] += by_view[number]
    found = [merged(finds) for finds in found]

    doubted = [
        (number, place)
        for number, finds in enumerate(found)
        for place, find in enumerate(finds)
        if find.score < CERTAIN and (find.size >= SPECK or find.score >= SURE)
    ]
    close = [_close_view(n, photos[n], found[n][place], *look) for n, place in doubted for look in CLOSE_LOOKS]
    seen = dict(_search(network, close, 0.05))
    for (number, place), looks in zip(doubted, batched(range(len(close)), len(CLOSE_LOOKS), strict=True), strict=True):
        found[number][place] = _reconsidered(found[number][place], [seen[look] for look in looks])
    return [merged(find for find in finds if find.score >= WEAK) for finds in found]
