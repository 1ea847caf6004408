"""A comparison in plain lines, for a terminal, a log or an artifact."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ppcv.core.gate.comparison import Comparison
from ppcv.core.model.text import one_line
from ppcv.core.store import Database
from ppcv.core.store.tables import Row

_CAUSES = ("wrong", "unparsed", "truncated", "refused", "errors")
_IDS_SHOWN = 10
_LEAST_DISTANCE = 1e-4
_VALUE_WIDTH = 70
_ACCURACY = """
select method, accuracy, questions, ci_low, ci_high
from method_accuracy inner join methods using (run_id, method)
where run_id = ? and questions > 0 order by not is_plain, not is_main, method
"""


def aligned(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def method_of(row: Row) -> str:
    return " -> ".join(dict.fromkeys((row["base_method"], row["method"])))


def figure_rows(methods: list[Row]) -> list[tuple[object, ...]]:
    header = ("method", "base", "new", "points", "95% interval", "p", "fixed", "broken", "misses")
    return [header, *map(_figures, methods)] if methods else []


def accuracy_lines(database: Database, run_id: str) -> Iterator[str]:
    for method, share, questions, low, high in database.query(_ACCURACY, [run_id]).rows():
        yield f"{method}: {share:.1%} of {questions:,} (95% interval {low:.1%} to {high:.1%})"


def coverage_sentence(overlap: Row) -> str:
    left_out = {
        "only in the base": overlap["only_in_base"],
        "only in the new run": overlap["only_in_new"],
        "without a gold": overlap["without_gold"],
        "with the same answer and another gold": overlap["regraded"],
    }
    compared = overlap["shared"] - overlap["without_gold"] - overlap["regraded"]
    notes = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count) or "none"
    reused = overlap["reused_paths"]
    cached = f" For {reused:,}, the new run's path came from the cache." if reused else ""
    return f"Questions compared: {compared:,}. Left out: {notes}.{cached}"


def difference_lines(comparison: Comparison) -> Iterator[str]:
    yield from map(_difference, comparison.differences.to_dicts())
    if ids := comparison.overlap["other_gold_ids"]:
        shown = ", ".join(map(one_line, ids[:_IDS_SHOWN])) + ", ..." * (len(ids) > _IDS_SHOWN)
        yield f"golds: {len(ids)} ({shown}); each run is scored by its own"
    if count := comparison.overlap["other_paraphrases"]:
        yield f"paraphrases: those of {count} of the questions"
    distance, tolerance = comparison.new.canary_distance, comparison.new.canary_tolerance
    # Anything less is rounding.
    if distance is not None and distance >= _LEAST_DISTANCE:
        yield f"canaries: {distance:.2g} from the stored ones; up to {tolerance:.2g} is one model"


def _figures(row: Row) -> tuple[object, ...]:
    misses = (f"{row[f'more_{cause}']:+} {cause}" for cause in _CAUSES if row[f"more_{cause}"])
    return (
        *(method_of(row), f"{row['base_accuracy']:.1%}", f"{row['new_accuracy']:.1%}"),
        f"{100 * row['difference']:+.1f}",
        f"{100 * row['ci_low']:+.1f} to {100 * row['ci_high']:+.1f}",
        *(f"{row['p_value']:.2g}", row["fixed"], row["broken"], ", ".join(misses)),
    )


def _difference(row: Row) -> str:
    values = [row[side] or "unset" for side in ("base", "new")]
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*values, strict=False))))
    # Two long prompts are shown from where they differ.
    if shared > _VALUE_WIDTH // 2 and max(map(len, values)) > _VALUE_WIDTH:
        values = ["..." + value[shared - _VALUE_WIDTH // 4 :] for value in values]
    change = " -> ".join(one_line(value, _VALUE_WIDTH) for value in values)
    meaning = " (other weights, or another engine)" if row["name"] == "model_id" else ""
    return f"{one_line(row['name'])}: {change}{meaning}"
