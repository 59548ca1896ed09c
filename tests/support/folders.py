"""Make and look at small folders."""

from portraits import portrait


def files_in(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if path.parts[0] != ".anonymize"}


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def fill(folder, files):
    """Each value is text, bytes or an image."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            content.save(path, quality=95)
    return folder


def many(folder, count):
    return fill(folder, {f"{n % 5}/{n}.jpg": portrait(("astronaut", "hopper")[n % 2]) for n in range(count)})
