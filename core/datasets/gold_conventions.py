"""Gold columns that follow another tool's convention: promptfoo's assertions, OpenAI's `ideal`."""

import re
from collections.abc import Callable
from typing import Any

from ppcv.core.datasets.cells import cell_text, parse_collection
from ppcv.core.datasets.columns import Column
from ppcv.core.datasets.table import Row, name_key, quoted
from ppcv.core.model.gold import ANY_OF

_ANY_OF_NAMES = ("ideal", "acceptedanswers", "references")
# An assertion as promptfoo writes it: "equals:7", "similar(0.8):seven", "is-json".
_ASSERTION = re.compile(
    r"(?P<kind>(?:not-)?(?:equals|i?contains(?:-[a-z]+)?|starts-with|regex|similar|levenshtein"
    r"|javascript|python|ruby|fn|eval|grade|webhook|factuality|classifier|moderation|cost|latency"
    r"|perplexity|bleu|file|[a-z]+(?:-[a-z]+)+))(?:\([\d.]+\))?:(?P<value>.*)"
    r"|(?:not-)?(?:is|contains)-(?:json|xml|html|sql|refusal|valid-[a-z-]+)|answer-relevance",
    re.DOTALL,
)


def gold_reader(column: Column) -> Callable[[Row], Any]:
    """A function that reads a row's gold, by the convention that the column's name implies."""
    key = name_key(column.name) if column else ""
    if key.rstrip("0123456789") == "expected":
        return lambda row: _answer_in_assertion(column.value(row), row)
    if key in _ANY_OF_NAMES:
        return lambda row: _join_alternatives(column.value(row), row)
    return column.value


def _join_alternatives(value: Any, row: Row) -> Any:
    """A list of accepted answers as one gold text. Any other value is returned as it is."""
    if isinstance(value, str) and value.startswith(('["', "['")):
        value = parse_collection(value) or value
    if not isinstance(value, list) or len(value) < 2:
        return value
    return ANY_OF.join(cell_text(item, row, "gold") for item in value)


def _answer_in_assertion(value: Any, row: Row) -> Any:
    """The answer in a promptfoo assertion such as "equals: 4". Raises if it has none."""
    if not (isinstance(value, str) and (assertion := _ASSERTION.fullmatch(value.strip()))):
        return value
    if assertion["kind"] in ("equals", "contains", "icontains", "starts-with"):
        return assertion["value"]
    if assertion["kind"] in ("contains-any", "icontains-any"):
        return assertion["value"].replace(",", ANY_OF)
    raise row.error(
        f"the gold {quoted(value)} is an assertion about a response, not an answer. "
        "Write the answer itself, or empty the cell."
    )
