"""Give the new model more or less of the base's right response, and bisect for where it turns."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from math import prod

import polars as pl
from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.datasets.logs import HARNESSES
from ppcv.core.drift.cuts import Cuts, pieces_of
from ppcv.core.drift.explanations import Explanations, explanations_of
from ppcv.core.drift.served import other_model
from ppcv.core.engines.identity import CANARY_TOP_TOKENS
from ppcv.core.model.errors import InputError, QuestionError
from ppcv.core.model.method import COT
from ppcv.core.model.run import RunInfo
from ppcv.core.model.settings import Settings
from ppcv.core.model.stages import Stage
from ppcv.core.model.trace import Attempt, Response, Trace
from ppcv.core.runtime.concurrency import together
from ppcv.core.runtime.context import Context, take_step
from ppcv.core.runtime.runner import Runner
from ppcv.core.runtime.shard import Shard
from ppcv.core.runtime.specs import RunSpec
from ppcv.core.store import Database
from ppcv.core.store.drift import attempts_by_id
from ppcv.core.store.explanations import explained_rows, open_account, read_broken
from ppcv.core.store.models import stored_identity
from ppcv.core.store.pending import land_batches
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.tasks.decide import score
from ppcv.tasks.responses import as_response, extract

EXPLAIN = Stage("explain")
# A repeat has a cache key of its own, or the first rollout would answer it.
_AGAIN = Stage("explain again")
_SHARDS_AT_ONCE = 48
_CANNOT_CONTINUE = (
    "A chat endpoint cannot continue from a given start, so broken answers cannot be explained. "
    "That takes a run on TGI, vLLM, SGLang, llama-server with --tokenizer, or the embedded engine."
)


async def find_turn(trace: Trace, context: Context, row: Row, base: Attempt, new: Attempt) -> Row:
    """Given cut `low` the answer is wrong, and given cut `high` it is right."""
    prompt, most = context.prompt(trace, 0), context.settings.max_tokens
    info = context.plan.identities[0].info
    cuts = Cuts(base, context.model.tokenizer, takes_text=info.takes_text)
    if len(cuts.prefix(cuts.whole - 1)) >= most:
        raise QuestionError(f"The base's response does not fit in max_tokens, which is {most}.")

    async def roll_out(cut: int, stage: Stage = EXPLAIN) -> tuple[Attempt, Response]:
        prefix, attempt = cuts.prefix(cut) if cut < cuts.whole else (), base
        if cut < cuts.whole:
            attempt = await context.model.cached_as(stage).generate(
                prompt, prefix, max_tokens=most - len(prefix), position=len(prefix)
            )
        response = as_response(trace, context, prefix, attempt, branch=0, variant=0)
        return attempt, await context.grading.run(_graded, trace, context, response, row)

    if not (await roll_out(cuts.whole))[1].is_correct or new.text == base.text:
        raise QuestionError("By the new run's gold and grader, the base's response is wrong too.")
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
    rollouts = len({call.attempt_id for call in context.model.calls})
    given = cuts.prefix(low)
    top = await context.model.top_tokens(prompt, given, count=CANARY_TOP_TOKENS)
    now = {(*given, name): p for name, p in zip(top.token_ids, top.probabilities, strict=True)}
    start, end = cuts.positions[low], cuts.positions[high]
    then = base.probabilities[start:end]
    return {
        "position": start,
        "parting": cuts.positions[parting],
        "base_tokens": len(base.tokens),
        "text_before": "".join(base.tokens[:start]),
        "base_token": "".join(pieces_of(base)[start:end]),
        "base_probability": None if None in then else prod(p or 0 for p in then),
        "base_probability_now": now.get(cuts.prefix(high)),
        "new_token": next(filter(None, pieces_of(first)), ""),
        "new_probability": first.probabilities[0],
        "wrong_response": wrong.text,
        "wrong_answer": wrong.answer,
        "right_response": right.text,
        "right_answer": right.answer,
        "is_repeated": bool(right.is_correct) and not wrong.is_correct,
        "rollouts": rollouts,
    }


def _graded(trace: Trace, context: Context, response: Response, row: Row) -> Response:
    found = extract(context.grader, trace.question, response)
    is_correct = score(context.grader, trace.question, row, response)
    return replace(response, answer=found.answer if found else None, is_correct=is_correct)


@task(cache_policy=NO_CACHE, persist_result=False)
def explain(
    database: Database, base_id: str, run_id: str, settings: Settings, *, limit: int | None = 20
) -> Explanations:
    """`settings` are the new run's, and lead to its model."""
    land_batches(database)
    key, new = {"base_run_id": base_id, "run_id": run_id}, find_run(database, run_id)
    broken = read_broken(database, base_id, run_id, limit)
    rows = {row["question_id"]: row for row in broken.to_dicts()}
    paths = attempts_by_id(database, [*broken["attempt_id"], *broken["base_attempt_id"]])
    for run in (find_run(database, base_id), new):
        if run.engine in HARNESSES or (rows and run.tokens_dropped_at):
            raise InputError(f"Run {run.run_id} has no tokens, as it was imported or pruned.")
    if "judged" in broken["kind"]:
        raise InputError("Answers that a grader model judges cannot be explained.")
    if rows and new.engine == "chat":
        raise InputError(_CANNOT_CONTINUE)
    unexplained = dict.fromkeys(rows, "The run's budget ended. The same command goes on.")
    found: dict[str, Row] = {}

    async def step(trace: Trace, context: Context) -> Trace:
        row = rows[name := trace.question.question_id]
        pair = paths[row["base_attempt_id"]], paths[row["attempt_id"]]
        found[name] = await find_turn(trace, context, row, *pair)
        return trace

    def take(shard: Shard) -> None:
        for trace in take_step(shard, EXPLAIN, step):
            name = trace.question.question_id
            runner.writer.add_results(explained_rows(key, trace, found.get(name), runner.paid))
            del unexplained[name]
            unexplained.update((name, failure.error) for failure in trace.failures)

    if rows:
        here = settings.model_copy(update={"db": database.path, "ray": None, "rule": None})
        runner = _Explainer(RunSpec(here, new.dataset, None, broken), new)
        # The runner ends first, which stops the threads' calls if there was an error.
        with ThreadPoolExecutor(_SHARDS_AT_ONCE) as threads, runner:
            list(threads.map(take, runner.shards))
    return replace(explanations_of(database, base_id, run_id), unexplained=unexplained)


class _Explainer(Runner):
    """Its calls belong to the new run, which pays for them."""

    def __init__(self, spec: RunSpec, run: RunInfo) -> None:
        super().__init__(spec, [COT], stages=[EXPLAIN])
        self._run = run

    def _begin(
        self, model_ids: list[str], resources: ExitStack
    ) -> tuple[str, list[str], pl.DataFrame]:
        run, today = self._run, self.models.solver.identity
        if "continue" not in today.info.abilities:
            raise InputError(_CANNOT_CONTINUE)
        then = stored_identity(self.database, run.model_id, today)
        if difference := other_model(run, then, today):
            raise InputError(
                f"This is not the model that run {run.run_id} met. {difference} "
                "Give --server one that serves that model."
            )
        self.paid = open_account(self.database, run.run_id, EXPLAIN.name)
        return run.run_id, model_ids, self.spec.questions
