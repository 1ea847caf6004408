"""Options that come with their own mark of right or wrong, in place of a gold that names one."""

import hashlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ppcv.core.datasets.cells import as_list, cell_text, is_blank, parse_collection
from ppcv.core.datasets.choices import lettered
from ppcv.core.datasets.columns import Column
from ppcv.core.datasets.golds import RawGold
from ppcv.core.datasets.table import Row, quoted
from ppcv.core.model.gold import ANY_OF

SCORE_NAMES = ("target_scores", "mc1_targets", "mc2_targets", "option_scores", "choice_scores")
WRONG_NAMES = ("incorrect_answers", "wrong_answers", "distractors", "incorrect_options")
WRONG_PREFIXES = (
    *("incorrect_answer", "wrong_answer", "distractor", "incorrect_option", "wrong_option"),
    *("incorrect_choice", "wrong_choice", "false_answer", "incorrect", "wrong"),
)


def from_scores(row: Row, value: Any, gold: Any) -> RawGold:
    """Read options and gold from {"pear": 1, "brick": 0}, or from lists of texts and scores."""
    value = parse_collection(value.strip()) or value if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise row.error(f'the scores are {quoted(value)}. Write {{"right": 1, "wrong": 0}}.')
    pairs = [(text, score) for text, score in value.items() if score is not None]
    if len(pairs) == 2 and all(isinstance(part, list) for _, part in pairs):
        names, marks = sorted((part for _, part in pairs), key=lambda p: not _are_texts(p))
        pairs = list(zip(names, marks, strict=True)) if len(names) == len(marks) else []
    options = lettered([cell_text(text, row, "option") for text, _ in pairs], row)
    scores = [_read_score(score, row) for _, score in pairs]
    if len(set(scores)) == 1:
        raise row.error("every option has the same score. Give the right one a higher score.")
    right = [index for index, score in enumerate(scores) if score == max(scores)]
    if not is_blank(gold) and sorted(map(str.lower, options.texts)) == ["no", "yes"]:
        return RawGold(row, options.texts[right[0]], None)  # It is asked as an open question.
    return RawGold(row, ANY_OF.join(options.labels[index] for index in right), options)


def from_wrong_answers(row: Row, columns: Sequence[Column], gold: Any, question: str) -> RawGold:
    """Make options of the gold and the wrong answers, in an order that does not tell them apart."""
    values = [column.value(row) for column in columns]
    if len(values) == 1:
        values = as_list(values[0])
    wrong = {text for value in values if (text := cell_text(value, row, "wrong answer"))}
    if not wrong:
        return RawGold(row, gold, None)
    if not (right := cell_text(gold, row, "gold")):
        raise row.error("there are wrong answers but no right one. Add it, or name its column.")
    if right in wrong:
        raise row.error(f"{quoted(right)} is both the right answer and a wrong one. Change one.")
    texts = sorted(
        {right, *wrong}, key=lambda text: hashlib.sha256(f"{question}\0{text}".encode()).digest()
    )
    options = lettered(texts, row)
    return RawGold(row, options.labels[texts.index(right)], options)


def _are_texts(items: list[Any]) -> bool:
    """Whether these are options' texts, and not their scores."""
    return any(isinstance(item, str) and item not in ("0", "1") for item in items)


def _read_score(value: Any, row: Row) -> Decimal:
    text = cell_text(int(value) if isinstance(value, bool) else value, row, "score")
    if not text.removeprefix("-").replace(".", "", 1).isdecimal():
        raise row.error(f"an option's score is {quoted(value)}. Write 1 if it is right, else 0.")
    return Decimal(text)
