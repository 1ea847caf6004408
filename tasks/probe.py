"""Teacher-force the path after each paraphrase. sql/rules/forks.sql finds the critical token."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from ppcv.core.model.stages import PROBE
from ppcv.core.model.trace import Attempt, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context
from ppcv.core.store.traces import with_forks
from ppcv.tasks.stage import stage_task

# Servers compute in half precision, so a bound on a probability is given this much slack.
ROUNDING_MARGIN = 0.04
_VISITS_PER_WAVE = 3


async def probe(trace: Trace, context: Context) -> Trace:
    """Score the path's tokens under each paraphrase."""
    context = replace(context, model=context.model.cached_as(PROBE))
    path = tuple(trace.solved_path.token_ids)
    probes = await together(
        context.model.score(context.prompt(trace, variant), path, variant=variant)
        for variant in trace.paraphrase_variants
    )
    if any(score.top_token_ids is None for score in probes):
        probes += await _top_tokens_where_unsure(trace, context, probes)
    return replace(trace, probes=tuple(probes))


async def _top_tokens_where_unsure(
    trace: Trace, context: Context, scores: list[Attempt]
) -> list[Attempt]:
    """Ask for the top-1 token wherever it could matter, on an engine that scores without it.

    Another token has probability at most 1 - p, so delta is at most 1 - 2p. Visiting in rising p,
    nothing is left to find once that bound cannot beat the deltas in hand.
    """
    path = trace.solved_path.token_ids
    doubtful = sorted(
        (probability, position, variant)
        for variant, score in enumerate(scores, 1)
        for position, probability in enumerate(score.probabilities[: trace.fork_limit])
        if probability is not None and 1 - 2 * probability + ROUNDING_MARGIN >= 0
    )
    can_cut = partial(context.model.tokenizer.can_cut, path)
    visits, has_found = await _top_tokens_at(
        trace, context, (at for at in doubtful if can_cut(at[1]))
    )
    if has_found:
        return visits
    # A text-only server splits these prefixes into other tokens, so they are the last resort.
    more, _ = await _top_tokens_at(trace, context, (at for at in doubtful if not can_cut(at[1])))
    return visits + more


async def _top_tokens_at(
    trace: Trace, context: Context, places: Iterator[tuple[float, int, int]]
) -> tuple[list[Attempt], bool]:
    """Ask for the top token at each place (p, position, variant) until none can matter.

    Returns the calls, and whether any top token differed from the path's.
    """
    path, model = tuple(trace.solved_path.token_ids), context.model
    deltas: dict[int, float] = defaultdict(float)
    visits: list[Attempt] = []
    while True:
        best = sorted(deltas.values(), reverse=True)[context.settings.critical_tokens - 1 :]
        to_beat = best[0] if best else 0
        next_ones = islice(places, _VISITS_PER_WAVE)
        wave = [visit for visit in next_ones if 1 - 2 * visit[0] + ROUNDING_MARGIN >= to_beat]
        if not wave:
            return visits, bool(deltas)
        tops = await together(
            model.top_tokens(context.prompt(trace, v), path[:at], count=1, variant=v, position=at)
            for _, at, v in wave
        )
        visits += tops
        for (expected, position, _), top in zip(wave, tops, strict=True):
            if top.token_ids[0] != path[position] and top.probabilities[0] is not None:
                deltas[position] = max(deltas[position], top.probabilities[0] - expected)


task = stage_task(PROBE, probe, then=with_forks)
