"""The kinds whose answer is a short part of the response: math, text, json and choice."""

import re

from ppcv.core.model.gold import ANY_OF
from ppcv.core.model.question import Question
from ppcv.core.model.score import Score, Scores
from ppcv.core.model.settings.prompts import THINK_THEN_END, ChoicePrompt, ParaphrasePrompt, Prompts
from ppcv.core.scoring.choices import extract_choice
from ppcv.core.scoring.comparison import are_same, are_same_words, is_words
from ppcv.core.scoring.json_values import canonical, extract_json, share_of_right_fields
from ppcv.core.scoring.kinds.base import Kind, Submission
from ppcv.core.scoring.maths import extract_maths, is_right_value
from ppcv.core.scoring.options import Options, options_of
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.run_on import extract_before_run_on
from ppcv.core.scoring.sentence_answers import narrow_to_answer
from ppcv.core.scoring.short_answers import is_right_text
from ppcv.core.scoring.spelling import as_spreadsheet_date
from ppcv.core.scoring.statements import Extraction, find_statements
from ppcv.core.scoring.text import extract_text
from ppcv.core.scoring.units import read_quantity, unit_after
from ppcv.core.scoring.unsolved import keep_unreduced, restates_problem


class _ByGoldForm(Kind):
    """Each gold is compared by its own form, so a name in a set of sums is compared as text."""

    def form_of(self, gold: str) -> Kind:
        """The kind by whose rules this gold is compared."""
        return _suggested_by(gold)

    def matches(self, submission: Submission, gold: str) -> bool:
        form, question = self.form_of(gold), submission.question
        if form is TEXT:
            return _is_stated(submission, gold)
        found = submission.answer_as(form)
        if form is JSON:
            return found is not None and canonical(found.answer) == canonical(gold)
        if found and is_right_value(found, gold, question.unit):
            return not restates_problem(found.answer, question.text, gold)
        if date := as_spreadsheet_date(gold):
            return self.matches(submission, date)
        # "AC/DC" and "C++" only look like formulas, and a year may be stated in a sentence.
        return (self is TEXT or not read_quantity(gold)) and _is_stated(submission, gold)


class Math(_ByGoldForm):
    name = "math"

    def paraphrase_prompt(self, prompts: Prompts) -> ParaphrasePrompt:
        return prompts.math_paraphrase

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        found = extract_before_run_on(text, extract_maths, is_truncated)
        if found and is_words(found.answer) and not find_statements(text):  # "Ann is taller."
            return TEXT.find_answer(question, text, is_truncated)
        return found and keep_unreduced(found, text, question.text)

    def normalize(self, question: Question, written: str, start: int) -> Extraction | None:
        if not (answer := plain_form(written)):
            return None
        return Extraction(answer, start, unit_after(written) if read_quantity(answer) else "")

    def agree(self, question: Question, answer: str, other: str) -> bool:
        if not are_same(answer, other):
            return False
        asked = question.text
        return restates_problem(answer, asked, other) == restates_problem(other, asked, answer)


class Text(_ByGoldForm):
    name = "text"

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        found = extract_before_run_on(text, extract_text, is_truncated)
        return found and narrow_to_answer(found, text, question.text)

    def form_of(self, gold: str) -> Kind:
        is_code = re.fullmatch(r"0\d+", gold)  # The leading zeros of "007" count.
        return self if is_code else super().form_of(gold)

    def agree(self, question: Question, answer: str, other: str) -> bool:
        are_values = self.form_of(answer) is MATH and self.form_of(other) is MATH
        return MATH.agree(question, answer, other) if are_values else are_same_words(answer, other)


class Json(_ByGoldForm):
    name = "json"

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        return extract_before_run_on(text, extract_json, is_truncated)

    def normalize(self, question: Question, written: str, start: int) -> Extraction:
        return Extraction(canonical(written) or written, start)

    def form_of(self, gold: str) -> Kind:
        return self if canonical(gold) else super().form_of(gold)

    def score(self, submission: Submission, gold: str | None) -> Scores:
        [whole] = super().score(submission, gold)
        found, aliases = submission.answer_as(self), (gold or "").split(ANY_OF)
        shares = [share_of_right_fields(found.answer, each) for each in aliases if found]
        return whole, Score("fields", max([whole.value, *shares]))


class Choice(Kind):
    name = "choice"

    def template(self, prompts: Prompts, question: Question, *, is_scored: bool = False) -> str:
        template = prompts.choice.template
        if template != _DEFAULT_CHOICE_TEMPLATE:
            return template
        if is_scored:
            return "Question: {question}\nAnswer:"
        if not question.choices:
            return "{question}\n\n" + THINK_THEN_END + "one of these: {choices}."
        if question.is_multi_select:
            wanted = "the labels of all the right options."
            return "{question}\n{choices}\n\n" + THINK_THEN_END + wanted
        return template

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        def extract(visible: str, *, is_truncated: bool) -> Extraction | None:
            return extract_choice(visible, options=_options(question), is_truncated=is_truncated)

        return extract_before_run_on(text, extract, is_truncated)

    def normalize(self, question: Question, written: str, start: int) -> Extraction:
        return Extraction(_options(question).resolve(written) or written, start)

    def matches(self, submission: Submission, gold: str) -> bool:
        options, found = _options(submission.question), submission.answer_as(self)
        label = options.resolve(gold)
        return found is not None and label is not None and label == options.resolve(found.answer)


MATH, TEXT, JSON, CHOICE = Math(), Text(), Json(), Choice()
_DEFAULT_CHOICE_TEMPLATE = ChoicePrompt().template


def kind_of(gold: str) -> str:
    """The name of the kind that a gold's own form suggests: json, text or math."""
    return _suggested_by(gold.split(ANY_OF)[0]).name


def _suggested_by(gold: str) -> Kind:
    """The kind that a gold's own form suggests: JSON, text or math."""
    gold = gold.strip()
    if re.match(r'\{|\[[\s\[]*["{\]tfn]', gold) and canonical(gold):
        return JSON
    return TEXT if is_words(gold) else MATH


def _is_stated(submission: Submission, gold: str) -> bool:
    """Whether the response, read as text, gives this gold."""
    found = submission.answer_as(TEXT)
    return found is not None and is_right_text(found, gold, submission.question.text)


def _options(question: Question) -> Options:
    return options_of(question.choices, question.labels, question.is_multi_select)
