"""The one object that stages use to find answers, compare them and score them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TypedDict, Unpack

from ppcv.core.model.kind import Kind
from ppcv.core.model.question import Question
from ppcv.core.scoring.choices import extract_choice
from ppcv.core.scoring.comparison import are_same, are_same_words, is_words
from ppcv.core.scoring.json_values import canonical, extract_json
from ppcv.core.scoring.maths import extract_maths, is_right_value
from ppcv.core.scoring.options import Options, options_of
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.run_on import find_run_on
from ppcv.core.scoring.spelling import as_spreadsheet_date
from ppcv.core.scoring.statements import ANY_OF, Extraction, visible_text
from ppcv.core.scoring.text import extract_text
from ppcv.core.scoring.units import read_quantity, unit_after
from ppcv.core.scoring.user_functions import UserExtractor, UserScorer

# Raise this whenever a change can alter an extraction or a verdict.
GRADER_VERSION = 3
_READERS = {"math": extract_maths, "text": extract_text, "json": extract_json}


class Asked(TypedDict, total=False):
    """How a question was asked. With options or labels, its kind is choice."""

    kind: Kind | None
    choices: Sequence[str]
    labels: Sequence[str]
    is_multi_select: bool


@dataclass(frozen=True)
class Graded:
    answer: str | None
    # None where there is nothing to score it by.
    is_correct: bool | None


def asked_as(question: Question) -> Asked:
    return Asked(
        kind=question.kind,
        choices=question.choices,
        labels=question.labels,
        is_multi_select=question.is_multi_select,
    )


def kind_of(gold: str) -> Kind:
    """The kind that a gold's own form suggests."""
    gold = gold.split(ANY_OF)[0].strip()
    if re.match(r'\{|\[[\s\[]*["{\]tfn]', gold) and canonical(gold):
        return "json"
    return "text" if is_words(gold) else "math"


class Grader:
    """Every method is thread-safe.

    `extractor` and `scorer` name a user's functions, as "module:function" or "file.py:function".
    A file is looked for in `base_dir`.
    """

    def __init__(
        self,
        extractor: str | None = None,
        base_dir: Path | None = None,
        *,
        scorer: str | None = None,
    ) -> None:
        self._extractor = UserExtractor(extractor, base_dir or Path.cwd()) if extractor else None
        self.scorer = UserScorer(scorer, base_dir or Path.cwd()) if scorer else None
        digests = [each.digest for each in (self._extractor, self.scorer) if each]
        self.version = "+".join([str(GRADER_VERSION), *digests])

    def extract(
        self, response: str, *, is_truncated: bool = False, **asked: Unpack[Asked]
    ) -> Extraction | None:
        """The response's answer. A truncated one has an answer only if it had fully stated it."""
        kind, options = asked.get("kind") or "math", _options(asked)
        if self._extractor:
            text = visible_text(response)
            written = self._extractor(text.lstrip("\n"), asked.get("choices", ()))
            return _locate((written or "").strip(), text, kind, options, is_truncated)
        return _extract(response, kind, options, is_truncated)

    def grade(
        self,
        response: str,
        gold: str | None,
        *,
        unit: str | None = None,
        is_truncated: bool = False,
        row: Mapping[str, object] | None = None,
        **asked: Unpack[Asked],
    ) -> Graded:
        """The answer by the question's kind, and whether the response is right by the gold's form.

        `unit` is the gold's, where a column holds it. `row` is for the scorer.
        """
        kind, options = asked.get("kind") or kind_of(gold or "0"), _options(asked)

        def read_as(form: Kind) -> Extraction | None:
            return self.extract(response, is_truncated=is_truncated, **asked | {"kind": form})

        def is_right(one: str) -> bool:
            form = kind if options else _form_of(one, kind)
            if (own := read_as(form)) and _matches(own, one, form, options, unit):
                return True
            if not options and (day := as_spreadsheet_date(one)):
                return is_right(day)
            # "AC/DC" and "C++" only look like formulas.
            stated = form == "math" and not (options or read_quantity(one)) and read_as("text")
            return bool(stated and one.strip(" .") in stated.readings)

        answer = own.answer if (own := read_as(kind)) else None
        if self.scorer:
            return Graded(answer, self.scorer(row or {}, visible_text(response).lstrip("\n")))
        return Graded(answer, None if gold is None else any(map(is_right, gold.split(ANY_OF))))

    def are_equal(self, answer: str | None, other: str | None, *, kind: Kind | None = None) -> bool:
        """Symmetric but not transitive. A missing answer equals nothing, not even another."""
        if not answer or not other or answer == other or kind in ("choice", "json", "judged"):
            return bool(answer) and answer == other
        if kind == "text" and not all(_form_of(each, kind) == "math" for each in (answer, other)):
            return are_same_words(answer, other)
        return are_same(answer, other)

    def is_correct(self, answer: str | None, gold: str, **asked: Unpack[Asked]) -> bool:
        """Whether a bare answer, such as a rule's pick, matches a gold."""
        kind, options = asked.get("kind") or "math", _options(asked)
        return answer is not None and any(
            _matches(Extraction(answer, 0), one, _form_of(one, kind), options, None)
            for one in gold.split(ANY_OF)
        )


# A question's responses are read for the search, for the votes and for the score.
@lru_cache(maxsize=512)
def _extract(response: str, kind: Kind, options: Options | None, is_cut: bool) -> Extraction | None:
    text = visible_text(response)
    if kind == "judged":
        return Extraction(text.strip(), 0) if text.strip() and not is_cut else None
    read = partial(extract_choice, options=options) if options else _READERS.get(kind, extract_text)
    end = find_run_on(response, text, partial(read, is_truncated=False))
    return read(text[:end], is_truncated=is_cut and end is None)


def _options(asked: Asked) -> Options | None:
    choices, labels = asked.get("choices", ()), asked.get("labels", ())
    is_multi_select = asked.get("is_multi_select", False)
    return options_of(choices, labels, is_multi_select) if choices or labels else None


def _form_of(gold: str, kind: Kind) -> Kind:
    if kind == "json" and canonical(gold):
        return kind
    is_code = kind == "text" and re.fullmatch(r"0\d+", gold)  # Its zeros count.
    return "text" if is_code else kind_of(gold)


def _matches(
    found: Extraction, gold: str, form: Kind, options: Options | None, unit: str | None
) -> bool:
    if options:
        label = options.resolve(gold)
        return label is not None and label == options.resolve(found.answer)
    if form == "json":
        return canonical(found.answer) == canonical(gold)
    if form == "text":
        return any(are_same_words(reading, gold) for reading in found.readings)
    return is_right_value(found, gold, unit)


def _locate(
    written: str, text: str, kind: Kind, options: Options | None, is_truncated: bool
) -> Extraction | None:
    """Turn what a user's extractor returned into an extraction."""
    if not written or (is_truncated and text.rstrip(".,").endswith(written)):
        return None
    start = max(0, text.rfind(written))
    if options or kind != "math":
        known = options.resolve(written) if options else kind == "json" and canonical(written)
        return Extraction(known or written, start)
    answer = plain_form(written)
    return (
        Extraction(answer, start, unit_after(written) if read_quantity(answer) else "")
        if answer
        else None
    )
