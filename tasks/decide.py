"""The stage decide: find and score the answers, then let SQL choose each method's."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import polars as pl

from ppcv.core.model.stages import DECIDE
from ppcv.core.model.trace import Response, Trace
from ppcv.core.runtime.shard import Shard
from ppcv.core.scoring import kind_named
from ppcv.core.scoring.traces import grade_traces
from ppcv.core.store.methods import method_rows
from ppcv.core.store.questions import golds_by_id
from ppcv.core.store.tables import frame_of
from ppcv.core.store.traces import decided_rows, rule_verdicts
from ppcv.core.store.user_rule import UserRule
from ppcv.tasks.stage import shard_task

log = logging.getLogger(__name__)


def decide(shard: Shard) -> Shard:
    """Grade the shard's responses, and fill `shard.rows` with the results to store."""
    plan, questions = shard.plan, shard.rows["questions"]
    graded = grade_traces(shard.traces, golds_by_id(questions), shard.grader, plan.methods)
    _warn_of_errors(graded)
    _warn_of_unparsed(graded)
    shard.rows = decided_rows(questions, graded, plan.settings, plan.methods)
    if plan.rule and graded:
        shard.rows["verdicts"].vstack(_follow_user_rule(shard, plan.rule, graded), in_place=True)
    return shard


def _warn_of_errors(traces: Sequence[Trace]) -> None:
    """Log the first error in scoring, and how many more questions have one."""
    errors = {t.id: f.error for t in traces for f in t.failures if f.stage == DECIDE.name}
    if first := next(iter(errors.values()), None):
        more = f" ({len(errors) - 1} more could not be scored.)" if len(errors) > 1 else ""
        log.warning("%s%s", first, more)


def _warn_of_unparsed(traces: Sequence[Trace]) -> None:
    """Log a kind's own warning, once a run, if a finished response has no answer."""
    for trace in traces:
        warning = kind_named(trace.question.kind).unparsed_warning
        if warning and any(r.finish_reason == "eos" and not r.answer for r in trace.responses):
            _warn_once(trace.run_id, warning)


@cache
def _warn_once(run_id: str, warning: str) -> None:
    log.warning("%s", warning)


def _follow_user_rule(shard: Shard, rule: UserRule, graded: Sequence[Trace]) -> pl.DataFrame:
    """The rows of `verdicts` for a user's rule. Its shard holds one run only."""
    settings, run_id = shard.plan.settings, graded[0].run_id
    methods = method_rows(shard.plan.methods, settings.method)
    run_tables = {
        "runs": frame_of("runs", [{"run_id": run_id, "settings": settings.model_dump_json()}]),
        "methods": methods.with_columns(run_id=pl.lit(run_id)),
    }
    answers = rule.answers(shard.rows | run_tables)
    golds, picks = golds_by_id(shard.rows["questions"]), []
    for trace in graded:
        answer = answers.get(trace.question.question_id)
        # Like a vote's winner, an answer is scored as the first response that gave it.
        given = tuple(each for each in trace.responses if answer and each.answer == answer)
        if answer and not given:
            bare = replace(trace, responses=(Response.of_answer(answer),))
            picks += grade_traces([bare], golds, shard.grader, ())
        else:
            picks.append(replace(trace, responses=given[:1]))
    return rule_verdicts(rule.name, shard.rows, picks, has_scorer=bool(settings.scorer))


task = shard_task(DECIDE, decide)
