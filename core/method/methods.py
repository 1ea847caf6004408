"""The ways of answering a question. Each is declared once, and succeeds or fails by itself."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

from ppcv.core.method.grid import add_candidates, roll_out, search_grid
from ppcv.core.method.pooling import pool_wordings_and_branches
from ppcv.core.method.responses import path_as_response, solve_wordings
from ppcv.core.method.sampling import sample, sample_until_safe, sample_wordings
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.keys import derive_seed
from ppcv.core.model.stages import (
    BASELINES,
    DECIDE,
    PARAPHRASE,
    ROLLOUT,
    SOLVE,
    STAGES,
    Ability,
    Stage,
)
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.concurrency import together

if TYPE_CHECKING:
    from ppcv.core.model.settings import Settings
    from ppcv.core.runtime.context import Context

PATH, VOTE, WEIGHTED_VOTE, CONSISTENCY = (
    files("ppcv.sql") / "rules" / f"{name}.sql"
    for name in ("path", "vote", "weighted_vote", "consistency")
)

METHODS: dict[str, Method] = {}


@dataclass(frozen=True)
class Method:
    name: str
    # The stages that it builds on. It is charged their tokens, and fails where one of them does.
    needs: tuple[Stage, ...]
    # The query that picks one of its responses for each question; see sql/rules/verdicts.sql.
    rule: Traversable
    # Adds its responses in the stage baselines, unless the stages that it needs have done that.
    generate: Callable[[Trace, Context], Awaitable[Trace]] | None = None
    # What it asks of the model, beyond what its stages do.
    abilities: tuple[Ability, ...] = ()

    @property
    def required_abilities(self) -> set[Ability]:
        return {*self.abilities, *(each for stage in self.needs for each in stage.abilities)}


def declare(method: Method) -> Method:
    if not method.rule.is_file():
        raise PpcvError(f"The method {method.name} has no rule. Write it in {method.rule}.")
    METHODS[method.name] = method
    return method


def baseline_names() -> list[str]:
    return [name for name, method in METHODS.items() if method.generate]


def methods_of(settings: Settings) -> list[Method]:
    """Plain decoding, which every other is measured against, and those that were asked for."""
    wanted = {COT.name, settings.method, *settings.baseline}
    return [method for method in METHODS.values() if method.name in wanted]


def stages_of(settings: Settings) -> list[Stage]:
    methods = methods_of(settings)
    needed = {DECIDE, *(stage for method in methods for stage in method.needs)}
    needed |= {BASELINES for method in methods if method.generate}
    return [stage for stage in STAGES.values() if stage in needed]


async def _branch_at_random(trace: Trace, context: Context) -> Trace:
    settings = context.settings
    if not trace.paraphrase_variants:
        return trace
    positions = sorted(
        range(len(trace.solved_path.token_ids))[: trace.fork_limit],
        key=lambda position: derive_seed(settings.seed, "position", trace.question.key, position),
    )
    branched = await add_candidates(trace, context, positions[: settings.critical_tokens])
    return await search_grid(branched, context)


async def _fill_grid(trace: Trace, context: Context) -> Trace:
    cells = [(each, v) for each in trace.candidates_of(PPCV.name) for v in trace.wordings]
    rollouts = await together(roll_out(trace, context, *cell) for cell in cells)
    return trace.with_responses(rollouts or [path_as_response(trace, context)])


COT = declare(Method("cot", (SOLVE,), PATH))
PPCV = declare(Method("ppcv", (*ROLLOUT.needs, ROLLOUT), CONSISTENCY))
_REWORDED = (PARAPHRASE, SOLVE)
declare(Method("self-consistency", (), VOTE, sample))
declare(Method("paraphrase-vote", _REWORDED, VOTE, solve_wordings))
declare(Method("random-token", _REWORDED, CONSISTENCY, _branch_at_random, ("continue",)))
declare(Method("branch-majority", ROLLOUT.needs, VOTE, _fill_grid))
declare(Method("adaptive-consistency", (), VOTE, sample_until_safe))
declare(Method("weighted-vote", (), WEIGHTED_VOTE, sample, ("probabilities",)))
declare(Method("paraphrase-sampling", (PARAPHRASE,), VOTE, sample_wordings))
declare(Method("ppcv-vote", _REWORDED, VOTE, pool_wordings_and_branches, ("score", "continue")))
