"""The kinds of trouble that the user is told about."""


class SetupError(Exception):
    """The run cannot start. The message names the cause and the remedy."""


class FileError(Exception):
    """One file cannot be processed. The run goes on."""


class NoFaceError(FileError):
    """No face was found, so the photo is withheld: it may hold one that was missed."""


class NotMediaError(FileError):
    """The file is not a photo, or not a video, of a kind that can be read."""


def one_line(error: BaseException) -> str:
    """The cause, without the path that an OSError or one of FFmpeg's repeats."""
    return " ".join((getattr(error, "strerror", None) or str(error) or type(error).__name__).split())
