"""What the accuracy gate and a drift check found, as a verdict."""

from dataclasses import replace

from ppcv.core.drift import Drift
from ppcv.core.gate import wording
from ppcv.core.gate.comparison import Comparison
from ppcv.core.gate.flip_wording import flip_section
from ppcv.core.gate.gate_wording import gate_sentence
from ppcv.core.gate.verdict import Status, Verdict, worst
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.store.tables import Row

QUESTIONS_SHOWN = 20

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("pass", "baseline", "unchanged"), "success"),
    **dict.fromkeys(("regression", "changed"), "regression"),
    **dict.fromkeys(("incomplete", "incomparable"), "failure"),
    "inconclusive": "inconclusive",
}


def run_verdict(run: RunInfo, gate: str, message: str) -> Verdict:
    named: Row = {"run_id": run.run_id, "tag": run.tag, "model": _model_of(run)}
    return Verdict(run.label, _STATUSES[gate], message, gate=gate, **named)


def gate_verdict(comparison: Comparison, *, limit: int | None = QUESTIONS_SHOWN) -> Verdict:
    """With a limit, the first broken questions. Without one, every flip."""
    differences = list(wording.difference_lines(comparison))
    evidence = {"What differs": differences or ["Nothing that is known of the model or the run."]}
    for flip in ("broken",) if limit else ("broken", "fixed", "other gold"):
        evidence |= flip_section(comparison, flip, limit)
    return replace(
        run_verdict(comparison.new, comparison.gate, gate_sentence(comparison)),
        **_as_base(comparison.base),
        alpha=comparison.alpha,
        margin=comparison.margin,
        coverage=wording.coverage_sentence(comparison.overlap),
        methods=comparison.methods.to_dicts(),
        evidence=evidence,
    )


def drift_verdict(subject: str, drift: Drift, *, is_gated: bool, base: RunInfo) -> Verdict:
    """`subject` is the model that is served now."""
    return with_drift(Verdict(subject, "success", "", **_as_base(base)), drift, is_gated=is_gated)


def with_drift(verdict: Verdict, drift: Drift | PpcvError, *, is_gated: bool) -> Verdict:
    """A change is no regression, unless drift is gated."""
    status, said = "inconclusive", f"Drift was not checked. {drift}"
    if isinstance(drift, Drift):
        status, said, lines = drift.status, drift.sentence, list(drift.evidence_lines())
        evidence = verdict.evidence | ({"Drift": lines} if lines else {})
        verdict = replace(verdict, drift_figures=drift.to_dict(), evidence=evidence)
    return replace(
        verdict,
        status=worst(verdict.status, _STATUSES[status]) if is_gated else verdict.status,
        drift=status,
        drift_message=one_line(said),
        is_drift_gated=is_gated,
    )


def _as_base(run: RunInfo) -> Row:
    names = {"baseline_run_id": run.run_id, "baseline_tag": run.tag}
    return names | {"baseline_model": _model_of(run)}


def _model_of(run: RunInfo) -> str:
    build = (run.engine, run.server_version, run.dtype, run.quantization)
    known = ", ".join(filter(None, (*build, run.model_revision)))
    return one_line(f"{run.model} ({known})" if known else run.model)
