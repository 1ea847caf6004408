"""The product's Grader over plain strings, for tables of responses and golds."""

from string import ascii_uppercase
from types import SimpleNamespace

from ppcv.core.model.question import GoldQuestion, Question
from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Response
from ppcv.core.scoring import Grader, kind_of


def _question(kind=None, choices=(), labels=(), question="", **fields):
    labels = tuple(labels or ascii_uppercase[: len(choices or ())])
    return Question("q", question, tuple(choices or ()), labels, kind=kind or "math", **fields)


def _response(text, is_truncated):
    return Response("cot", 0, 0, text, "length" if is_truncated else "eos", 0, 0, False)


class TextGrader:
    """`asked` may be kind, choices, labels, is_multi_select, unit, tools and question."""

    def __init__(self, **settings):
        self.grader = Grader.of(Settings(**settings))

    def extract(self, response, *, is_truncated=False, **asked):
        return self.grader.find_answer(_question(**asked), _response(response, is_truncated))

    def grade(self, response, gold, *, is_truncated=False, kind=None, row=None, **asked):
        """With no kind, the gold's own form decides it."""
        question = _question(kind or kind_of(gold or "0"), **asked)
        graded = self.grader.grade(
            GoldQuestion(question, gold, row=row or {}), _response(response, is_truncated)
        )
        return SimpleNamespace(
            answer=graded.answer and graded.answer.answer,
            is_correct=graded.is_correct,
            scores=dict(graded.scores),
            error=graded.error,
        )

    def are_equal(self, answer, other, **asked):
        return self.grader.agree(_question(**asked), answer, other)

    def is_correct(self, answer, gold, **asked):
        """Whether a bare answer, such as a rule's pick, matches a gold."""
        asked = GoldQuestion(_question(**asked), gold)
        return (
            answer is not None and self.grader.grade(asked, Response.of_answer(answer)).is_correct
        )
