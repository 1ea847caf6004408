"""Stopping a model's sets once the answers so far settle its verdict (--until-settled)."""

import logging
from collections.abc import Sequence
from typing import Literal

import polars as pl

from ppcv.core.gate.sequential import StoppingRule, asking_order
from ppcv.core.model.method import COT
from ppcv.core.runtime.specs import QuestionResult, RunSpec
from ppcv.core.suites.baselines import References
from ppcv.tasks.night.tonight import Tonight

log = logging.getLogger(__name__)

_SCORES = {
    "entry": pl.String,
    "question_key": pl.String,
    "is_plain": pl.Boolean,
    "score": pl.Float64,
}


class StopWhenSettled:
    """Orders one target's questions, and passes their results to the sequential test."""

    # What that test found, once it has.
    verdict: Literal["pass", "regression"] | None = None

    def __init__(self, tonight: Tonight, target: str, references: References) -> None:
        specs, options = tonight.specs_of([target]), tonight.suite.options
        questions = {
            entry: spec.questions.select("question_id", "question_key").rows()
            for entry, spec in specs.items()
        }
        # Another order each night, so that no question is always left out.
        seed = f"{target}@{tonight.name}/{next(iter(specs.values())).settings.seed}"
        sizes = {entry: len(rows) for entry, rows in questions.items()}
        order = [(entry, *questions[entry][place]) for entry, place in asking_order(sizes, seed)]
        self._positions = {(entry, name): turn for turn, (entry, name, _) in enumerate(order)}
        self._rule = StoppingRule(
            tonight.database,
            [(entry, key) for entry, _, key in order],
            [references.run_ids(role) for role in references.by_role if role != "partial night"],
            alpha=options.alpha / len(tonight.gated_targets),
            margin=options.margin,
            own_margins={e.name: e.margin for e in tonight.targets[target] if e.margin},
        )

    def position(self, spec: RunSpec, question_id: str) -> float:
        """A question's turn, from 0."""
        return self._positions[str(spec.suite_entry), question_id]

    def is_settled(self, results: Sequence[QuestionResult]) -> bool:
        """Take further results, and tell whether to stop asking."""
        rows = [
            (
                result.spec.suite_entry,
                result.question_key,
                method == COT.name,
                _score(result, method),
            )
            for result in results
            for method in {COT.name, result.spec.settings.method}
        ]
        self.verdict = self._rule.observe(pl.DataFrame(rows, _SCORES, orient="row"))
        return self.verdict is not None


def early_stop_for(tonight: Tonight, target: str) -> StopWhenSettled | None:
    """A target's stop, or None if it must be asked everything since questions lack a baseline."""
    references = tonight.references(target)
    if references.by_role and not references.with_new_questions:
        return StopWhenSettled(tonight, target, references)
    if tonight.specs_of([target]):
        log.info("%s is asked every question, since some have no baseline.", target)
    return None


def _score(result: QuestionResult, method: str) -> float | None:
    """A method's main score, or None if the question failed or has no gold."""
    if result.has_failed or result.is_correct.get(method) is None:
        return None
    scores = result.scores[method]
    return scores[0].value if scores else float(bool(result.is_correct[method]))
