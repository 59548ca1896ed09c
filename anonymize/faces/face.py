"""One face on its way through the pipeline."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from anonymize.arrays import Array, Pixels, Points
from anonymize.faces.finds import Find

if TYPE_CHECKING:
    from anonymize.replace.blend import Patch
    from anonymize.replace.synthesise import Persona


@dataclass(eq=False)
class Face:
    photo: Pixels
    find: Find
    name: str = ""  # With the key, this picks its pseudonym,
    persona: Persona | None = None  # unless it has this.
    marked: bool = False  # by a supplied box
    points: Points | None = None  # its landmarks, if it can be replaced
    reason: str = ""  # why it cannot
    embedding: Array | None = None
    consent: float = -1  # how like it is to the nearest person who may be left alone
    kept: bool = False
    patch: Patch | None = None
