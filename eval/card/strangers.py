"""Whether pseudonyms differ from each other, and from the people whom the generator was trained on."""

from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path

import numpy as np

from anonymize.arrays import Array, Pixels
from anonymize.faces.align import CHIP_IN_PORTRAIT, transform
from anonymize.media.photos import read_photo
from eval.card.portraits import anonymized
from eval.judges.finders import Face
from eval.judges.recognisers import FaceNet
from train_gan.data.augment import held_out

_FACE = Face(transform(CHIP_IN_PORTRAIT, np.array([(22, 34), (106, 118)])).ravel(), True, False)


def strangers(photos: dict[Path, int], facenet: FaceNet, weights: Path | None, count: int) -> Iterator[str]:
    """The lines of a table. Real people who were held out show how alike strangers are by chance."""

    def embed(portraits: Iterable[Pixels]) -> Array:
        return np.concatenate(
            [facenet.embed([(p, _FACE) for p in part]) for part in batched(portraits, 32, strict=False)]
        )

    one_each = {person: path for path, person in photos.items()}
    trained = embed(read_photo(path).pictures[0].pixels for person, path in one_each.items() if not held_out(person))
    results = list(anonymized([path for person, path in one_each.items() if held_out(person)][:count], weights))
    yield f"| Cosine, of {len(results)} | To the nearest of {len(trained):,}: median | Highest | To each other: mean |"
    yield "|---|---|---|---|"
    for name, rows in (
        ("Real strangers", embed(r.before for r in results)),
        ("Pseudonyms", embed(r.after for r in results)),
    ):
        nearest, among = (rows @ trained.T).max(1), (rows @ rows.T)[np.triu_indices(len(rows), 1)]
        yield f"| {name} | {np.median(nearest):.2f} | {nearest.max():.2f} | {among.mean():.2f} |"
