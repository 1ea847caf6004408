"""The grid of branches by variants: starting the branches, and rolling out their cells."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ppcv.core.method.responses import as_response, extract, path_as_response, with_thought
from ppcv.core.method.search import Branch, Cell, full_search, likely_cells, pruned_search
from ppcv.core.model.stages import CANDIDATES, PROBE, ROLLOUT
from ppcv.core.model.trace import Attempt, Candidate, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.lookahead import Guess

if TYPE_CHECKING:
    from ppcv.core.runtime.context import Context

# Servers compute in half precision, so a bound on a probability is given this much slack.
ROUNDING_MARGIN = 0.04


async def add_candidates(trace: Trace, context: Context, positions: Sequence[int]) -> Trace:
    """Branches of several positions are pooled, and numbered in the order of the positions."""
    settings, path = context.settings, trace.solved_path
    model, prompt = context.model.cached_as(CANDIDATES), context.prompt(trace, 0)
    tops = await together(
        model.top_tokens(
            prompt, tuple(path.token_ids[:at]), count=settings.top_k, variant=0, position=at
        )
        for at in positions
    )
    added: list[Candidate] = []
    for position, top in zip(positions, tops, strict=True):
        own = (path.token_ids[position], path.tokens[position], path.probabilities[position])
        others = [
            (token_id, token, p)
            for token_id, token, p in zip(top.token_ids, top.tokens, top.probabilities, strict=True)
            if token_id != own[0] and (p or 0) >= settings.min_candidate_probability
        ]
        for rank, choice in enumerate([own, *others][: settings.top_k]):
            added.append(Candidate(context.method.name, len(added), position, rank, *choice))
    return replace(trace, candidates=(*trace.candidates, *added))


async def search_grid(trace: Trace, context: Context) -> Trace:
    """Continue each of the method's branches under each variant, as far as the search needs."""
    settings, grader = context.settings, context.grader
    candidates = trace.candidates_of(context.method.name)
    weights = {each.variant: each.weight for each in trace.weights}
    branches = [Branch(candidate.branch) for candidate in candidates]
    search = pruned_search if settings.search == "pruned" else full_search
    answers: dict[Cell, str | None] = {}
    spent = 0

    def judge(responses: Sequence[Response]) -> None:
        for response in responses:
            branch, variant = response.branch, response.variant
            found = extract(grader, trace.question, response)
            answer = answers[branch, variant] = found.answer if found else None
            if variant == 0:
                branches[branch].has_answer = answer is not None
            else:
                branches[branch].agreements[variant] = grader.are_equal(answer, answers[branch, 0])

    def guess() -> Iterator[Guess]:
        aside = context.off_the_record()
        for (b, v), chance in likely_cells(branches, weights):
            yield Guess((b, v), chance, partial(roll_out, trace, aside, candidates[b], v))

    async with context.model.cached_as(ROLLOUT).looking_ahead() as ahead:
        while branches and (cells := search(branches, weights)):
            if settings.question_budget:
                if spent >= settings.question_budget:
                    return replace(trace, is_over_budget=True)
                cells = [cell for cell in cells if cell[0] == cells[0][0]]
            needed = together(roll_out(trace, context, candidates[b], v) for b, v in cells)
            responses = await (ahead.during(needed, guess) if search is pruned_search else needed)
            spent += sum(response.generated_tokens for response in responses)
            trace = trace.with_responses(responses)
            # Comparing LaTeX can take seconds, which must not hold up other questions' calls.
            await context.grading.run(judge, responses)
    return trace


async def roll_out(trace: Trace, context: Context, candidate: Candidate, variant: int) -> Response:
    path, position, branch = trace.solved_path, candidate.position, candidate.branch
    prefix, tokenizer = (*path.token_ids[:position], candidate.token_id), context.model.tokenizer
    if candidate.rank == 0 and variant == 0:
        return path_as_response(trace, context, branch)
    # A method is costed as if it ran alone, so it gains only from a probe of its own.
    if candidate.rank == 0 and PROBE in context.method.needs:
        prefix = tuple(path.token_ids[: _first_departure(trace.probes[variant - 1], position + 1)])
    has_ended = prefix[-1] in tokenizer.end_token_ids or (
        path.finish_reason == "eos" and prefix[-1] == path.token_ids[-1]
    )
    prompt = context.prompt(trace, variant)
    room = context.settings.max_tokens - len(prefix)
    if has_ended or not room:
        return Response(
            context.method.name,
            branch,
            variant,
            with_thought(prompt, tokenizer.response_text(prefix, has_ended=has_ended)),
            "eos" if has_ended else "length",
            prefix_tokens=len(prefix),
            generated_tokens=0,
            is_retokenized=False,
        )
    attempt = await context.model.cached_as(ROLLOUT).generate(
        prompt,
        prefix,
        max_tokens=room,
        fork=position,
        branch=branch,
        variant=variant,
        position=len(prefix),
    )
    return as_response(trace, context, prefix, attempt, branch=branch, variant=variant)


def _first_departure(score: Attempt, start: int) -> int:
    """Up to here the probe has shown that the paraphrase decodes the path's own tokens."""
    for position in range(start, len(score.token_ids)):
        if score.top_token_ids is not None:
            follows = score.top_token_ids[position] == score.token_ids[position]
        else:
            follows = (score.probabilities[position] or 0) > 0.5 + ROUNDING_MARGIN
        if not follows:
            return position
    return len(score.token_ids)
