"""Keep what is secret out of OUT, and whatever is written out of RAW."""

import os
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.options import Options


def inside(path: Path, folder: Path) -> bool:
    """Also where the two are spelled differently, as on a disk that ignores letter case, or through a bind mount."""
    if not folder.exists():
        return path.is_relative_to(folder)
    return any(place.exists() and place.samefile(folder) for place in (path, *path.parents))


def check_places(raw: Path, out: Path, report: Path | None, options: Options) -> None:
    key, mapping, labels = options.key, options.mapping, options.labels and options.labels.resolve()
    assert key
    if not raw.exists():
        raise SetupError(f"{raw} does not exist.")
    if inside(out, raw) or inside(raw.resolve(), out):
        raise SetupError(f"OUT ({out}) overlaps RAW ({raw}). Choose a folder beside RAW.")
    for title, path in (("key", key), ("mapping", mapping), ("labels", labels), ("keep", options.keep)):
        if path and inside(path.resolve(), out):
            raise SetupError(f"{path} must not travel with the output. Keep it outside OUT, with --{title}.")
    if inside(key, raw) and (options.copy or not key.exists()):
        raise SetupError(f"The key ({key}) cannot be made inside RAW, or be there for --copy to find. Use --key FILE.")
    if mapping and not options.rename:
        raise SetupError("--mapping names the file that --rename writes. Add --rename.")
    for title, path, other in (("summary", report, mapping), ("mapping", mapping, None)):
        if path and (inside(path, raw) or path in (key, labels, other)):
            raise SetupError(f"The {title} ({path}) must not be written inside RAW or over another file of this run.")
    if report and inside(report, out) and (options.rename or labels):
        raise SetupError(f"The summary ({report}) names files and subjects as RAW does. Keep it outside OUT.")
    if report and (report.is_dir() or not (report.parent == out or os.access(report.parent, os.W_OK))):
        raise SetupError(f"The summary ({report}) cannot be written. Name a file in a folder that exists.")
