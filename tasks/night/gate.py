"""Gating one model's sets, and what its verdict changes in the baselines."""

import shlex
from dataclasses import replace

from ppcv.core.gate import GatedSet, Reference, Verdict, judge
from ppcv.core.gate.baselines import BaseRuns
from ppcv.core.gate.judging import compare_words
from ppcv.core.report.queries import read_rows
from ppcv.core.store.nights import newest_runs
from ppcv.core.store.runs import find_run
from ppcv.core.suites.baselines import References, record_night
from ppcv.core.suites.results import error_verdict
from ppcv.tasks.night.tonight import Tonight, is_ci

# The reasons for an inconclusive verdict that more questions would remove.
_NEEDS_QUESTIONS = ("too few questions", "likely drop", "collapsed", "near limit")


def gate_target(tonight: Tonight, target: str, references: References) -> Verdict:
    """Judge a target's runs. An entry that has none keeps it from a pass."""
    sets = [
        GatedSet(
            entry.name,
            tonight.runs[entry.name].run_id,
            entry.margin,
            has_baseline=bool(references.baseline_of(entry.name)),
        )
        for entry in tonight.entries_with_runs(target)
    ]
    label = tonight.against.name if tonight.against else None
    against = [
        Reference(role, _as_judged_tonight(tonight, runs), label)
        for role, runs in references.by_role.items()
    ]
    rules, stopped = tonight.rules(target), _stopped_entries(tonight, target)
    verdict = judge(tonight.database, target, sets, against, rules, stopped=stopped)
    if verdict.gate != "pass":
        return verdict
    warning = _same_model_warning(tonight, verdict)
    return replace(verdict, message=f"{verdict.message} {warning}") if warning else verdict


def _same_model_warning(tonight: Tonight, verdict: Verdict) -> str | None:
    """A warning if the candidate may be the very model that --against names."""
    if not (against := tonight.against):
        return None
    if against.is_same_as(tonight.suite, tonight.targets[verdict.entry][0]):
        return (
            f"It has the same server and settings as {against.name}, so one model was asked twice."
        )
    if against.file and _has_same_setup(verdict):
        return (
            f"The server, the model's name and the settings are the same as in {against.name}. If "
            "you expected a change, check that `server` points at the candidate."
        )
    return None


def _has_same_setup(verdict: Verdict) -> bool:
    """Whether the server, the model's name and the settings all match the baseline's."""
    differing = {each["name"] for own in verdict.entries for each in own.differences}
    return all(name == "release" or name.startswith("meta.") for name in differing)


