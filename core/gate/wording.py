"""Figures as text: a check as a sentence or a row, and what two runs cover and differ in."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from ppcv.core.model.check import ACCURACY, Check
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import Difference, MethodFigures, Overlap

CHECK_HEADER = ("Subject", "Questions", "Baseline", "New", "Change", "95% interval", "Finding")

_MEASURE_NAMES = {
    "tokens": "Response length",
    "latency": "Latency",
    "refusals": "Refusals",
    "cut_offs": "Cut-off responses",
    "retries": "Retried calls",
}
_FINDINGS = {
    "collapsed": "large drop, but not significant",
    "nothing to lose": "baseline too low to test",
    "too few questions": "too few questions to tell",
    "steady": "no clear change",
}
_DOUBTS = ("likely drop", "collapsed", "too few questions")
_IDS_SHOWN = 10
_LEAST_DISTANCE = 1e-4
_VALUE_WIDTH = 70


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 set" or "9 sets"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def points(share: float) -> str:
    """A margin of 0.05 as "5 points"."""
    number = round(100 * share, 6)
    return f"{number:g} point{'s' * (number != 1)}"


def model_description(run: RunInfo) -> str:
    """The model's name, with what is known of its engine, build and version."""
    build = (run.engine, run.server_version, run.dtype, run.quantization, run.model_revision)
    known = ", ".join(filter(None, (*build, run.model_version)))
    # llama.cpp reports a mean, which varies a little between models quantised alike.
    known = re.sub(r"\d+\.\d+(?=-bit weights)", lambda bits: f"{float(bits[0]):.1f}", known)
    return one_line(f"{run.model} ({known})" if known else run.model)


def change_sentence(check: Check, where: str = "") -> str:
    """What a check's metric did, and its figures, with no full stop. `where` follows the metric."""
    base, new, change, interval = _figures(check)
    if check.difference == 0:
        moved = f"stayed at {new}"
    else:
        moved = f"{'rose' if check.difference > 0 else 'fell'} from {base} to {new}"
    if check.is_score:
        is_named = check.metric.partition(" (")[0] != ACCURACY
        name = f"The score {one_line(check.metric)}" if is_named else f"A{check.metric[1:]}"
        flips = f"{check.broken:,} broken, {check.fixed:,} fixed"
        return f"{name}{where} {moved} ({change} points, 95% interval {interval}; {flips})"
    return f"{_MEASURE_NAMES[check.metric]}{where} {moved} ({change}, 95% interval {interval})"


def check_cells(check: Check, checks: Iterable[Check] = ()) -> tuple[str, ...]:
    """A check as a row under CHECK_HEADER. `checks` are all of its verdict's."""
    is_measure = not check.is_score and check.metric in _MEASURE_NAMES
    name = _MEASURE_NAMES[check.metric].lower() if is_measure else check.metric
    metric = "" if name == ACCURACY else f", {name}"
    finding = "not gated" if check.is_score and not check.is_gated else _finding(check)
    if check.is_gated and _fell_with_its_set(check, checks):
        finding = "part of the set's drop"
    if check.reference != "baseline":
        finding += f" (against the {check.reference})"
    subject = one_line(check.subject + metric, 100)
    return (subject, f"{check.questions:,}", *_figures(check), finding)


def _fell_with_its_set(check: Check, checks: Iterable[Check]) -> bool:
    """Whether this is a slice of a regressed set that fell past the margin, but may be chance."""
    has_fallen = -check.difference > (check.margin or 0)
    is_doubtful = check.scope == "slice" and check.finding in _DOUBTS and has_fallen
    return is_doubtful and any(
        each.scope != "slice"
        and each.finding == "significant drop"
        and (each.entry, each.metric) == (check.entry, check.metric)
        for each in checks
    )


def _finding(check: Check) -> str:
    """A check's finding as it is printed."""
    if check.finding in _DOUBTS and check.ci_high < 0:
        # A slice's significant drop fails only if it also exceeds the margin.
        if -check.difference <= (check.margin or 0) and check.p_value < (check.level or 0):
            return "drop smaller than the margin"
        if check.finding != "collapsed" and check.p_value >= (check.level or 0):
            size = "large " * (check.finding == "likely drop")
            return f"{size}drop, but not significant after correcting for multiple tests"
    return _FINDINGS.get(check.finding, check.finding)


def _figures(check: Check) -> tuple[str, str, str, str]:
    """The two means, the change and its interval, each in the metric's own unit."""
    scale, digits, unit = {"tokens": (1, 1, " tokens"), "latency": (1, 2, " s")}.get(
        check.metric, (100, 1, "")
    )
    change, low, high = (
        _signed(scale * number, digits)
        for number in (check.difference, check.ci_low, check.ci_high)
    )
    base, new = (
        f"{mean:.{3 if mean < 1000 else 6}g}{unit}" if unit else f"{mean:.1%}"
        for mean in (check.base_mean, check.new_mean)
    )
    return base, new, change + unit, f"{low} to {high}"


