"""Tables that start with their first question, and the names that their columns would have."""

import re
import string
from collections import Counter
from collections.abc import Sequence

from ppcv.core.datasets.table import Reading

_MOST = 0.8
_NUMBERED = re.compile(r"(?i)column_\d+")


def guess_names(rows: Sequence[Sequence[str]], reading: Reading, has_header: bool) -> list[str]:
    """The columns' names if the first of these rows is data, else none."""
    if reading.required != "question" or reading.reader:
        return []
    while all(len(row) > 1 and not row[-1] for row in rows):  # a separator at the end of each line
        rows = [row[:-1] for row in rows]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if any(map(_NUMBERED.match, reading.columns.values())) and not has_header:
        return [f"column_{number}" for number in range(1, width + 1)]
    first = rows[0]
    if "question" in reading.columns or len(first) != width or reading.roles_of(first[:1]):
        return []
    letters = list(string.ascii_lowercase[: max(0, width - 2)])
    # An option such as "text" or "input" can pass for a header, so this layout comes first.
    if len(letters) == width - 2 > 1 and _mostly([row[-1].lower() in letters for row in rows]):
        has_ids = _mostly([" " not in row[0] and _is_sentence("".join(row[1:2])) for row in rows])
        return [] if has_ids else ["question", *letters, "answer"]
    if has_header or width != 2 or reading.roles_of(first):
        return []
    are_numbers = [bool(re.search(r"\d", row[-1])) for row in rows]
    is_heading = not are_numbers[0] and _mostly(are_numbers[1:])
    are_questions = [_is_sentence(row[0]) for row in rows]
    return ["question", "answer"] if _mostly(are_questions) and not is_heading else []


def _mostly(truths: Sequence[bool]) -> bool:
    """Whether the first of these is true, and most of them are."""
    return bool(truths) and truths[0] and sum(truths) >= _MOST * len(truths)


def _is_sentence(text: str) -> bool:
    """Whether the text is long, has five words or more, or ends as a sentence or a sum does."""
    return len(text) > 30 or text.endswith(("?", "？", "。", "؟", ".", "=")) or text.count(" ") > 3
