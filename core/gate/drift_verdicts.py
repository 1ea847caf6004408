"""Adding what a drift check found to a verdict."""

from dataclasses import replace

from ppcv.core.drift import Drift
from ppcv.core.gate.wording import model_description
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import Status, Verdict, worst

_STATUSES: dict[str, Status] = {
    "unchanged": "success",
    "changed": "regression",
    "inconclusive": "inconclusive",
}


def drift_verdict(subject: str, drift: Drift, *, is_gated: bool, base: RunInfo) -> Verdict:
    """The verdict of a drift check alone. `subject` names the model that is served now."""
    verdict = Verdict(
        subject,
        "success",
        "",
        baseline_run_id=base.run_id,
        baseline_tag=base.tag,
        baseline_model=model_description(base),
    )
    return with_drift(verdict, drift, is_gated=is_gated)


def with_drift(verdict: Verdict, drift: Drift | PpcvError, *, is_gated: bool) -> Verdict:
    """Add a drift check to a verdict and its sets. It changes their status only if it is gated."""
    status, said, figures = "inconclusive", f"Drift was not checked. {drift}", None
    if isinstance(drift, Drift):
        status, said, figures = drift.status, drift.sentence, drift.to_dict()
        if lines := list(drift.evidence_lines()):
            verdict = replace(verdict, evidence=verdict.evidence | {"Drift": lines})

    def checked(own: Verdict) -> Verdict:
        return replace(
            own,
            status=worst(own.status, _STATUSES[status]) if is_gated else own.status,
            drift=status,
            drift_message=one_line(said),
            drift_figures=figures,
            is_drift_gated=is_gated,
            sets=tuple(checked(each) if each.gate else each for each in own.sets),
        )

    return checked(verdict)
