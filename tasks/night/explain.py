"""Explaining broken answers: give the new model more or less of the base's right response."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from math import prod

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.datasets.logs import HARNESSES
from ppcv.core.drift.cuts import Cuts, pieces_of
from ppcv.core.drift.explanations import Explanations
from ppcv.core.drift.served import other_model
from ppcv.core.engines.identity import CANARY_TOP_TOKENS, Identity
from ppcv.core.model.drift import BrokenAnswer, TurningPoint
from ppcv.core.model.errors import InputError, QuestionError
from ppcv.core.model.method import COT
from ppcv.core.model.question import GoldQuestion
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Attempt, Response, Trace, TraceId
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context, take_step
from ppcv.core.runtime.job import open_job
from ppcv.core.runtime.models import Models
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.scoring import Grader, kind_named
from ppcv.core.store import Database
from ppcv.core.store.explanations import (
    add_cost_stage,
    explained_rows,
    load_broken,
    read_breaking_tokens,
    read_broken,
)
from ppcv.core.store.models import stored_identity
from ppcv.core.store.pending import land_batches
from ppcv.core.store.runs import find_run
from ppcv.tasks.responses import as_response

log = logging.getLogger(__name__)

EXPLAIN = Stage("explain")
# A repeat has a cache key of its own, or the first rollout would answer it.
_AGAIN = Stage("explain again")
_SHARDS_AT_ONCE = 48
_CANNOT_CONTINUE = (
    "A chat endpoint cannot continue from a given start, so broken answers cannot be explained. "
    "That takes a run on TGI, vLLM, SGLang, llama-server with --tokenizer, or an in-process model."
)


@dataclass(frozen=True, eq=False)
class ExplainPair:
    """Two runs to explain. `settings` are the new run's, and lead to its model."""

    base_run_id: str
    run_id: str
    settings: Settings
    # None for every broken question.
    question_ids: frozenset[str] | None = None


