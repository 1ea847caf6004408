"""One verdict for a model over all of its sets, from what SQL found."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from ppcv.core.gate import wording
from ppcv.core.gate.flip_wording import flip_section, narrow_gain_section
from ppcv.core.gate.inputs import DEFAULT_ALPHA, DEFAULT_MARGIN, GatedSet, Reference, Rules
from ppcv.core.gate.messages import Messages
from ppcv.core.gate.outcomes import Outcomes, find_outcomes
from ppcv.core.gate.records import SetOutcome
from ppcv.core.model.check import Check
from ppcv.core.model.verdict import Verdict, without_repeats, worst, worst_first
from ppcv.core.store import Database

QUESTIONS_SHOWN = 20
# For so many of a set's flips of each kind, a night finds where the two responses part.
_FLIPS_ALIGNED = 500


def judge(
    database: Database,
    target: str,
    sets: Sequence[GatedSet],
    references: Sequence[Reference],
    rules: Rules,
    *,
    stopped: Sequence[Verdict] = (),
) -> Verdict:
    """The verdict on one model. `stopped` are those of its sets that have no run to judge."""
    if not sets:
        return _with_stopped(Verdict(target, "success", ""), stopped)
    outcomes = find_outcomes(
        database,
        sets,
        references,
        rules,
        flips_shown=_FLIPS_ALIGNED,
        has_stopped_sets=bool(stopped),
    )
    verdict = model_verdict(target, outcomes, references, rules, limit=QUESTIONS_SHOWN)
    commands = tuple(_with_command(each, verdict.checks, database) for each in verdict.sets)
    return _with_stopped(replace(verdict, sets=commands), stopped)


def model_verdict(
    target: str,
    outcomes: Outcomes,
    references: Sequence[Reference],
    rules: Rules,
    *,
    limit: int | None,
) -> Verdict:
    """Word the outcomes. With a limit, a set's evidence has its first broken questions only."""
    messages, model = Messages(outcomes, references, rules), outcomes.model
    sets = tuple(
        _set_verdict(own, messages.of_set(own), outcomes, rules, limit) for own in outcomes.sets
    )
    verdict, is_sample = sets[0], any(own.is_sample for own in outcomes.sets)
    if sets[1:]:
        based = next((each for each in sets if each.baseline_run_id), None)
        verdict = Verdict(
            target,
            model.status,
            messages.of_model(),
            model=verdict.model,
            meta=verdict.meta,
            baseline_model=based.baseline_model if based else None,
            baseline_meta=based.baseline_meta if based else {},
            alpha=rules.alpha,
            margin=rules.margin,
            questions=sum(own.questions for own in outcomes.sets),
            coverage=(
                wording.coverage_sentence(outcomes.overlaps[None], is_sample=is_sample)
                if based
                else None
            ),
            methods=outcomes.methods[None],
        )
    return replace(
        verdict,
        entry=target,
        status=model.status,
        gate=model.gate,
        reason=model.reason,
        message=" ".join([verdict.message, *messages.notes()]),
        remark=wording.headline_remark(outcomes.checks),
        is_sample=is_sample,
        evidence=narrow_gain_section(outcomes.narrow_gains, limit),
        flips=outcomes.flips,
        sets=sets,
        checks=tuple(outcomes.checks),
    )


def _set_verdict(
    own: SetOutcome, message: str, outcomes: Outcomes, rules: Rules, limit: int | None
) -> Verdict:
    """One set's verdict, with its figures and, where it is wanted, its evidence."""
    run, overlap = outcomes.runs[own.run_id], outcomes.overlaps[own.entry]
    verdict = Verdict(
        own.entry,
        own.status,
        message,
        gate=own.gate,
        reason=own.reason,
        run_id=run.run_id,
        tag=run.tag,
        model=wording.model_description(run),
        meta=run.meta,
        is_sample=own.is_sample,
        has_gained=own.has_gained,
        questions=own.questions,
        accuracy=own.accuracy,
    )
    if (base := outcomes.bases.get(own.entry)) is None or own.gate == "baseline":
        return verdict
    differences = outcomes.differences[own.entry]
    evidence = {}
    if limit is None or own.gate != "pass":
        lines = list(wording.difference_lines(without_repeats(differences), overlap, run))
        evidence["What differs"] = lines or ["No known difference in the model or the settings."]
        flips = outcomes.flips.filter(entry=own.entry)
        for flip in ("broken",) if limit else ("broken", "fixed", "other gold"):
            evidence |= flip_section(flips, flip, limit)
    own_checks = [
        replace(check, scope="all") for check in outcomes.checks if check.entry == own.entry
    ]
    return replace(
        verdict,
        remark=wording.headline_remark(own_checks),
        baseline_run_id=base.run_id,
        baseline_tag=base.tag,
        baseline_model=wording.model_description(base),
        baseline_meta=base.meta,
        alpha=rules.alpha,
        margin=own.margin or rules.margin,
        coverage=wording.coverage_sentence(overlap, is_sample=own.is_sample),
        methods=outcomes.methods[own.entry],
        overlap=overlap,
        differences=differences,
        evidence=evidence,
    )


def _with_command(verdict: Verdict, checks: Sequence[Check], database: Database) -> Verdict:
    """Add the command that compares this set alone, with every flip."""
    if not (verdict.baseline_run_id and verdict.run_id):
        return verdict
    words = compare_words(verdict, checks, verdict.baseline_run_id)
    command = shlex.join(["ppcv", *words, "--db", str(database.path)])
    return replace(verdict, compare_command=command)


def compare_words(verdict: Verdict, checks: Sequence[Check], base_id: str) -> list[str]:
    """The arguments that compare a set's run with this baseline run, at the night's thresholds."""
    words = ["compare", base_id, str(verdict.run_id)]
    alpha = verdict.alpha
    if verdict.gate != "regression":
        # Tested alone at the night's alpha, the set could fail although the night cleared it.
        own = (c.level for c in checks if c.entry == verdict.entry and c.is_accuracy and c.level)
        alpha = min(own, default=alpha)
    words += ["--alpha", f"{alpha:.4g}"] * (alpha != DEFAULT_ALPHA)
    words += ["--margin", str(verdict.margin)] * (verdict.margin != DEFAULT_MARGIN)
    return words


def _with_stopped(verdict: Verdict, stopped: Sequence[Verdict]) -> Verdict:
    """Add the sets that did not run. Their cause leads the message, unless others regressed."""
    if not stopped:
        return verdict
    first, total = worst_first(stopped)[0], len(verdict.sets) + len(stopped)
    cause = first.message
    if total > 1:
        cause = f"{len(stopped)} of {total} sets could not be run. {first.entry}: {cause}"
    return replace(
        verdict,
        status=worst(verdict.status, first.status),
        message=f"{verdict.message} {cause}" if verdict.status == "regression" else cause,
        sets=tuple(worst_first([*stopped, *verdict.sets])),
    )
