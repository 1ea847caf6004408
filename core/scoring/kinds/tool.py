"""The kind tool: the answer is the calls that the server's own parser found in the reply."""

import re
from collections.abc import Sequence

from ppcv.core.model.errors import InputError
from ppcv.core.model.method import Method
from ppcv.core.model.question import Question
from ppcv.core.model.score import CORRECT, Score, Scores
from ppcv.core.model.settings import Settings
from ppcv.core.model.tool_calls import ToolReply
from ppcv.core.scoring.kinds.base import Kind, Submission
from ppcv.core.scoring.statements import Extraction, visible_text
from ppcv.core.scoring.tool_calls import are_valid, calls_as_answer, match_calls, schemas_of


class Tool(Kind):
    name = "tool"
    unparsed_warning = (
        "A reply is empty, or has a tool call in its text that the server did not parse. Such "
        "replies count as wrong. Check that the server's tool parser is on and suits the model's "
        "chat template."
    )

    def find_answer(self, question: Question, text: str, is_truncated: bool) -> Extraction | None:
        """The calls as a JSON list, which is empty if the model answered in words instead."""
        reply = ToolReply.from_text(text) or ToolReply(text, ())
        if is_truncated or not (reply.calls or _is_prose(reply.content, question)):
            return None
        return Extraction(calls_as_answer(reply.calls), 0)

    def shown_to_user_code(self, text: str) -> str:
        return text

    def score(self, submission: Submission, gold: str | None) -> Scores:
        is_right = is_valid = False
        if found := submission.answer_as(self):
            is_right = match_calls(found.answer, gold or "[]")
            is_valid = are_valid(found.answer, submission.question.tools)
        return Score(CORRECT, float(is_right)), Score("valid", float(is_valid))

    def objection_to(self, method: Method) -> str | None:
        if not method.required_abilities:
            return None
        return "it works on a response's tokens, which a server's tool parser does not return"

    def check(self, settings: Settings, methods: Sequence[Method]) -> None:
        if settings.extractor:
            raise InputError(
                "With the kind tool, the server's parser finds the calls. Remove the extractor "
                "setting, or give another --kind."
            )
        super().check(settings, methods)


def _is_prose(content: str, question: Question) -> bool:
    """Whether a reply's text is an answer in words: neither empty nor an unparsed call."""
    text = visible_text(content).strip()
    names = "|".join(map(re.escape, schemas_of(question.tools)))
    call = (
        r"(?i:<\W?(?:tool[_▁ ]?call|function[= >])|\[TOOL_CALLS\])"
        rf"|[\"']name[\"']\s*:\s*[\"'](?:{names})[\"']|^\[?(?:{names})\("
    )
    return bool(text) and not re.search(call, text)