def with_advice(tonight: Tonight, verdict: Verdict) -> Verdict:
    """Add what to do next, to a new baseline or to a verdict on complete runs that is no pass."""
    runs = [tonight.runs.get(entry.name) for entry in tonight.targets[verdict.entry]]
    is_complete = all(run and run.status == "complete" for run in runs)
    lacks_baseline = verdict.reason == "no baseline" or (verdict.reason == "unfit" and is_ci())
    if verdict.gate == "baseline" and verdict.status == "success":
        remedy = "They count as wrong. To avoid that, raise max_tokens and run again."
        if not tonight.against:
            remedy += f" Then run `ppcv baseline {tonight.suite.name}` to replace this baseline."
        return verdict.with_evidence("Next steps", _cut_off_advice(tonight, verdict, remedy))
    if verdict.status == "success" or not is_complete or lacks_baseline:
        return verdict
    lines = []
    if verdict.reason == "unfit":
        remedy = "Raise max_tokens, or use a prompt that asks for less. Then run again."
        lines += _cut_off_advice(tonight, verdict, remedy)
    has_grown = any(c.metric == "cut_offs" and c.finding == "grew" for c in verdict.checks)
    if has_grown or _broken_by_cut_off(verdict) > 1:
        lines += [
            "Read some cut-off responses. If they were heading for the right answer, raise "
            "max_tokens. If they had already gone wrong, the model is worse."
        ]
    file = tonight.against.file if tonight.against else None
    if noise := _noise_sentence(verdict, is_against_file=file is not None):
        lines += [noise]
        if find_run(tonight.database, str(verdict.entries[0].run_id)).engine == "llama.cpp":
            lines += ["To reduce that noise, launch llama-server with --no-cache-prompt."]
    if verdict.reason in _NEEDS_QUESTIONS and _may_be_worse(verdict):
        if file:
            lines += [
                "If you add questions, they need a baseline too. Run production on them, and "
                f"write a new {file.name}."
            ]
        elif not tonight.against:
            lines += [
                "If you add questions, run one night with the baseline's model first, so that they "
                "have a baseline too."
            ]
    if tonight.against and is_ci():
        # Such a job seldom keeps its database, so a command that needs it would be of no use.
        lines += ["To read every broken answer, open the HTML report in the CI job's artifacts."]
        if file:
            accept = shlex.join(["ppcv", "baseline", tonight.suite.name, "--out", file.name])
            lines += [
                "A baseline file has no token probabilities, so ppcv did not check for drift or "
                "look for breaking tokens. To get both, see 'Read a bad night' in ppcv's manual.",
                f"To accept the new model, write a new {file.name} on your own machine:",
                "  Set PPCV_SERVER to the new model's server, and PPCV_TOKENIZER if you use it.",
                "  Run a night, and ignore its exit code: ppcv nightly",
                f"  Save that night's results: {accept}",
                f"  Commit {file.name} to the base branch.",
            ]
        return verdict.with_evidence("Next steps", lines)
    night, worst = f"{tonight.suite.name}@{tonight.name}", verdict.entries[0]
    advice = [("To read tonight's response to a question", ["show", str(worst.tag), "QUESTION_ID"])]
    if "Breaking tokens" in worst.evidence:
        for base_id in verdict.broken_by_base(worst.entry):
            later = "the questions added later to " * (base_id != worst.baseline_run_id)
            aim = f"To list all breaking tokens of {later}{worst.entry}"
            advice.append((aim, _explain_command(tonight, worst, base_id)))
    for own in verdict.entries:
        # The set's own compare command covers only the questions of its first baseline run.
        for base_id in sorted(verdict.broken_by_base(own.entry).keys() - {own.baseline_run_id}):
            aim = f"To compare the questions added later to {own.entry}"
            advice.append((aim, compare_words(own, verdict.checks, base_id)))
    if not tonight.against:
        advice.append(("To accept this night as the baseline", ["baseline", night]))
    elif file:
        advice.append(("To accept this night", ["baseline", night, "--out", str(file)]))
    database = ("--db", str(tonight.database.path))
    lines += [f"{aim}: {shlex.join(['ppcv', *words, *database])}" for aim, words in advice]
    return verdict.with_evidence("Next steps", lines)


def _noise_sentence(verdict: Verdict, *, is_against_file: bool) -> str | None:
    """What to say if server noise may be all that prevents a pass."""
    if is_only_noise(verdict):
        return "The model is unchanged, so the broken answers are probably the server's noise."
    # Without token probabilities, nothing shows that the model itself is unchanged.
    overall = verdict.overall
    is_slight = overall and -overall.difference <= (overall.margin or 0)
    is_open = verdict.reason == "too few questions"
    if is_against_file and is_open and is_slight and _has_same_setup(verdict):
        return (
            "The server, the model's name and the settings have not changed, so the broken "
            "answers may be the server's noise."
        )
    return None


def _explain_command(tonight: Tonight, own: Verdict, base_id: str) -> list[str]:
    """The arguments of `ppcv explain` for one set and one of its baseline runs.

    They name the model, since PPCV_* variables may have overridden ppcv.toml tonight.
    """
    settings = tonight.specs[own.entry].settings
    words = ["explain", base_id, str(own.run_id)]
    for url in settings.server:
        words += ["--server", url]
    if settings.model and not settings.server:
        words += ["--model", settings.model]
    if settings.tokenizer:
        words += ["--tokenizer", settings.tokenizer]
    return words


