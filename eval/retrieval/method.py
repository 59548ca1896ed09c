"""The choices of `face-search`. Those of `Method` are what its source varies, and default to the best there."""

from dataclasses import dataclass
from enum import StrEnum


class Loss(StrEnum):
    TRIPLET = "triplet"
    TRIHARD = "trihard"
    MSML = "msml"
    DOUBLE = "double"


class Head(StrEnum):
    FOCAL = "focal"
    SOFTMAX = "softmax"
    NONE = "none"


class Backbone(StrEnum):
    RESNET = "resnet"
    VGG16 = "vgg16"


@dataclass(frozen=True)
class Method:
    loss: Loss = Loss.DOUBLE
    mining: bool = True  # batch OHNM
    subspaces: int = 10
    head: Head = Head.FOCAL
    backbone: Backbone = Backbone.RESNET


class Searcher(StrEnum):
    """Whose model an index is made with."""

    OURS = "ours"
    FACENET = "facenet"
