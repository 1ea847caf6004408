"""What the gate is asked to judge, against what, and by which rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ppcv.core.model.check import Role

DEFAULT_ALPHA = 0.05
GREATEST_ALPHA = 0.5
DEFAULT_MARGIN = 0.05
# The share of the questions that a pass needs compared, and answered afresh.
NEARLY_ALL = 0.95


@dataclass(frozen=True)
class GatedSet:
    """A set's new run. With a `margin` of its own, it must pass by itself too.

    Without `has_baseline`, a run that has little to be compared with is judged as a first run.
    """

    entry: str
    run_id: str
    margin: float | None = None
    has_baseline: bool = True


@dataclass(frozen=True)
class Reference:
    """The runs to compare with, by entry. A question pairs with the first of them that has it.

    A pass needs nearly all of the baseline's questions, and must hold against the best night and
    the last pass too. A partial night can only show a regression. `label` names the reference in
    messages.
    """

    role: Role
    runs: Mapping[str, Sequence[str]]
    label: str | None = None


@dataclass(frozen=True)
class Rules:
    alpha: float = DEFAULT_ALPHA
    margin: float = DEFAULT_MARGIN
    # The most that each measure may grow, as a ratio.
    limits: Mapping[str, float] = field(default_factory=dict)
    # The part of alpha that this verdict may use, where a night has other tests too.
    alpha_share: float = 1
    # Drift can then gate a set that has no golds.
    is_drift_gated: bool = False
    # Questions that have no baseline are then no pass, as in CI.
    needs_comparison: bool = False
    # The other models are compared with this one, which is only described.
    is_reference: bool = False
