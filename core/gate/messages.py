"""A verdict's message: what was found, and then what would settle it or what to do."""

from collections.abc import Iterator, Sequence

from ppcv.core.gate.inputs import Reference, Rules
from ppcv.core.gate.outcomes import Outcomes
from ppcv.core.gate.records import SetOutcome
from ppcv.core.gate.wording import change_sentence, counted, points
from ppcv.core.model.check import ACCURACY, Check
from ppcv.core.model.method import COT
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line

_ACCEPT = "accept the new results with `ppcv baseline {suite}`"
_NO_GOLDS = "The questions have no golds, so only drift can be gated."
# What a set's message says where it does not rest on a check. {change} is its accuracy's change.
_OBSTACLES = {
    "mixed": "The model changed during run {mixed_run_id}, so its scores mix two models.",
    "nothing shared": "The runs share no question that has a gold, so there is nothing to test.",
    "no golds": f"{_NO_GOLDS} Set fail_on_drift.",
    "only drift": _NO_GOLDS,
    "not asked": (
        "{cached:,} of the new run's {compared:,} responses came from the cache, so they say "
        "nothing about the model as it is now. Run it again with --fresh."
    ),
    "questions left out": (
        f"{{change}} But {{lost}}, so this cannot pass. Restore the questions, or {_ACCEPT}."
    ),
    "base spoiled": (
        "{change} But today's golds or scorer reject most of the baseline's right answers; it "
        "used to score {stored_base_accuracy:.1%}. Check the golds and the scorer, or "
        f"{_ACCEPT}."
    ),
    "new questions": (
        "{change} Only {compared:,} of the {questions:,} questions have a baseline, which is "
        f"too few for a pass. Compare with a run that has them, or {_ACCEPT}."
    ),
    "limit not measured": (
        "{change} But one side did not record what `limits` needs, so it could not be checked. "
        f"Remove that limit, or {_ACCEPT}."
    ),
    "unfit": (
        "{flaw}, so this set was not stored as a baseline. Check the model, max_tokens and the "
        "golds. To store it anyway, use `ppcv baseline {suite}`."
    ),
    "first run": "{own_accuracy} Nothing was compared. Later nights are compared with this one.",
    "no baseline": (
        "{own_accuracy} There is no baseline to compare with, so this cannot pass. Use --against "
        "with a model or a baseline file, or keep the database between jobs."
    ),
    "reference": "{own_accuracy} The other models are compared with this one.",
    "reference broken": (
        "{own_accuracy} That is so low that any other model would pass against this one. Check "
        "its server."
    ),
    "with suite": "{change} This set is too small to judge by itself, and the suite passed.",
    "suite unsettled": "{change} {doubt}",
    "suite regressed": "{change} {doubt} Taken together, the sets show a regression.",
}
# A gate with a wider margin would pass almost any model.
_WIDEST_MARGIN_OFFERED = 0.15
_FIRST_RUNS = ("first run", "no baseline", "reference", "reference broken")


