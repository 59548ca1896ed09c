"""What a data set's labels say of one photo or clip."""

from collections.abc import Callable
from dataclasses import dataclass

from anonymize.faces.hints import Hint

LIVE = "live"

type Disguise = Callable[[str], str]  # a name => the keyed one that takes its place
type Delivered = Callable[[str], str | None]  # a path in RAW => its path in OUT, if it is there


@dataclass(frozen=True, slots=True)
class Facts:
    """An empty string means that the labels do not say."""

    subject: str = ""
    label: str = ""  # "live", or a kind of attack
    split: str = ""  # "train", "dev" or "test"
    hints: tuple[Hint, ...] = ()
    sidecar: str = ""  # the path of a file with more hints


@dataclass(frozen=True)
class Carried:
    """A label file as it goes to OUT."""

    data: bytes
    removed: int  # entries, for files that are not in OUT
