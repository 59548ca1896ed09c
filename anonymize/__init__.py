"""Replace every face in photos and videos with a person who does not exist."""

from importlib import import_module
from typing import TYPE_CHECKING

from anonymize.errors import FileError, NoFaceError, SetupError
from anonymize.options import LayoutName, Method, NoFace, Options
from anonymize.outcomes import FaceResult, Outcome, Status, Summary

if TYPE_CHECKING:
    from anonymize.api import ImageResult, anonymize_folder, anonymize_image

__all__ = [
    "FaceResult",
    "FileError",
    "ImageResult",
    "LayoutName",
    "Method",
    "NoFace",
    "NoFaceError",
    "Options",
    "Outcome",
    "SetupError",
    "Status",
    "Summary",
    "anonymize_folder",
    "anonymize_image",
]


def __getattr__(name: str) -> object:
    """The API loads on first use: training imports this package on Python 3.12, without OpenCV or OpenVINO."""
    if name in __all__:
        return getattr(import_module("anonymize.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
