"""Judging a night's run by its entry's baseline, or making it that baseline."""

import shlex
from dataclasses import replace

from prefect import task
from prefect.cache_policies import NO_CACHE

from ppcv.core.gate import Verdict, compare_runs
from ppcv.core.gate.findings import gate_verdict, run_verdict
from ppcv.core.gate.gate_wording import unfinished
from ppcv.core.gate.wording import accuracy_lines
from ppcv.core.model.errors import PpcvError
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.store.gate_baselines import question_keys
from ppcv.core.store.nights import last_run_of_night
from ppcv.core.store.runs import find_run
from ppcv.core.store.views import read_sql
from ppcv.core.suites import Suite
from ppcv.core.suites.baselines import accept, own_references
from ppcv.core.suites.results import error_verdict

_FLAWS = {
    "unanswered": "{unanswered_share:.0%} of its responses are cut off or state no answer",
    "all wrong": "it has no right answer to lose",
}
_NO_GOLDS = "The questions have no golds, so only drift can be gated"
_FIRST_ERROR = """
select question_id, error from questions where run_id = ? and error is not null
order by ordinal limit 1
"""


@task(cache_policy=NO_CACHE, persist_result=False)
def gate(suite: Suite, run_id: str) -> Verdict:
    run = find_run(suite.database, run_id)
    entry, keys = str(run.suite_entry), question_keys(suite.database, [run_id])[run_id]
    baseline = next(iter(own_references(suite, {entry: keys}).baseline_of(entry)), None)
    is_judged = baseline not in (None, run_id)
    verdict = _against(suite, str(baseline), run) if is_judged else _first(suite, run, baseline)
    errors = suite.database.query(_FIRST_ERROR, [run_id]).rows()
    example = "".join(f" Question {name}: {error}" for name, error in errors)
    return replace(verdict, message=one_line(verdict.message + example))


def stopped(suite: Suite, entry: str, night: str, error: PpcvError) -> Verdict:
    """The verdict of an entry that did not reach the gate, with the run that it left unfinished."""
    verdict, run_id = error_verdict(entry, error), last_run_of_night(suite.database, entry, night)
    if run_id and (run := find_run(suite.database, run_id)).status != "complete":
        return replace(verdict, run_id=run_id, tag=run.tag)
    return verdict


def _against(suite: Suite, baseline: str, run: RunInfo) -> Verdict:
    # Bonferroni's correction, by which alpha holds for the night and no entry waits for another.
    alpha, margin = suite.options.alpha / len(suite.entries), suite.options.margin
    comparison = compare_runs(suite.database, baseline, run.run_id, alpha=alpha, margin=margin)
    options = ("--alpha", str(alpha), "--margin", str(margin))
    command = _command(suite, "compare", baseline, run.run_id, *options)
    verdict = replace(gate_verdict(comparison), alpha=suite.options.alpha, compare_command=command)
    golds = "from method_answers where run_id in (?, ?) and score is not null limit 1"
    has_golds = suite.database.query(golds, [baseline, run.run_id]).height
    if comparison.gate == "incomparable" and not has_golds:
        if suite.options.fail_on_drift:
            return replace(verdict, status="success", message=f"{_NO_GOLDS}.")
        return replace(verdict, status="inconclusive", message=f"{_NO_GOLDS}. Set fail_on_drift.")
    if comparison.gate in ("pass", "incomplete") or run.status != "complete":
        return verdict
    advice = [
        f"A question's whole trace: {_command(suite, 'show', run.run_id, 'QUESTION_ID')}",
        f"To accept this run as the baseline: {_command(suite, 'baseline', run.run_id)}",
    ]
    return replace(verdict, evidence=verdict.evidence | {"Next": advice})


def _first(suite: Suite, run: RunInfo, baseline: str | None) -> Verdict:
    database, entry, run_id = suite.database, str(run.suite_entry), run.run_id
    nights = database.query(read_sql("baselines/fitness.sql"), {"entry": entry})
    # While one question always fails there is no baseline, but an earlier night can show a drop.
    for earlier in nights.filter("may_stand_in")["run_id"][:1]:
        if earlier != run_id and (found := _against(suite, earlier, run)).gate == "regression":
            return found
    if run.status != "complete":
        return run_verdict(run, "incomplete", unfinished(run))
    [own] = nights.filter(run_id=run_id).to_dicts()
    if own["flaw"] and not baseline:
        message = (
            f"This run did not become the baseline, since {_FLAWS[own['flaw']].format_map(own)}. "
            f"Check the model, max_tokens and the golds, or accept it: "
            f"{_command(suite, 'baseline', run_id)}"
        )
        verdict = run_verdict(run, "inconclusive", message)
    else:
        accept(database, {entry: run}, is_whole_night=False)
        verdict = run_verdict(run, "baseline", "This run is the baseline for later nights.")
    return verdict.led_by("Accuracy", list(accuracy_lines(database, run_id)))


def _command(suite: Suite, *words: str) -> str:
    return shlex.join(["ppcv", *words, "--db", str(suite.database.path)])
