"""Whether one path lies in another."""

from pathlib import Path


def inside(path: Path, folder: Path) -> bool:
    """Also where the two are spelled differently, as on a disk that ignores letter case, or through a bind mount."""
    if not folder.exists():
        return path.is_relative_to(folder)
    return any(place.exists() and place.samefile(folder) for place in (path, *path.parents))
