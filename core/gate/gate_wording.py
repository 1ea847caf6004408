"""The gate's verdict in a sentence or two: what was seen, and what would settle it."""

from ppcv.core.gate.comparison import NEARLY_ALL, Comparison
from ppcv.core.gate.wording import method_of
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.store.tables import Row

_SENTENCES = {
    "mixed": "The model changed during run {odd_run}, so its scores mix two models.",
    "incomplete": "{unfinished}",
    "nothing shared": "The runs share no question that has a gold, so there is nothing to test.",
    "significant drop": "{drops}. {unfinished}",
    "none broke": "{changes}. No right answer broke.",
    "within margin": "{changes}. A drop of more than the margin, {margin:g} points, is ruled out.",
    "not asked": (
        "The new run took {reused_paths:,} of its {shared:,} paths from the cache, so its model "
        "was not asked. Run it with --fresh."
    ),
    "questions left out": (
        "{changes}, but on only {questions:,} of the base's {base_questions:,} questions, and a "
        "pass needs {nearly_all:.0%} of them. Restore the others, or choose a base that has these."
    ),
    "nothing to lose": (
        "{changes}. The base has too few right answers to lose for a margin of {margin:g} points. "
        "Choose a better base, or questions that it can answer."
    ),
    "too few questions": (
        "{changes}. The drop in {method} is not significant, but may be as large as {bound:.1f} "
        "points, and the margin is {margin:g}. "
        "About {enough:,.0f} questions would settle it{wider}."
    ),
}


def gate_sentence(comparison: Comparison) -> str:
    decision, gated = comparison.decision, comparison.methods.filter("is_gated").to_dicts()
    runs = sorted((comparison.new, comparison.base), key=lambda run: not run.is_mixed)
    facts = comparison.overlap | {
        "odd_run": runs[0].run_id,
        "unfinished": " ".join(unfinished(run) for run in runs if run.status != "complete"),
        "changes": "; ".join(map(_change, gated)),
        "drops": "; ".join(_drop(row) for row in gated if row["is_significant_drop"]),
        "margin": round(100 * comparison.margin, 6),
        "nearly_all": NEARLY_ALL,
    }
    for row in gated:
        if method_of(row) == method_of(decision):
            facts |= row | {"bound": -100 * row["ci_low"]}
    if decision["questions_to_settle"]:
        wider = decision["margin_to_pass"]
        facts["enough"] = float(f"{decision['questions_to_settle']:.2g}")
        facts["wider"] = f", and a margin of {wider:g} would pass it" if wider else ""
    return _SENTENCES[decision["reason"]].format_map(facts).strip()


def unfinished(run: RunInfo) -> str:
    cause = f" {one_line(run.message)}" if run.message else ""
    return f"Run {run.run_id} is {run.status}, and only complete runs can pass.{cause}"


def _change(row: Row) -> str:
    return f"{method_of(row)} went from {row['base_accuracy']:.1%} to {row['new_accuracy']:.1%}"


def _drop(row: Row) -> str:
    return (
        f"{method_of(row)} fell from {row['base_accuracy']:.1%} to {row['new_accuracy']:.1%} "
        f"({row['broken']} broken, {row['fixed']} fixed, p = {row['p_value']:.2g})"
    )
