"""What all the commands share: options, and how errors and names reach the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from anonymize.errors import SetupError
from anonymize.options import LayoutName

PATH = click.Path(path_type=Path)
CONTEXT = {"help_option_names": ["-h", "--help"], "show_default": True}

device_option = click.option("--device", default="auto", help="cpu, cuda or cuda:N. auto takes CUDA when there is one.")
version_option = click.version_option(package_name="face-anonymizer")


def data_set_options[Command: Callable[..., Any]](command: Command) -> Command:
    layout = click.option(
        "--layout",
        type=click.Choice([name.value for name in LayoutName], case_sensitive=False),
        help="How the data set is laid out. people is a folder for each person.  [default: recognised, or plain]",
    )
    labels = click.option(
        "--labels", type=PATH, metavar="FILE.csv", help="Columns path, subject, label and split, and boxes if need be."
    )
    return layout(labels(command))


@contextmanager
def explained(*failures: type[Exception]) -> Iterator[None]:
    """A message in place of a traceback, for trouble that the user can mend."""
    stops: tuple[type[Exception], ...] = (OSError, *failures)
    try:
        yield
    except SetupError as error:
        raise click.UsageError(printable(str(error))) from error
    except BrokenPipeError:
        raise
    except stops as error:
        raise click.ClickException(printable(str(error))) from error


def printable(text: str) -> str:
    """A file's name must not break a line or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
