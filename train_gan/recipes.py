"""The ways to train a generator. docs/training.md says how the weights of the losses were chosen."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    name: str
    batch: int  # over all processes
    generator_rate: float
    discriminator_rate: float
    sphereface_rate: float
    reconstruction: float  # the paper's λR
    identity: float  # the paper's λF


DEFAULT = Recipe("default", 64, 1e-3, 3e-4, 2e-6, reconstruction=3, identity=0.5)
PAPER = Recipe("paper", 48, 1e-4, 1e-4, 1e-5, reconstruction=100, identity=1)
POLISH = Recipe("polish", 64, 5e-4, 0, 0, reconstruction=8, identity=0.8)
BATCH_ON_CPU = 8  # but for the paper's recipe: there, more steps are worth more than larger ones
RECIPES = {recipe.name: recipe for recipe in (DEFAULT, PAPER, POLISH)}
