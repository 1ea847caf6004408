"""The one object that stages use to extract and compare answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppcv.core.answers.choices import extract_choice
from ppcv.core.answers.comparison import are_same
from ppcv.core.answers.maths import extract_maths
from ppcv.core.answers.numerals import read_plain_number
from ppcv.core.answers.options import Options, options_of
from ppcv.core.answers.plain import last_side, plain_form
from ppcv.core.answers.run_on import find_run_on
from ppcv.core.answers.statements import ANY_OF, Extraction, visible_text
from ppcv.core.answers.user_extractor import UserExtractor
from ppcv.core.model.kind import Kind

# Raise this whenever a change can alter an extraction or a verdict.
GRADER_VERSION = 2


def kind_of(gold: str) -> Kind:
    """The kind that a gold's own form suggests."""
    gold = gold.split(ANY_OF)[0].strip()
    if re.match(r'\{\s*"|\[\s*["{]', gold):
        return "json"
    is_formula = "\\" in gold or not re.search(r"[^\W\d]{2}", gold)
    return "math" if is_formula or read_plain_number(plain_form(gold)) else "text"


@dataclass(frozen=True)
class Graded:
    answer: str | None
    # None where there is nothing to score it by.
    is_correct: bool | None


class Grader:
    """Extracts and compares answers. Every method is thread-safe.

    `extractor` names a user's function, as "module:function" or "file.py:function", to take the
    place of the built-in extraction. A file is looked for in `base_dir`.
    """

    def __init__(
        self,
        extractor: str | None = None,
        base_dir: Path | None = None,
        *,
        scorer: str | None = None,
    ) -> None:
        self._extractor = UserExtractor(extractor, base_dir or Path.cwd()) if extractor else None
        digest = f"+{self._extractor.digest}" if self._extractor else ""
        self.version = f"{GRADER_VERSION}{digest}"

    def extract(
        self,
        response: str,
        *,
        kind: Kind | None = None,
        choices: Sequence[str] = (),
        labels: Sequence[str] = (),
        is_multi_select: bool = False,
        is_truncated: bool = False,
    ) -> Extraction | None:
        """The response's answer. A truncated one has an answer only if it had fully stated it."""
        text = visible_text(response)
        options = options_of(choices, labels) if choices or labels else None
        if self._extractor:
            written = self._extractor(text.lstrip("\n"), choices)
            return _locate(written or "", text, options, is_truncated)

        def read(part: str, is_cut: bool = False) -> Extraction | None:
            if options:
                return extract_choice(part, options, is_truncated=is_cut)
            return extract_maths(part, is_truncated=is_cut)

        end = find_run_on(response, text, read)
        return read(text, is_truncated) if end is None else read(text[:end])

    def grade(
        self,
        response: str,
        gold: str | None,
        *,
        kind: Kind | None = None,
        choices: Sequence[str] = (),
        labels: Sequence[str] = (),
        is_truncated: bool = False,
        row: Mapping[str, object] | None = None,
    ) -> Graded:
        found = self.extract(response, choices=choices, labels=labels, is_truncated=is_truncated)
        answer = found.answer if found else None
        if gold is None:
            return Graded(answer, None)
        return Graded(answer, self.is_correct(answer, gold, choices=choices, labels=labels))

    def are_equal(self, answer: str | None, other: str | None, *, kind: Kind | None = None) -> bool:
        """Symmetric but not transitive. A missing answer equals nothing, not even another."""
        return answer is not None and other is not None and are_same(answer, other)

    def is_correct(
        self,
        answer: str | None,
        gold: str,
        *,
        kind: Kind | None = None,
        choices: Sequence[str] = (),
        labels: Sequence[str] = (),
    ) -> bool:
        """Whether an extracted answer matches a gold, written as people write it."""
        if answer is None:
            return False
        if ANY_OF in gold:
            golds = gold.split(ANY_OF)
            return any(self.is_correct(answer, g, choices=choices, labels=labels) for g in golds)
        if choices or labels:
            options = options_of(choices, labels)
            label = options.resolve(gold)
            return label is not None and label == options.resolve(answer)
        # "a + b = 5" answers a question whose gold is 5, though 5 is not that equation.
        is_worked = "=" in answer and "=" not in gold and "," not in answer.rpartition("=")[0]
        return are_same(answer, gold) or (is_worked and are_same(last_side(answer), gold))


def _locate(
    written: str, text: str, options: Options | None, is_truncated: bool
) -> Extraction | None:
    """Turn what a user's extractor returned into an extraction."""
    written = written.strip()
    answer = (options.resolve(written) if options and written else None) or plain_form(written)
    may_be_split = is_truncated and text.rstrip(".,").endswith(written)
    if not answer or may_be_split:
        return None
    return Extraction(answer, max(0, text.rfind(written)))
