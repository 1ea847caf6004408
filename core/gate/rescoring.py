"""Scoring a base's stored responses again, by the golds and the grader of the new run."""

from collections.abc import Mapping

from ppcv.core.gate.records import UnlikeRuns
from ppcv.core.model.errors import InputError
from ppcv.core.model.run import RunInfo
from ppcv.core.store import Database
from ppcv.core.store.steps import Steps


def score_alike(database: Database, steps: Steps, runs: Mapping[str, RunInfo]) -> dict[str, str]:
    """Replace the base's scores in the gate's tables wherever its golds or grading differ.

    Nothing stored is changed. Returns, by new run, why that could not be done.
    """
    if not (unlike := steps.records("unlike", UnlikeRuns)):
        return {}
    refusals = {}
    for base_id, run_id, question_ids in unlike:
        try:
            _replace_scores(database, steps, base_id, runs[run_id], question_ids)
        except InputError as error:
            refusals[run_id] = str(error)
    steps.run("gradings")
    return refusals


def _replace_scores(
    database: Database, steps: Steps, run_id: str, like: RunInfo, question_ids: list[str]
) -> None:
    # Imported here, since the grader's libraries would slow every comparison.
    from ppcv.core.store.rescoring import rescore
    from ppcv.core.store.rules import view_of

    frames = rescore(database, run_id, like.run_id)
    steps.add_frames(
        rescored_answers=frames["verdicts"],
        rescored_responses=frames["responses"],
        rescored_scores=view_of("scores", frames),
    )
    steps.set_variables(rescored_run=run_id, like_run=like.run_id, rescored_ids=question_ids)
    steps.run_script("replace_scores")
