"""Fill a template. Every value is escaped, so a file's name stays text."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from anonymize.arrays import Pixels
from eval.reports import charts

_TEMPLATES = Environment(
    loader=PackageLoader("eval.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["charts"] = charts


def embedded(pixels: Pixels) -> str:
    """A picture as the `src` of an image."""
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def render(template: str, path: Path, values: Mapping[str, Any], *, private: bool = False) -> None:
    """A `private` page is readable by its owner alone."""
    page = _TEMPLATES.get_template(template).render(values)
    path.unlink(missing_ok=True)
    path.touch(0o600 if private else 0o666)
    path.write_text(page, "utf-8", "backslashreplace")
