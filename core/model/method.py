"""A method: a way of answering. SQL goes by its stored traits, and never by its name."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal

from ppcv.core.model.stages import BASELINES, DECIDE, ROLLOUT, SOLVE, STAGES, Ability, Stage
from ppcv.core.model.trace import Trace

PATH, VOTE, WEIGHTED_VOTE, CONSISTENCY = (
    files("ppcv.sql") / "rules" / f"{name}.sql"
    for name in ("path", "vote", "weighted_vote", "consistency")
)


@dataclass(frozen=True)
class Method:
    name: str
    # The stages that it builds on. It is charged their tokens, and fails where one of them does.
    needs: tuple[Stage, ...]
    # The query that picks one of its responses for each question; see sql/rules/verdicts.sql.
    rule: Traversable
    # Its step in the stage baselines, unless the stages that it needs have made its responses.
    generate: Callable[[Trace, Any], Awaitable[Trace]] | None = None
    # What it asks of the model, beyond what its stages do.
    abilities: tuple[Ability, ...] = ()
    # The setting that sets its cost. A smaller value makes the same first calls, so the view
    # `frontier` can give the accuracy at each smaller cost.
    budget: Literal["samples", "top_k", "paraphrases"] | None = None
    # A question may use less than the budget.
    stops_early: bool = False

    @property
    def required_abilities(self) -> set[Ability]:
        return {*self.abilities, *(each for stage in self.needs for each in stage.abilities)}


# The two whose responses the stages themselves make. tasks/methods/__init__.py has the others.
COT = Method("cot", (SOLVE,), PATH)
PPCV = Method("ppcv", (*ROLLOUT.needs, ROLLOUT), CONSISTENCY, budget="top_k")


def stages_of(methods: Sequence[Method]) -> list[Stage]:
    """The stages that these methods need, in order. The stage decide is always last."""
    needed = {DECIDE, *(stage for method in methods for stage in method.needs)}
    needed |= {BASELINES for method in methods if method.generate}
    return [stage for stage in STAGES.values() if stage in needed]
