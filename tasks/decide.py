"""Extract and compare answers, then let SQL choose. This needs no model."""

import polars as pl

from ppcv.core.execution.session import grader_for
from ppcv.core.job.shard import Shard
from ppcv.core.method.grading import grade_responses, pair_equal_answers
from ppcv.core.store.tables import frame_of
from ppcv.tasks.stage import stage_task


@stage_task
def decide(shard: Shard) -> Shard:
    frames, grader = shard.frames, grader_for(shard.plan)
    responses = shard.rows_by_question("responses")
    graded, pairs = [], []
    for question in frames["questions"].iter_rows(named=True):
        own = grade_responses(grader, question, responses[question["question_id"]])
        graded += own
        pairs += pair_equal_answers(grader, own)
    frames["responses"] = frame_of("responses", graded)
    frames["equal_answers"] = frame_of("equal_answers", pairs)
    # A baseline that shares a call with PPCV did not make the model compute it again.
    frames["calls"] = frames["calls"].with_columns(
        is_cached=pl.col("is_cached") | ~pl.col("attempt_id").is_first_distinct()
    )
    for table in ("weights", "branch_scores", "verdicts"):
        frames[table] = shard.apply_rule(table)
    return shard
