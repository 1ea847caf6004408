"""A comparison in plain lines, for a terminal, a log or an artifact."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ppcv.core.monitoring.compare.comparison import Comparison
from ppcv.core.store.tables import Row

_CAUSES = ("wrong", "unparsed", "truncated", "errors")
_IDS_SHOWN = 10
_LEAST_DISTANCE = 1e-4
_VALUE_WIDTH = 70


def one_line(text: str, width: int | None = None) -> str:
    """Anyone's text, unable to start a line or to act on a terminal."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
    return plain if width is None or len(plain) <= width else plain[: width - 3] + "..."


def name_of(run: Row) -> str:
    return f"{one_line(run['tag'])} ({run['run_id']})" if run["tag"] else str(run["run_id"])


def aligned(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (str(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        yield "  ".join(cells).rstrip()


def figure_lines(comparison: Comparison) -> Iterator[str]:
    yield from _overlap_lines(comparison.overlap)
    if not (methods := comparison.methods.to_dicts()):
        return
    yield ""
    header = ("method", "base", "new", "points", "95% interval", "p", "fixed", "broken")
    yield from aligned([(*header, "misses"), *map(_figures, methods)])


def difference_lines(comparison: Comparison) -> Iterator[str]:
    lines = list(map(_difference, comparison.differences.to_dicts()))
    if ids := comparison.overlap["other_gold_ids"]:
        shown = ", ".join(map(one_line, ids[:_IDS_SHOWN])) + ", ..." * (len(ids) > _IDS_SHOWN)
        lines.append(f"golds: {len(ids)} ({shown}); each run is scored by its own")
    if count := comparison.overlap["other_paraphrases"]:
        lines.append(f"paraphrases: those of {count} of the questions")
    yield (
        "What differs:" if lines else "The model, settings, golds and grader version are the same."
    )
    yield from (f"  {line}" for line in lines)
    # Anything less is rounding.
    if (distance := comparison.new["canary_distance"] or 0) >= _LEAST_DISTANCE:
        yield (
            f"The new run's canaries lay {distance:.2g} from the stored ones; up to "
            f"{comparison.new['canary_tolerance']:.2g} counted as the same model."
        )


def gate_sentence(comparison: Comparison) -> str:
    for run in (comparison.new, comparison.base):
        if run["is_mixed"]:
            return f"The model changed during run {run['run_id']}, so its scores mix two models."
    if comparison.gate == "incomplete":
        run = next(r for r in (comparison.new, comparison.base) if r["status"] != "complete")
        cause = f" {one_line(run['message'])}" if run["message"] else ""
        return f"Run {run['run_id']} is {run['status']}, and only complete runs can pass.{cause}"
    if comparison.gate == "incomparable":
        return "The runs share no question that has a gold, so there is nothing to test."
    gated = comparison.methods.filter("is_gated").to_dicts()
    changes = ", ".join(f"{row['method']} {_points(row['difference'])} points" for row in gated)
    if not comparison.could_fail:
        return (
            f"The gate cannot fail: the base has too few correct answers to lose for any drop to "
            f"reach p < {comparison.alpha:g}. Add questions. Change: {changes}."
        )
    reach = (
        f"The smallest drop the gate could have seen (p < {comparison.alpha:g}): "
        f"{', '.join(map(_smallest_drop, gated))}."
    )
    if comparison.gate == "pass":
        return f"No significant drop: {changes}. {reach}"
    drops = (
        f"{row['method']} fell from {row['base_accuracy']:.1%} to {row['new_accuracy']:.1%} "
        f"({row['broken']} broken, {row['fixed']} fixed, p = {row['p_value']:.2g})"
        for row in gated
        if row["is_significant_drop"]
    )
    return f"{'; '.join(drops)}. {reach}"


def _smallest_drop(row: Row) -> str:
    if row["broken_to_fail"] is None:
        return f"none in {row['method']} (too few correct answers to lose)"
    return (
        f"{100 * row['smallest_visible_drop']:.1f} points in {row['method']} "
        f"({row['broken_to_fail']} broken against {row['fixed']} fixed)"
    )


def _overlap_lines(overlap: Row) -> Iterator[str]:
    left_out = {
        "only in the base": overlap["only_in_base"],
        "only in the new run": overlap["only_in_new"],
        "shared but without a gold": overlap["without_gold"],
    }
    notes = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    yield f"Shared questions: {overlap['shared']:,}." + (f" Left out: {notes}." if notes else "")
    if reused := overlap["reused_paths"]:
        yield f"For {reused:,} of them both runs used one cached path; --fresh asks the model anew."


def _figures(row: Row) -> tuple[object, ...]:
    misses = (f"{row[f'more_{cause}']:+} {cause}" for cause in _CAUSES if row[f"more_{cause}"])
    return (
        *(row["method"], f"{row['base_accuracy']:.1%}", f"{row['new_accuracy']:.1%}"),
        _points(row["difference"]),
        f"{_points(row['ci_low'])} to {_points(row['ci_high'])}",
        *(f"{row['p_value']:.2g}", row["fixed"], row["broken"], ", ".join(misses)),
    )


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"


def _difference(row: Row) -> str:
    values = [row[side] or "unset" for side in ("base", "new")]
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*values, strict=False))))
    # Two long prompts are shown from where they differ.
    if shared > _VALUE_WIDTH // 2 and max(map(len, values)) > _VALUE_WIDTH:
        values = ["..." + value[shared - _VALUE_WIDTH // 4 :] for value in values]
    change = " -> ".join(one_line(value, _VALUE_WIDTH) for value in values)
    meaning = " (other weights, or another engine)" if row["name"] == "model_id" else ""
    return f"{one_line(row['name'])}: {change}{meaning}"
