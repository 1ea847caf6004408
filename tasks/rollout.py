"""Continue each branch greedily under each variant, as far as the search needs."""

from collections.abc import Sequence
from dataclasses import replace

from ppcv.core.model.stages import PROBE, ROLLOUT
from ppcv.core.model.trace import Attempt, Candidate, Response, Trace
from ppcv.core.runtime.concurrency import LeftForLater, together
from ppcv.core.runtime.context import Context
from ppcv.tasks.probe import ROUNDING_MARGIN
from ppcv.tasks.responses import as_response, path_as_response, with_thought
from ppcv.tasks.search import Branch, Cell, full_search, pruned_search, spare_cells
from ppcv.tasks.stage import stage_task


async def search_grid(trace: Trace, context: Context) -> Trace:
    """Continue each of the method's branches under each variant, as far as the search needs."""
    settings, grader = context.settings, context.grader
    candidates = trace.candidates_of(context.method.name)
    weights = {each.variant: each.weight for each in trace.weights}
    branches = [Branch(candidate.branch) for candidate in candidates]
    search = pruned_search if settings.search == "pruned" else full_search
    answers: dict[Cell, str | None] = {}
    is_last = trace.question.question_id in context.plan.last_questions
    width, spent = len(weights) + 1 if is_last else context.plan.search_width, 0

    def note_answers(responses: Sequence[Response]) -> None:
        """Find these responses' answers, and note on each branch whether they agree."""
        for response in responses:
            branch, variant = response.branch, response.variant
            found = grader.find_answer(trace.question, response)
            answer = answers[branch, variant] = found.with_unit if found else None
            if variant == 0:
                branches[branch].has_answer = answer is not None
            else:
                agrees = grader.agree(trace.question, answer, answers[branch, 0])
                branches[branch].agreements[variant] = agrees

    async def is_cached(cell: Cell) -> bool:
        try:
            await roll_out(trace, context.peeking(), candidates[cell[0]], cell[1])
        except LeftForLater:
            return False
        return True

    while branches and (cells := search(branches, weights)):
        if settings.question_budget:
            if spent >= settings.question_budget:
                return replace(trace, is_over_budget=True)
            cells = [cell for cell in cells if cell[0] == cells[0][0]]
        spare = spare_cells(branches, weights, cells, width=width)
        # Spare cells only save a wait, so a wave that the cache answers must make no call.
        if spare and all(await together(map(is_cached, cells))):
            spare = spare if all(await together(map(is_cached, spare))) else []
        wave = (roll_out(trace, context, candidates[b], v) for b, v in (*cells, *spare))
        responses = await together(wave)
        spent += sum(response.generated_tokens or 0 for response in responses)
        trace = trace.with_responses(responses)
        # Comparing LaTeX can take seconds, which must not hold up other questions' calls.
        await context.grading.run(note_answers, responses)
    return trace


async def roll_out(trace: Trace, context: Context, candidate: Candidate, variant: int) -> Response:
    """The response that continues this candidate token greedily under one variant."""
    path, position, branch = trace.solved_path, candidate.position, candidate.branch
    prefix, tokenizer = (*path.token_ids[:position], candidate.token_id), context.model.tokenizer
    if candidate.rank == 0 and variant == 0:
        return path_as_response(trace, context, branch)
    # A method is costed as if it ran alone, so it gains only from a probe of its own.
    if candidate.rank == 0 and PROBE in context.method.needs:
        score = trace.probes[variant - 1]
        end = _first_departure(score, position + 1)
        if context.model.info.takes_text:
            end = max(position + 1, tokenizer.last_cut(path.token_ids, end))
        prefix = tuple(path.token_ids[:end])
    has_ended = prefix[-1] in tokenizer.end_token_ids or (
        path.finish_reason == "eos" and prefix[-1] == path.token_ids[-1]
    )
    prompt = context.prompt(trace, variant)
    room = context.settings.max_tokens - len(prefix)
    whole = tokenizer.response_text(prefix, has_ended=has_ended)
    if (text := prompt.before_stop(whole)) != whole or has_ended or not room:
        return Response(
            context.method.name,
            branch,
            variant,
            with_thought(prompt, text),
            "stop" if text != whole else "eos" if has_ended else "length",
            prefix_tokens=len(prefix),
            generated_tokens=0,
            is_retokenized=False,
        )
    attempt = await context.model.cached_as(ROLLOUT).generate(
        prompt,
        prefix,
        max_tokens=room,
        branch=branch,
        variant=variant,
        position=len(prefix),
    )
    return as_response(trace, context, prefix, attempt, branch=branch, variant=variant)


def _first_departure(score: Attempt, start: int) -> int:
    """The first position from `start` at which the paraphrase may decode another token."""
    for position in range(start, len(score.token_ids)):
        if score.top_token_ids is not None:
            follows = score.top_token_ids[position] == score.token_ids[position]
        else:
            follows = (score.probabilities[position] or 0) > 0.5 + ROUNDING_MARGIN
        if not follows:
            return position
    return len(score.token_ids)


task = stage_task(ROLLOUT, search_grid)
