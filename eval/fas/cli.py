"""The `fas-eval` command."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from anonymize.usage import CONTEXT, PATH, data_set_options, device_option, explained, version_option
from eval.fas.options import VARIANTS, FasOptions, Model, View
lazy from anonymize.layouts.spreadsheet import sheet_bytes
lazy from eval.fas.api import score, train
lazy from eval.fas.comparison import compare
lazy from eval.fas.errors import error_rates, read_scores

type _Command = Callable[..., Any]

_MINUTES = click.FloatRange(0, 1e7, min_open=True)


def _data_options(command: _Command) -> _Command:
    protocol = click.option("--protocol", metavar="N[.FOLD]", help="OULU-NPU's protocol: 1, 2, or a fold such as 3.1.")
    sample = click.option("--sample", type=click.IntRange(1), help="Use at most so many photos or clips.")
    return data_set_options(protocol(sample(device_option(command))))


def _model_options(command: _Command) -> _Command:
    for option in (
        click.option(
            "--seed", type=click.IntRange(0), default=0, help="For the division by subject, and for training."
        ),
        click.option("--size", type=click.IntRange(32, 1024), help="Of a crop.  [default: 224 on CUDA, 112 on a CPU]"),
        click.option(
            "--targets", type=PATH, metavar="DIR", help="AENet's maps, as depth/PATH.png and reflection/PATH.png."
        ),
        click.option(
            "--without", type=click.Choice(VARIANTS["C+S+G"]), multiple=True, help="A head of AENet to turn off."
        ),
        click.option(
            "--variant", type=click.Choice([*VARIANTS], case_sensitive=False), default="C+S+G", help="Of AENet."
        ),
        click.option(
            "--model",
            type=click.Choice(Model, case_sensitive=False),
            default="aenet",
            help="frame is the LSTM's baseline.",
        ),
    ):
        command = option(command)
    return _data_options(command)


@click.group(context_settings=CONTEXT)
@version_option
def main() -> None:
    """Train and test anti-spoofing models, to learn what is lost by training on anonymized faces."""


@main.command("train")
@click.argument("data", type=PATH)
@click.option(
    "--out", type=PATH, required=True, metavar="RUN", help="The run's folder. It will hold crops of DATA's faces."
)
@click.option("--minutes", type=_MINUTES, default=FasOptions.minutes, help="Of training.")
@click.option(
    "--view", type=click.Choice(View, case_sensitive=False), default="face", help="wide adds its surroundings."
)
@_model_options
def _train(data: Path, out: Path, **options: Any) -> None:
    """Train a model, and print its error rates on the test split. The same command resumes a run that was stopped."""
    with explained(FloatingPointError):
        click.echo(json.dumps(train(data, out, FasOptions(**options), progress=True), indent=1))


@main.command("score")
@click.argument("run", type=PATH)
@click.argument("data", type=PATH)
@click.option("--scores", "sheet", type=PATH, metavar="FILE.csv", help="Save each file's score.")
@_data_options
def _score(run: Path, data: Path, sheet: Path | None, **options: Any) -> None:
    """Print a model's error rates on a data set, or its scores for a photo, a clip or files with no labels."""
    with explained():
        result = score(run, data, FasOptions(**options), progress=True)
        if sheet:
            rows = ([row["path"], row["label"], f"{row['score']:.17f}"] for row in result["scores"])
            sheet.write_bytes(sheet_bytes([["path", "label", "score"], *rows]))
    click.echo(json.dumps({k: v for k, v in result.items() if k != "scores" or "acer" not in result}, indent=1))


@main.command("metrics")
@click.argument("file", type=PATH)
@click.option("--threshold", type=float, required=True, help="From this score a face is taken for live.")
@click.option("--recall", type=click.FloatRange(0, 100), default=99.0, help="The percent of attacks for fpr_at_recall.")
def _metrics(file: Path, threshold: float, recall: float) -> None:
    """Print error rates in percent, from the columns label (live, or an attack) and score (higher is more live)."""
    with explained():
        click.echo(json.dumps(error_rates(*read_scores(file), threshold, recall), indent=1))


@main.command("compare")
@click.argument("raw", type=PATH)
@click.argument("out", type=PATH)
@click.option("--report", type=PATH, required=True, metavar="DIR", help="Where report.html and report.json go.")
@click.option("--minutes", type=_MINUTES, default=FasOptions.minutes, help="For the whole command.")
@click.option("--seeds", type=click.IntRange(1), default=FasOptions.seeds, help="Train each model so many times.")
@click.option("--mapping", type=PATH, metavar="FILE", help="What anonymize --rename wrote for OUT.")
@_model_options
def _compare(raw: Path, out: Path, report: Path, **options: Any) -> None:
    """Train on RAW, on OUT and on blurred and blanked faces, and test each model on RAW's test subjects."""
    with explained(FloatingPointError):
        result = compare(raw, out, report, FasOptions(**options), progress=True)
    for name, acer in result["acer"].items():
        click.echo(f"{name}: ACER {acer:.1f}%, and {result['acer_on_faces_alone'][name]:.1f}% on faces alone")
    click.echo(f"See {report / 'report.html'}")