def _broken_by_cut_off(verdict: Verdict) -> int:
    if verdict.flips is None:
        return 0
    return verdict.flips.filter("is_gated", flip="broken", new_verdict="truncated").height


def _cut_off_advice(tonight: Tonight, verdict: Verdict, remedy: str) -> list[str]:
    """Advice for a first night, if max_tokens cost it many answers."""
    rows = read_rows(tonight.database, "progress", run_ids=[own.run_id for own in verdict.entries])
    lost, responses = (sum(row[name] for row in rows) for name in ("cut_short", "responses"))
    if not any(row["is_often_cut_off"] and row["cut_short"] for row in rows):
        return []
    return [
        f"max_tokens cut off {lost:,} of {responses:,} responses before they gave an answer. "
        + remedy
    ]


def update_baselines(tonight: Tonight, verdict: Verdict, references: References) -> None:
    """Let new questions join a target's baseline, and remember its runs if they passed.

    A model that may be worse, a sample and a night with --against change nothing.
    """
    if tonight.against or verdict.is_sample or _may_be_worse(verdict):
        return
    complete = {name: run.run_id for name, run in tonight.runs.items() if run.status == "complete"}
    sets = [each for each in verdict.entries if each.entry in complete]
    # An inconclusive set without a baseline is one that is too broken to become it.
    new = {
        each.entry: complete[each.entry]
        for each in sets
        if each.entry in references.with_new_questions
        and (
            each.gate == "baseline"
            or each.status == "success"
            or (each.gate == "inconclusive" and references.baseline_of(each.entry))
        )
    }
    has_passed = verdict.gate == "pass" and verdict.status == "success"
    passed = {each.entry: complete[each.entry] for each in sets if has_passed}
    gained = [each.entry for each in sets if has_passed and each.has_gained]
    record_night(tonight.database, verdict.entry, new=new, passed=passed, gained=gained)


def with_unstored_sets(verdict: Verdict) -> Verdict:
    """Report "not stored", not "first run", of new sets that `update_baselines` will leave out."""
    if not _may_be_worse(verdict):
        return verdict
    said = "This set is new. It was not stored as a baseline, since the model may have got worse."
    sets = (
        replace(own, reason="not stored", message=said) if own.reason == "first run" else own
        for own in verdict.sets
    )
    return replace(verdict, sets=tuple(sets))


def _may_be_worse(verdict: Verdict) -> bool:
    """Whether the model regressed, or broke answers and is not known to be unchanged.

    Its answers to new questions must not become their baseline. It would then be compared with
    itself on them, which hides its drop on the old ones.
    """
    is_in_doubt = any(
        own.gate == "inconclusive" and own.has_broken_answers for own in verdict.entries
    )
    return verdict.status == "regression" or (is_in_doubt and verdict.drift != "unchanged")


def is_only_noise(verdict: Verdict) -> bool:
    """Whether a few broken answers prevent a pass, though model and settings are unchanged."""
    has_broken = any(own.has_broken_answers for own in verdict.entries)
    differs = any(own.differences for own in verdict.entries)
    is_unchanged = verdict.drift == "unchanged" and not differs
    return verdict.reason == "too few questions" and has_broken and is_unchanged


def _as_judged_tonight(tonight: Tonight, base_runs: BaseRuns) -> BaseRuns:
    """The base runs, each replaced by its rerun if tonight's grader model judged it again."""
    return {
        entry: tuple(tonight.rejudged.get((entry, run_id), run_id) for run_id in run_ids)
        for entry, run_ids in base_runs.items()
    }


def _stopped_entries(tonight: Tonight, target: str) -> list[Verdict]:
    """The verdicts of entries that ended in an error, each with the run that it left unfinished."""
    names = [entry.name for entry in tonight.targets[target] if entry.name in tonight.errors]
    left = newest_runs(tonight.database, tonight.suite.name, tonight.name) if names else {}
    verdicts = [error_verdict(name, tonight.errors[name]) for name in names]
    return [
        replace(each, run_id=run.run_id, tag=run.tag)
        if (run := left.get(each.entry)) and run.status != "complete"
        else each
        for each in verdicts
    ]