class Messages:
    """The messages of one model's verdict and of its sets."""

    def __init__(self, outcomes: Outcomes, references: Sequence[Reference], rules: Rules) -> None:
        self._outcomes, self._rules = outcomes, rules
        self._labels = {each.role: each.label for each in references}

    def of_set(self, own: SetOutcome) -> str:
        """What a set's verdict rests on, and then why its run is unfinished, if it is."""
        runs, check = self._outcomes.runs, self._outcomes.cited.get(own.position)
        unfinished = (
            _unfinished_sentence(runs[own.unfinished_run_id]) if own.unfinished_run_id else ""
        )
        example = f"Question {own.first_error}" if own.first_error else ""
        if own.reason == "incomplete":
            said = ""
        elif own.reason == "graded differently":
            said = self._other_grading(own)
        elif own.reason in ("unfit", "no baseline") and (against := self._labels.get("baseline")):
            said = f"{against} has no results for this set, so it cannot pass. Add them there."
            said = f"{_accuracy_sentence([own])} But {said}"
        elif own.reason == "unfit" and self._rules.needs_comparison:
            said = (
                f"{_accuracy_sentence([own])} There is no baseline to compare with, so this cannot "
                f"pass. {_why_unfit(own)}, so these results were not stored as a baseline. Use "
                "--against with a model or a baseline file."
            )
        elif check and own.reason not in _OBSTACLES:
            said = self._finding(check, own.reason, decides=self._outcomes.model.entry == own.entry)
            if len(self._outcomes.sets) == 1:
                said = _joined(self._lead_in(check), said)
        else:
            said = _OBSTACLES[own.reason].format(
                **vars(own),
                suite=runs[own.run_id].suite or "SUITE",
                change=f"{self._change(check)}." if check else "",
                doubt=self._doubt(check) if check else "",
                lost=_lost_questions(own),
                flaw=_why_unfit(own),
                own_accuracy=_accuracy_sentence([own]),
            )
        return _joined(said, unfinished, example)

    def of_model(self) -> str:
        """For a model of several sets: the finding that decided, and then the rest in brief."""
        model, sets = self._outcomes.model, self._outcomes.sets
        check = self._outcomes.cited.get(model.position)
        alike = [own for own in sets if own.reason == model.reason]
        reasons = {own.reason for own in sets}
        if self._rules.needs_comparison and not self._labels.get("baseline"):
            reasons = {"no baseline" if reason == "unfit" else reason for reason in reasons}
        if len(reasons) == 1 and (shared := reasons.pop()) in _FIRST_RUNS:
            return _OBSTACLES[shared].format(own_accuracy=_accuracy_sentence(sets))
        if model.entry is None:
            said = self._finding(check, model.reason, decides=True) if check else ""
        else:
            [own] = [each for each in sets if each.entry == model.entry]
            others = (
                f"The same holds for {counted(len(alike) - 1, 'more set')}." if alike[1:] else ""
            )
            said = self.of_set(own)
            said = _joined(f"In {own.entry}, {said[:1].lower()}{said[1:]}", others)
        if lead := self._lead_in(check):
            return _joined(lead, said)
        overall = next((c for c in self._outcomes.checks if c.is_accuracy and not c.entry), None)
        is_whole = not any(own.unfinished_run_id for own in sets)
        rest = ""
        if overall and overall != check and is_whole:
            rest = f"{self._change(overall)}."
            if overall.finding != "significant drop":
                rest += " That overall drop is not significant." * (overall.difference < 0)
                if model.reason == "significant drop" and check and check.scope != "all":
                    rest += f" But a regression in one {check.scope} is enough to fail."
        return _joined(said, rest)

    def notes(self) -> Iterator[str]:
        """Sentences that follow a model's message, where they apply."""
        outcomes = self._outcomes
        deciding = outcomes.cited.get(outcomes.model.position)
        if deciding and deciding.is_accuracy and deciding.gate == "regression":
            yield from _worst_part(deciding, outcomes.checks)
        shrunk = [check for check in outcomes.checks if check.finding == "gain shrank"]
        for check in sorted(shrunk, key=lambda check: check.scope != "all")[:1]:
            where = f" on {one_line(check.subject)}" if check.scope == "set" else ""
            yield (
                f"The gain{where} is {100 * check.base_mean:.1f} points as the questions were "
                f"first worded, and {100 * check.new_mean:.1f} over their paraphrases. One "
                "possible cause is that these questions leaked into the training data."
            )
        if any(own.is_sample for own in outcomes.sets):
            asked = sum(own.finished for own in outcomes.sets)
            total = sum(outcomes.runs[own.run_id].questions for own in outcomes.sets)
            yield f"The verdict was certain after {asked:,} of {total:,} questions."
        for name in outcomes.unknown_slices:
            yield f"No set has the column '{one_line(name)}' that `slices` names."

    def _lead_in(self, check: Check | None) -> str:
        """The overall change, if a doubt about one set or slice is what prevents a pass."""
        outcomes = self._outcomes
        overall = next((c for c in outcomes.checks if c.is_accuracy and c.scope == "all"), None)
        is_doubt = outcomes.model.reason in ("likely drop", "collapsed")
        is_whole = not any(own.unfinished_run_id for own in outcomes.sets)
        if is_doubt and is_whole and overall and check and check.questions < overall.questions:
            but = f" One {check.scope} prevents a pass." * (overall.gate == "pass")
            return f"{self._change(overall)}.{but}"
        return ""

    def _change(self, check: Check) -> str:
        """A check's change and its sets or slice. An unusual method or reference is named too."""
        where = ""
        if check.scope == "slice":
            where = f" on {one_line(f'{check.column_name}={check.value}', 100)}"
        elif check.entry is None:
            parts = {c.entry for c in self._outcomes.checks if c.metric == check.metric} - {None}
            where = f" on {parts.pop()}" if len(parts) == 1 else f" over {len(parts) or 'all'} sets"
        main = {row["method"] for row in self._outcomes.methods[check.entry] if row["is_main"]}
        if check.metric == ACCURACY and len(main) == 1 and main != {COT.name}:
            where = f" ({main.pop()}){where}"
        said = change_sentence(check, where)
        label = self._labels.get(check.reference)
        if check.reference == "baseline" and not label:
            return said
        return f"{said}, compared with {one_line(label or 'the ' + check.reference)}"

    def _finding(self, check: Check, reason: str, *, decides: bool) -> str:
        """The message of a verdict that rests on this check."""
        change, margin = self._change(check), points(check.margin or 0)
        if check.margin and check.margin < self._rules.margin and self._is_reworded(check):
            margin = f"{100 * check.margin:.1f} points after allowing for invalid paraphrases"
        missed = self._missed_level(check)
        match reason:
            case "significant drop":
                # A very large drop's p-value underflows to 0.
                p_value = f"= {check.p_value:.2g}" if check.p_value else "< 1e-300"
                return f"{change}. The drop is significant (p {p_value})."
            case "over limit":
                return f"{change}. The limit is {check.ratio_limit:g} times the baseline's."
            case "near limit":
                return (
                    f"{change}. That is over the limit of {check.ratio_limit:g} times the "
                    f"baseline's, but may be chance ({missed}). More questions would settle it."
                )
            case "none broke":
                return f"{change}. It passes because no answer broke."
            case "within margin":
                return f"{change}. The interval rules out a loss of more than {margin}."
            case "nothing to lose":
                return (
                    f"{change}. The baseline's accuracy is too low to show a drop of "
                    f"{margin}. Choose a better baseline, or easier questions."
                )
            case "likely drop":
                said = f"The drop is large, but may be chance ({missed})."
            case "collapsed":
                said = f"Most right answers broke, but there are too few to be sure ({missed})."
            case _ if -check.difference > (check.margin or 0):
                size = counted(check.questions, "question")
                said = f"With only {size}, ppcv cannot tell whether that drop is real or chance."
            case _:
                said = "That may be chance. " * (check.difference < 0)
                said += f"But with only {counted(check.questions, 'question')}, ppcv cannot rule "
                said += f"out a loss of {margin}."
        return _joined(f"{change}.", said, self._remedy(check) if decides else "")

    def _doubt(self, check: Check) -> str:
        """Why a set's own check settles nothing."""
        if check.ci_high < 0 and check.p_value >= (check.level or 0):
            return f"This set's drop is not significant ({self._missed_level(check)})."
        return (
            "This set's change is not significant."
            if check.difference
            else "This set is too small to judge by itself."
        )

    def _missed_level(self, check: Check) -> str:
        said = f"p = {check.p_value:.2g}, and a regression needs p < {check.level or 0:.2g}"
        is_corrected = check.level and check.level < self._rules.alpha
        return f"{said} after correcting for multiple tests" if is_corrected else said

    def _is_reworded(self, check: Check) -> bool:
        """Whether the check's sets were scored over all wordings."""
        methods = self._outcomes.methods[check.entry]
        return any(row["method"] == "all-wordings" for row in methods)

    def _remedy(self, check: Check) -> str:
        """What would settle an inconclusive verdict."""
        model = self._outcomes.model
        if not model.questions_to_settle:
            return ""
        rounded = float(f"{model.questions_to_settle:.2g}")
        is_one_of_several_sets = check.entry and len(self._outcomes.sets) > 1
        where = (
            f" in that {check.scope}" if check.scope == "slice" or is_one_of_several_sets else ""
        )
        said = f"To settle it, you need about {rounded:,.0f} questions{where} in total"
        if (wider := model.margin_to_pass) and wider <= _WIDEST_MARGIN_OFFERED:
            said += (
                f". Or accept more uncertainty: margin = {wider:g} ({points(wider)}) gives a pass"
            )
        rewording = ' Running both models with method = "all-wordings" also narrows the interval.'
        return f"{said}.{rewording * model.may_reword}"

    def _other_grading(self, own: SetOutcome) -> str:
        """How the two sides were graded, and how to grade them alike."""
        assert own.other_grading
        base, new = own.other_grading["base"], own.other_grading["new"]
        remedy = self._outcomes.refusals.get(own.entry) or (
            "Import both logs with the same --score, or let ppcv grade each imported run with "
            "`ppcv rerun RUN --stage decide`."
        )
        return f"The baseline was graded by '{base}', and the new run by '{new}'. {remedy}"


