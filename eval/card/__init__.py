"""The measurements behind the model card: `python -m eval.card --help`."""
