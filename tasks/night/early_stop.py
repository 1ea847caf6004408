"""Stopping a model's sets once the answers so far settle its verdict (--until-settled)."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import polars as pl

from ppcv.core.gate import Verdict
from ppcv.core.gate.sequential import StoppingRule, asking_order
from ppcv.core.model.method import COT
from ppcv.core.runtime.specs import QuestionResult, RunSpec
from ppcv.core.store.gate_baselines import question_keys, slices_by_question
from ppcv.core.suites.baselines import References
from ppcv.tasks.night.tonight import Tonight

log = logging.getLogger(__name__)

_SEEN_OF_EACH_PART = 3
# With the default margin, no sample that passes is smaller.
_LEAST_SAMPLE = 64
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
        # The test still takes them in their turn, so asking them early does not bias it.
        parts = slices_by_question(tonight.database, references.run_ids("baseline"))
        early = _overlooked([[entry, *parts.get(key, ())] for entry, _, key in order])
        self._positions = {
            (entry, name): 0 if turn in early else turn
            for turn, (entry, name, _) in enumerate(order)
        }
        self._keeps_gains = tonight.against is None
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

    def is_borne_out(self, verdict: Verdict) -> bool:
        """Whether the gate's verdict on the sample agrees, and leaves no reason to ask the rest.

        A set or slice may have collapsed, or there may be a gain, which only a whole night keeps.
        """
        if verdict.gate != "pass" or self.verdict != "pass":
            return verdict.gate == self.verdict
        is_in_doubt = any(
            check.broken >= 2 and check.new_mean <= check.base_mean / 4
            for check in verdict.checks
            if check.is_score and check.is_gated
        )
        has_gained = self._keeps_gains and any(each.has_gained for each in verdict.sets)
        return not (is_in_doubt or has_gained)


def early_stop_for(tonight: Tonight, target: str) -> StopWhenSettled | None:
    """None if the target must be asked everything, since its questions are not its baseline's."""
    references, specs = tonight.references(target), tonight.specs_of([target])
    if not specs:
        return None
    if not references.by_role or references.with_new_questions:
        log.info("%s is asked every question, since some have no baseline.", target)
        return None
    # In a sample, the gate could not tell a set's removed questions from those not yet asked.
    asked = {key for spec in specs.values() for key in spec.questions["question_key"]}
    held = question_keys(tonight.database, references.run_ids("baseline")).values()
    if any(2 * len({*keys} - asked) > len({*keys}) for keys in held):
        log.info("%s is asked every question, since most of a baseline's set is gone.", target)
        return None
    return StopWhenSettled(tonight, target, references)


def _overlooked(parts: Sequence[Sequence[str]]) -> set[int]:
    """The turns to ask at once, so that a sample holds a few questions of each set and slice.

    `parts` has the names of those that hold each turn's question. At most one turn in 20 is chosen.
    """
    seen: Counter[str] = Counter()
    wanted = []
    for turn, names in enumerate(parts):
        rank = min(seen[name] for name in names)
        seen.update(names)
        if rank < _SEEN_OF_EACH_PART and turn >= _LEAST_SAMPLE:
            wanted.append((rank, turn))
    return {turn for _, turn in sorted(wanted)[: len(parts) // 20]}


def _score(result: QuestionResult, method: str) -> float | None:
    """A method's main score, or None if the question failed or has no gold."""
    if result.has_failed or result.is_correct.get(method) is None:
        return None
    scores = result.scores[method]
    return scores[0].value if scores else float(bool(result.is_correct[method]))