def _worst_part(whole: Check, checks: Sequence[Check]) -> Iterator[str]:
    """Name the set or slice that fell most clearly, if it fell further than the whole."""
    parts = [
        check
        for check in checks
        if check.metric == whole.metric
        and check.is_gated
        and check.ci_high < 0
        and check.difference < whole.difference
        and whole.entry in (None, check.entry)
    ]
    if part := min(parts, key=lambda c: (c.gate != "regression", c.ci_high), default=None):
        subject = one_line(part.subject, 100)
        if part.scope == "slice" and (where := subject.partition(": "))[0] == part.entry:
            subject = f"the {where[2]} questions of {where[0]}"
        yield f"In {subject}, accuracy fell from {part.base_mean:.1%} to {part.new_mean:.1%}."


def _unfinished_sentence(run: RunInfo) -> str:
    return f"Run {run.run_id} is {run.status}, and only complete runs can pass. {run.message or ''}"


def _lost_questions(own: SetOutcome) -> str:
    """A clause on the base's questions that the new run lacks."""
    if own.missing is None:
        return "one of the baseline's sets is missing from the suite"
    return f"{own.missing:,} of the baseline's {own.base_questions:,} questions were not compared"


def _why_unfit(own: SetOutcome) -> str:
    """Why a run cannot serve as a baseline, as the start of a sentence."""
    if own.unanswered_share:
        return f"{own.unanswered_share:.0%} of the responses have no answer"
    return "No answer is right"


def _accuracy_sentence(sets: Sequence[SetOutcome]) -> str:
    if not (questions := sum(own.questions for own in sets)):
        return "The questions have no golds."
    accuracy = sum(own.questions * (own.accuracy or 0) for own in sets) / questions
    within = f" in {len(sets)} sets" if sets[1:] else ""
    said = f"Accuracy is {accuracy:.1%} on {counted(questions, 'question')}{within}."
    has_more_rows = sum(own.finished for own in sets) > questions
    return said + " Only distinct questions that have a gold are counted." * has_more_rows


def _joined(*sentences: str) -> str:
    return one_line(" ".join(sentences))