def _signed(number: float, digits: int = 1) -> str:
    """With its sign, and with more digits where it would otherwise round to 0."""
    number += 0.0  # Never -0.0.
    return f"{number:+.{digits}f}" if round(number, digits) or not number else f"{number:+.1g}"


def headline_remark(checks: Sequence[Check]) -> str | None:
    """Each measure that changed greatly, over all sets or else in one, and a gain that shrank."""
    notable = [check for check in checks if check.finding in ("over limit", "grew", "shrank")]
    firsts = {check.metric: check for check in sorted(notable, key=lambda c: c.scope == "all")}
    remarks = [_growth(firsts[metric]) for metric in _MEASURE_NAMES if metric in firsts]
    if any(check.finding == "gain shrank" for check in checks):
        remarks.append("the gain shrinks under rewording")
    return "; ".join(remarks) or None


def _growth(check: Check) -> str:
    """A measure's change in a few words, such as "responses are 46 times as long"."""
    where = f" on {one_line(check.subject)}" if check.scope == "set" else ""
    if check.metric not in ("tokens", "latency") or not min(check.base_mean, check.new_mean):
        moved = "rose" if check.difference > 0 else "fell"
        return f"{_MEASURE_NAMES[check.metric].lower()}{where} {moved} to {_figures(check)[1]}"
    ratio = check.new_mean / check.base_mean
    if ratio < 1:  # Only a length is reported when it shrinks.
        return f"responses{where} are {1 - ratio:.0%} shorter"
    times = f"{round(ratio, int(ratio < 10)):g} times as long"
    return f"responses{where} {'are' if check.metric == 'tokens' else 'take'} {times}"


def method_rows(methods: Sequence[MethodFigures]) -> list[tuple[str, ...]]:
    """A table of the pairs of methods, under its header."""
    header = ("Method", *CHECK_HEADER[2:6], "p", "Fixed", "Broken")
    return [header, *map(_method_cells, methods)] if methods else []


def _method_cells(row: MethodFigures) -> tuple[str, ...]:
    return (
        " -> ".join(dict.fromkeys((row["base_method"], row["method"]))),
        *(f"{row['base_accuracy']:.1%}", f"{row['new_accuracy']:.1%}"),
        _signed(100 * row["difference"]),
        f"{_signed(100 * row['ci_low'])} to {_signed(100 * row['ci_high'])}",
        *(f"{row['p_value']:.2g}", str(row["fixed"]), str(row["broken"])),
    )


def coverage_sentence(overlap: Overlap, *, is_sample: bool) -> str:
    """How many questions were compared, and how many were left out for each reason."""
    unasked = "not asked, as the night stopped early" if is_sample else "that the new run lacks"
    left_out = {
        unasked: overlap["only_in_base"],
        "added since the baseline": overlap["only_in_new"],
        "without a gold": overlap["without_gold"],
        "that could not be scored alike in both runs": overlap["regraded"],
    }
    compared = overlap["shared"] - overlap["without_gold"] - overlap["regraded"]
    notes = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count) or "none"
    reused = overlap["reused_paths"]
    cached = f" Responses from the cache: {reused:,}." if reused else ""
    return f"Questions compared: {compared:,}. Left out: {notes}.{cached}"


def difference_lines(
    differences: Iterable[Difference], overlap: Overlap, new: RunInfo
) -> Iterator[str]:
    """A line for each fact or setting in which a run differs from its base."""
    for each in differences:
        yield _difference(each["name"], [each["base"] or "unset", each["new"] or "unset"])
    if ids := overlap["other_gold_ids"]:
        shown = ", ".join(map(one_line, ids[:_IDS_SHOWN])) + ", ..." * (len(ids) > _IDS_SHOWN)
        yield f"golds: {len(ids)} changed ({shown}); the new ones count for both runs"
    if count := overlap["other_paraphrases"]:
        yield f"paraphrases: changed for {counted(count, 'question')}"
    distance, tolerance = new.canary_distance, new.canary_tolerance
    # Anything less is rounding.
    if distance is not None and distance >= _LEAST_DISTANCE:
        yield f"logprobs on test prompts: moved by {distance:.2g} (tolerance {tolerance:.2g})"


def _difference(name: str, values: list[str]) -> str:
    """A setting's two values as one short line."""
    if name == "dataset_revision" and "unset" not in values:
        return f"{name}: the set's contents changed"
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*values, strict=False))))
    # Two long prompts are shown from where they differ.
    if shared > _VALUE_WIDTH // 2 and max(map(len, values)) > _VALUE_WIDTH:
        values = ["..." + value[shared - _VALUE_WIDTH // 4 :] for value in values]
    change = " -> ".join(one_line(value, _VALUE_WIDTH) for value in values)
    meaning = " (ppcv does not recognise it as the same model)" if name == "model_id" else ""
    return f"{one_line(name)}: {change}{meaning}"