async def find_turning_point(trace: Trace, context: Context, broken: BrokenAnswer) -> TurningPoint:
    """Bisect for the token of the base's response that turns the new model's answer right.

    Given the response up to the cut `low` the answer is wrong, and up to `high` it is right.
    """
    base, new = broken.base, broken.new
    prompt, most = context.prompt(trace, 0), context.settings.max_tokens
    info = context.model.info
    cuts = Cuts(base, context.model.tokenizer, takes_text=info.takes_text)
    if len(cuts.prefix(cuts.whole - 1)) >= most:
        raise QuestionError(f"The baseline's response is longer than max_tokens ({most}).")

    async def roll_out(cut: int, stage: Stage = EXPLAIN) -> tuple[Attempt, Response]:
        prefix, attempt = cuts.prefix(cut) if cut < cuts.whole else (), base
        if cut < cuts.whole:
            attempt = await context.model.cached_as(stage).generate(
                prompt, prefix, max_tokens=most - len(prefix), position=len(prefix)
            )
        response = as_response(trace, context, prefix, attempt, branch=0, variant=0)
        return attempt, await context.grading.run(_graded, context.grader, broken.asked, response)

    if not (await roll_out(cuts.whole))[1].is_correct or new.text == base.text:
        raise QuestionError("With the new gold and grading, the baseline is wrong too.")
    low = parting = cuts.last_shared(new.text)
    high = cuts.whole
    while high - low > 1:
        _, response = await roll_out(middle := (low + high) // 2)
        if response.is_correct:
            high = middle
        else:
            # As far as it followed the base, it is also the rollout of those later cuts.
            low = min(high - 1, max(middle, cuts.last_shared(response.text)))
    again = EXPLAIN if info.is_exact else _AGAIN
    (first, wrong), (_, right) = await together(roll_out(cut, again) for cut in (low, high))
    if wrong.finish_reason == "length":
        finished = replace(wrong, finish_reason="eos")
        if (await context.grading.run(_graded, context.grader, broken.asked, finished)).is_correct:
            raise QuestionError(f"max_tokens ({most}) is too low for the search.")
    rollouts = len({call.attempt_id for call in context.model.calls})
    given = cuts.prefix(low)
    top = await context.model.top_tokens(prompt, given, count=CANARY_TOP_TOKENS)
    now = {(*given, name): p for name, p in zip(top.token_ids, top.probabilities, strict=True)}
    start, end = cuts.positions[low], cuts.positions[high]
    then = base.probabilities[start:end]
    return TurningPoint(
        position=start,
        parting=cuts.positions[parting],
        base_tokens=len(base.tokens),
        text_before="".join(base.tokens[:start]),
        base_token="".join(pieces_of(base)[start:end]),
        base_probability=None if None in then else prod(p or 0 for p in then),
        base_probability_now=now.get(cuts.prefix(high)),
        new_token=next(filter(None, pieces_of(first)), ""),
        new_probability=first.probabilities[0],
        wrong_response=wrong.text,
        wrong_answer=wrong.answer,
        right_response=right.text,
        right_answer=right.answer,
        is_repeated=bool(right.is_correct) and not wrong.is_correct,
        rollouts=rollouts,
    )


def _graded(grader: Grader, asked: GoldQuestion, response: Response) -> Response:
    graded = grader.grade(asked, response)
    answer = graded.answer.answer if graded.answer else None
    return replace(response, answer=answer, scores=graded.scores)


@task(cache_policy=NO_CACHE, persist_result=False)
def explain(
    database: Database,
    pairs: Sequence[ExplainPair],
    models: Models | None = None,
    *,
    limit: int | None = 20,
) -> dict[str, Explanations]:
    """Find a breaking token in the first `limit` broken answers of these pairs, by new run's id.

    The new runs share one model, and `models` is its open connection if there is one. A pair that
    cannot be explained is left out, and raises only if that leaves none.
    """
    land_batches(database)
    broken, obstacles = {}, []
    with database.read():
        for pair in pairs:
            if limit == 0:
                break
            found = read_broken(database, pair.base_run_id, pair.run_id)
            if pair.question_ids is not None:
                found = found.filter(pl.col("question_id").is_in(pair.question_ids))
            found = found[:limit]
            if obstacle := _obstacle(database, pair, found):
                obstacles.append(obstacle)
            else:
                broken[pair] = found
                limit = limit and limit - found.height
    if obstacles and not broken:
        raise InputError(obstacles[0])
    to_do = {pair: rows.filter(~pl.col("is_explained")) for pair, rows in broken.items()}
    unexplained: dict[TraceId, str] = {}
    if to_do := {pair: rows for pair, rows in to_do.items() if rows.height}:
        log.info("Looking for breaking tokens.")
        with nullcontext(models) if models else closing(Models()) as connected:
            while to_do:
                # A job takes each new run once, so its other baseline runs wait for the next job.
                turn = {pair.run_id: pair for pair in to_do}.values()
                unexplained |= _explain_all(database, {p: to_do.pop(p) for p in turn}, connected)
    explained: dict[str, Explanations] = {}
    for pair, rows in broken.items():
        run_id = pair.run_id
        tokens = read_breaking_tokens(database, pair.base_run_id, run_id)
        earlier = explained[run_id].tokens if run_id in explained else []
        explained[run_id] = Explanations(
            earlier + [token for token in tokens if token.question_id in rows["question_id"]],
            {name: why for (own_run, name), why in unexplained.items() if own_run == run_id},
        )
    return explained


def _obstacle(database: Database, pair: ExplainPair, broken: pl.DataFrame) -> str | None:
    """Why these broken answers cannot be explained, or None if they can."""
    base, new = (find_run(database, run_id) for run_id in (pair.base_run_id, pair.run_id))
    is_needed = not broken["is_explained"].all()
    for run in (base, new):
        if run.engine in HARNESSES or (is_needed and run.tokens_dropped_at):
            return f"Run {run.run_id} has no tokens, as it was imported or pruned."
    if any(kind_named(kind).needs_grader_model for kind in broken["kind"]):
        return "Answers that a grader model judges cannot be explained."
    if broken["tools"].count():
        return "Tool calls cannot be explained, since the server's chat route gives no tokens."
    return _CANNOT_CONTINUE if is_needed and new.engine == "chat" else None


def _explain_all(
    database: Database, broken: Mapping[ExplainPair, pl.DataFrame], models: Models
) -> dict[TraceId, str]:
    """Explain and store these questions, at their runs' cost. Returns why any was not explained."""
    here = {"db": database.path, "ray": None, "rule": None}
    bases, specs = {pair.run_id: pair.base_run_id for pair in broken}, {}
    for pair, questions in broken.items():
        run, own = find_run(database, pair.run_id), pair.settings.model_copy(update=here)
        models.open(own, [COT])
        _require_same_model(database, run, models.solver.identity)
        specs[run.run_id] = RunSpec(
            own, run.dataset, None, questions, methods=(COT,), only_stage=EXPLAIN
        )
    answers = load_broken(database, pl.concat(broken.values()))
    paid = add_cost_stage(database, specs, EXPLAIN.name)
    unexplained = dict.fromkeys(answers, "The run's budget ended. The same command goes on.")
    found: dict[TraceId, TurningPoint] = {}

    async def step(trace: Trace, context: Context) -> Trace:
        found[trace.id] = await find_turning_point(trace, context, answers[trace.id])
        return trace

    def explain_shard(shard: Shard) -> None:
        for trace in take_step(shard, EXPLAIN, step):
            rows = explained_rows(bases[trace.run_id], trace, found.get(trace.id), paid)
            job.writer.add_results(rows)
            del unexplained[trace.id]
            unexplained.update((trace.id, failure.error) for failure in trace.failures)

    # The job ends first, which stops the threads' calls if there was an error.
    with ThreadPoolExecutor(_SHARDS_AT_ONCE) as threads, open_job(specs, models) as job:
        list(threads.map(explain_shard, job.shards()))
    return unexplained


def _require_same_model(database: Database, run: RunInfo, today: Identity) -> None:
    """Raise InputError unless today's model is the run's, and can continue a response."""
    if "continue" not in today.info.abilities:
        raise InputError(_CANNOT_CONTINUE)
    then = stored_identity(database, run.model_id, today)
    if difference := other_model(run, then, today):
        raise InputError(
            f"Run {run.run_id} was answered by {run.model}, and this is not the model that is "
            f"configured now. {difference} Add --server or --model to reach the run's model."
        )
