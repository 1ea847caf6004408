"""The ways of answering a question. Each is declared once, and succeeds or fails by itself."""

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.keys import derive_seed
from ppcv.core.model.method import CONSISTENCY, COT, PATH, PPCV, VOTE, WEIGHTED_VOTE, Method
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import (
    PARAPHRASE,
    ROLLOUT,
    SOLVE,
)
from ppcv.core.model.trace import Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.tasks.candidates import add_candidates
from ppcv.tasks.methods import likelihood
from ppcv.tasks.methods.pooling import pool_wordings_and_branches
from ppcv.tasks.methods.sampling import sample, sample_until_safe, sample_wordings
from ppcv.tasks.responses import path_as_response, solve_wordings
from ppcv.tasks.rollout import roll_out, search_grid

METHODS: dict[str, Method] = {}


def declare(method: Method) -> Method:
    """Make a method available to --method and --baseline."""
    if not method.rule.is_file():
        raise PpcvError(f"The method {method.name} has no rule. Write it in {method.rule}.")
    METHODS[method.name] = method
    return method


def baseline_names() -> list[str]:
    """The methods for --baseline that need no options and pick one answer."""
    return [
        name
        for name, m in METHODS.items()
        if m.generate and m not in (likelihood.METHOD, ALL_WORDINGS)
    ]


def methods_of(settings: Settings) -> list[Method]:
    """The run's methods: those that the settings name, and always plain decoding."""
    for setting, names, known in (
        ("method", [settings.method], list(METHODS)),
        ("baseline", settings.baseline, [name for name, m in METHODS.items() if m.generate]),
    ):
        if set(names) - set(known):
            raise InputError(
                f"Bad setting '{setting}': should be one of {', '.join(known)}. Correct it in the "
                f"flag, variable (PPCV_{setting.upper()}) or line of ppcv.toml that sets it."
            )
    wanted = {COT.name, settings.method, *settings.baseline}
    return [method for method in METHODS.values() if method.name in wanted]


async def _branch_at_random(trace: Trace, context: Context) -> Trace:
    """Branch as PPCV does, but at seeded random positions in place of the critical tokens."""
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
    """Roll out each of PPCV's branches under every wording."""
    cells = [(each, v) for each in trace.candidates_of(PPCV.name) for v in trace.wordings]
    rollouts = await together(roll_out(trace, context, *cell) for cell in cells)
    return trace.with_responses(rollouts or [path_as_response(trace, context)])


_REWORDED = (PARAPHRASE, SOLVE)
declare(COT)
declare(PPCV)
declare(Method("self-consistency", (), VOTE, sample, budget="samples"))
declare(
    Method(
        "paraphrase-vote", _REWORDED, VOTE, solve_wordings, budget="paraphrases", stops_early=True
    )
)
declare(Method("random-token", _REWORDED, CONSISTENCY, _branch_at_random, ("continue",), "top_k"))
declare(Method("branch-majority", ROLLOUT.needs, VOTE, _fill_grid, budget="top_k"))
declare(
    Method("adaptive-consistency", (), VOTE, sample_until_safe, budget="samples", stops_early=True)
)
declare(Method("weighted-vote", (), WEIGHTED_VOTE, sample, ("probabilities",), "samples"))
declare(Method("paraphrase-sampling", (PARAPHRASE,), VOTE, sample_wordings, budget="samples"))
declare(
    Method("ppcv-vote", _REWORDED, VOTE, pool_wordings_and_branches, ("score", "continue"), "top_k")
)
declare(likelihood.METHOD)
ALL_WORDINGS = declare(Method("all-wordings", _REWORDED, PATH, solve_wordings))
