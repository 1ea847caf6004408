"""Continue each branch greedily under each variant, as far as the search needs."""

from collections.abc import Sequence

from ppcv.core.job.shard import Shard
from ppcv.core.job.work import Work, for_each_question, together
from ppcv.core.method.grading import extract
from ppcv.core.method.search import Branch, Cell, full_search, pruned_search
from ppcv.core.store.attempts import Attempt
from ppcv.core.store.tables import Row
from ppcv.tasks.probe import ROUNDING_MARGIN
from ppcv.tasks.stage import stage_task


@stage_task
def rollout(shard: Shard) -> Shard:
    for_each_question(shard, "rollout", _search_ppcv)
    return shard


async def _search_ppcv(work: Work) -> None:
    await search_grid(work, "ppcv", work.rows("candidates", method="ppcv"))


async def search_grid(work: Work, method: str, candidates: Sequence[Row]) -> None:
    if not candidates:
        return
    settings = work.settings
    weights = {row["variant"]: row["weight"] for row in work.rows("weights")}
    branches = [Branch(candidate["branch"]) for candidate in candidates]
    search = pruned_search if settings.search == "pruned" else full_search
    answers: dict[Cell, str | None] = {}
    spent = 0

    def judge(cells: Sequence[Cell], responses: Sequence[Row]) -> None:
        grader = work.session.grader
        for (branch, variant), response in zip(cells, responses, strict=True):
            found = extract(grader, work.question, response)
            answer = answers[branch, variant] = found.answer if found else None
            if variant == 0:
                branches[branch].has_answer = answer is not None
            else:
                branches[branch].agreements[variant] = grader.are_equal(answer, answers[branch, 0])

    while cells := search(branches, weights):
        if settings.question_budget:
            if spent >= settings.question_budget:
                work.changes["is_over_budget"] = True
                return
            cells = [cell for cell in cells if cell[0] == cells[0][0]]
        responses = await together(roll_out(work, method, candidates[b], v) for b, v in cells)
        spent += sum(response["generated_tokens"] for response in responses)
        # Comparing LaTeX can take seconds, which must not hold up other questions' calls.
        await work.session.grading.run(judge, cells, responses)


async def roll_out(work: Work, method: str, candidate: Row, variant: int) -> Row:
    path, position, branch = work.path, candidate["position"], candidate["branch"]
    prefix = (*path.token_ids[:position], candidate["token_id"])
    if candidate["rank"] == 0:
        if variant == 0:
            return work.add_path_as_response(method, branch)
        # random-token is costed as if it ran alone, and alone it has no probe.
        if method != "random-token":
            score = work.attempt(stage="probe", operation="score", variant=variant)
            prefix = tuple(path.token_ids[: _first_departure(score, position + 1)])
    has_ended = prefix[-1] == work.tokenizer.eos_token_id or (
        path.finish_reason == "eos" and prefix[-1] == path.token_ids[-1]
    )
    room = work.settings.max_tokens - len(prefix)
    if has_ended or not room:
        return work.add(
            "responses",
            method=method,
            branch=branch,
            variant=variant,
            text=work.tokenizer.response_text(prefix, has_ended=has_ended),
            finish_reason="eos" if has_ended else "length",
            prefix_tokens=len(prefix),
            generated_tokens=0,
            is_retokenized=False,
        )
    attempt = await work.model("rollout", fork=position).generate(
        work.prompt(variant),
        prefix,
        max_tokens=room,
        branch=branch,
        variant=variant,
        position=len(prefix),
    )
    return work.add_response(method, prefix, attempt, branch=branch, variant=variant)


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
