"""What one run trains, and the folder that holds it."""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from anonymize.errors import SetupError
from anonymize.nets.kinds import Kind
from train_gan.recipes import BATCH_ON_CPU, DEFAULT, Recipe

FORMAT = 2

# Without --minutes each network gets this many. With it, the time is shared out in these proportions.
MINUTES = {
    Kind.DETECTOR: 120,
    Kind.LANDMARKS: 20,
    Kind.SPHEREFACE: 15,
    Kind.CHECKER: 15,
    Kind.GENERATOR: 120,
    Kind.ENLARGER: 15,
}


@dataclass(frozen=True)
class Plan:
    minutes: dict[Kind, float]  # for each network that is trained
    seed: int
    recipe: Recipe = DEFAULT

    @staticmethod
    def share_out(retrain: Collection[Kind], minutes: float | None, seed: int, recipe: Recipe) -> "Plan":
        shares = {kind: share for kind, share in MINUTES.items() if kind in retrain or kind is Kind.GENERATOR}
        scale = 1 if minutes is None else minutes / sum(shares.values())
        return Plan({kind: share * scale for kind, share in shares.items()}, seed, recipe)


@dataclass(frozen=True)
class Run:
    folder: Path

    def pack(self, name: str) -> Path:
        return self.folder / "data" / name

    def start(self, name: str) -> Path:
        """Weights from which training starts, kept in the run so that it needs no network."""
        return self.folder / "data" / f"{name}.pt"

    def checkpoint(self, kind: Kind) -> Path:
        return self.folder / f"{kind}.ckpt"

    def sheet(self, kind: Kind) -> Path:
        return self.folder / ("samples.png" if kind is Kind.GENERATOR else f"samples-{kind}.png")

    def weights(self, kind: Kind) -> Path:
        return self.folder / f"{kind}.safetensors"

    def save(self, plan: Plan, options: dict[str, str] | None = None) -> None:
        """A rerun may change minutes, rates and loss weights. Anything else would not fit the checkpoints."""
        if any(self.folder.glob("*.ckpt")) and (self.folder / "plan.json").exists():
            before, now = ((p.seed, p.minutes.keys(), p.recipe.name) for p in (self.plan(), plan))
            if before != now:
                raise SetupError(
                    f"{self.folder} was started with another --seed, --recipe or --retrain. Use those, or a new --out."
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / "plan.draft"
        draft.write_text(json.dumps({"format": FORMAT} | asdict(plan) | {"options": options or {}}, indent=2) + "\n")
        draft.replace(self.folder / "plan.json")

    def plan(self) -> Plan:
        saved = json.loads((self.folder / "plan.json").read_text())
        if saved["format"] > FORMAT:
            raise SetupError(f"{self.folder} was written by a newer release. Upgrade to resume it.")
        recipe = Recipe(**saved["recipe"]) if saved["format"] > 1 else replace(DEFAULT, batch=BATCH_ON_CPU)
        return Plan({Kind(kind): minutes for kind, minutes in saved["minutes"].items()}, saved["seed"], recipe)
