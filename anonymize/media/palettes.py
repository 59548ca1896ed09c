"""Photos with a palette. A new face takes the colours that its photo has, so that no other pixel needs to change."""

import numpy as np
from PIL import Image

from anonymize.arrays import Array


def repalettised(image: Image.Image, touched: Array) -> Image.Image:
    """An image that had 256 colours or fewer away from `touched` => the same in mode P. Any other stays as it is."""
    values, inside = np.array(image.convert("RGBA")), touched.astype(bool)
    packed = values.view(np.uint32)[..., 0]
    colours = np.unique(packed[~inside])
    if len(colours) > 256:
        return image
    if inside.any():
        face = Image.fromarray(values[inside][None, :, :3])
        if spare := 256 - len(colours):
            own = np.array(face.quantize(spare).convert("RGBA")).view(np.uint32)
            colours = np.union1d(colours, own)
        visible = (table := colours.view(np.uint8).reshape(-1, 4))[table[:, 3] > 0]
        palette = Image.new("P", (1, 1))
        palette.putpalette(visible[:, :3].tobytes())
        values[inside] = visible[np.asarray(face.quantize(palette=palette, dither=Image.Dither.NONE))[0]]
    result, table = (
        Image.fromarray(np.searchsorted(colours, packed).astype(np.uint8)),
        colours.view(np.uint8).reshape(-1, 4),
    )
    result.putpalette(table[:, :3].tobytes())
    if (clear := np.flatnonzero(table[:, 3] < 255)).size:
        result.info["transparency"] = int(clear[0]) if table[clear, 3].tolist() == [0] else table[:, 3].tobytes()
    return result
