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
    # Imported here, since the grader's libraries would slow every comparison.
    from ppcv.core.store.rescoring import is_graded_as_today, rescore
    from ppcv.core.store.rules import view_of

    def replace_scores(run_id: str, like_id: str, question_ids: list[str] | None) -> None:
        """Grade a run as `like_id` is graded, and put those scores in the gate's tables."""
        frames = rescore(database, run_id, like_id)
        steps.add_frames(
            rescored_answers=frames["verdicts"],
            rescored_responses=frames["responses"],
            rescored_scores=view_of("scores", frames),
        )
        question_ids = question_ids or frames["questions"]["question_id"].to_list()
        steps.set_variables(rescored_run=run_id, like_run=like_id, rescored_ids=question_ids)
        steps.run_script("replace_scores")

    refusals = {}
    for base_id, run_id, question_ids in unlike:
        try:
            # The grader or the scorer's file may have changed since the new run too.
            if not is_graded_as_today(runs[run_id]):
                replace_scores(run_id, run_id, None)
            replace_scores(base_id, run_id, question_ids)
        except InputError as error:
            refusals[run_id] = str(error)
    steps.run("gradings")
    return refusals
