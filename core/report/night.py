"""What a night's report opens with: its gate's verdict, and whether the model changed."""

from dataclasses import dataclass

from ppcv.core.monitoring.compare import Comparison, compare_runs
from ppcv.core.monitoring.compare.wording import gate_sentence
from ppcv.core.monitoring.drift import Drift, drift_of_night
from ppcv.core.store import Database
from ppcv.core.store.gate_baselines import gate_of
from ppcv.core.store.tables import Row


@dataclass(frozen=True)
class NightVerdicts:
    comparison: Comparison
    drift: Drift | None

    @property
    def headline(self) -> str:
        gate = {
            "regression": "Regression",
            "pass": "No regression" if self.comparison.could_fail else "Too few questions to gate",
        }.get(self.comparison.gate, "Accuracy was not gated")
        return gate + ", and the model changed" * bool(self.drift and self.drift.is_changed)

    @property
    def gate_sentence(self) -> str:
        return gate_sentence(self.comparison)

    @property
    def broken(self) -> list[Row]:
        gated = self.comparison.methods.filter("is_gated")["method"]
        flips = self.comparison.flips.filter(flip="broken").to_dicts()
        return [flip for flip in flips if flip["method"] in gated]


def read_night(database: Database, run_id: str) -> NightVerdicts | None:
    """None for a run that was not gated, or whose baseline has since been dropped."""
    if (gate := gate_of(database, run_id)) is None:
        return None
    base, alpha = gate
    comparison = compare_runs(database, base, run_id, alpha=alpha)
    return NightVerdicts(comparison, drift_of_night(database, run_id, base))
