"""The ways of answering a question. Each is declared once, and succeeds or fails by itself."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

from ppcv.core.common.errors import PpcvError
from ppcv.core.common.keys import derive_seed
from ppcv.core.engines.protocol import Ability, Sampling
from ppcv.core.method.concurrency import together
from ppcv.core.method.grid import add_candidates, roll_out, search_grid
from ppcv.core.method.responses import path_as_response, respond
from ppcv.core.method.stages import BASELINES, DECIDE, PARAPHRASE, ROLLOUT, SOLVE, STAGES, Stage
from ppcv.core.method.trace import Response, Trace

if TYPE_CHECKING:
    from ppcv.core.execution.context import Context
    from ppcv.core.settings import Settings

PATH, VOTE, CONSISTENCY = (
    files("ppcv.sql") / "rules" / f"{name}.sql" for name in ("path", "vote", "consistency")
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


async def _sample(trace: Trace, context: Context) -> Trace:
    settings = context.settings

    async def sample(number: int) -> Response:
        seed = derive_seed(settings.seed, "sample", trace.question.key, number)
        sampling = Sampling(seed, settings.sample_temperature)
        return await respond(trace, context, branch=number, sampling=sampling)

    if settings.samples:
        return trace.with_responses(await together(map(sample, range(settings.samples))))
    # Sample until the tokens are as near as they can be to PPCV's on this question.
    budget = sum(call.generated_tokens for call in trace.calls)
    samples: list[Response] = []
    count = max(1, budget // settings.max_tokens)
    while count > 0:
        samples += await together(map(sample, range(len(samples), len(samples) + count)))
        spent = sum(each.generated_tokens for each in samples)
        samples_left = (budget - spent) * len(samples) / spent
        # Half at a time, since a few short samples would promise too many more.
        count = round(samples_left / 2 if samples_left > 2 else samples_left)
    return trace.with_responses(samples)


async def _solve_paraphrases(trace: Trace, context: Context) -> Trace:
    solved = await together(respond(trace, context, variant=v) for v in trace.paraphrase_variants)
    return trace.with_responses([path_as_response(trace, context), *solved])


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
SELF_CONSISTENCY = declare(Method("self-consistency", (), VOTE, _sample))
declare(Method("paraphrase-vote", (PARAPHRASE, SOLVE), VOTE, _solve_paraphrases))
declare(Method("random-token", (PARAPHRASE, SOLVE), CONSISTENCY, _branch_at_random, ("continue",)))
declare(Method("branch-majority", ROLLOUT.needs, VOTE, _fill_grid))
