"""What a finished run prints: its answers, accuracy, cost, and where it is stored."""

import json
from collections.abc import Mapping
from typing import Any

from typer import Exit

from ppcv.cli.output import command_line, notice, percent, print_table, say
from ppcv.core.model.money import money
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import one_line
from ppcv.core.report.figures import read_figures, read_rows
from ppcv.core.report.words import support_name, support_text
from ppcv.core.store import Database
from ppcv.core.store.results import Run
from ppcv.core.store.tables import Row

_ANSWERS_SHOWN = 25
_ERRORS_SHOWN = 5


def print_run(run: Run, changes: Mapping[str, tuple[Any, Any]], *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary_as_json(run)))
    else:
        print_summary(run, changes)
    exit_unless_complete(run)


def exit_unless_complete(run: Run) -> None:
    if run.status != "complete":
        notice(f"Run {run.run_id} is {run.status}: {run.message}")
        raise Exit(1)


def summary_as_json(run: Run) -> Row:
    outcomes = run.final_answers["outcome"].value_counts()
    return {
        "run_id": run.run_id,
        "status": run.status,
        "message": run.message,
        "db": str(run.db),
        "outcomes": dict(outcomes.sort("outcome").iter_rows()),
        "method_accuracy": run.method_accuracy.drop("run_id").to_dicts(),
        "stage_costs": run.stage_costs.drop("run_id").to_dicts(),
    }


def print_summary(run: Run, changes: Mapping[str, tuple[Any, Any]]) -> None:
    database = Database(run.db)
    figures = read_figures(database, run.run_id, is_brief=True)
    record, progress = figures.run, figures.progress
    if progress["is_often_cut_off"]:
        limit = record.settings.get("max_tokens")
        say(
            f"{progress['cut_off']:,} of {progress['responses']:,} plain responses were cut off"
            f"{f' at {limit:,} tokens' if limit else ''}, so these results say more about the "
            f"limit than about the model.{' Raise --max-tokens.' if limit else ''}\n",
            "bold yellow",
        )
    say(f"Run {run.run_id}: {record.dataset} on {record.model}, {run.status}\n", "bold")
    if record.parent_run_id:
        _print_rerun(record, changes, *read_rows(database, "reruns", run_id=run.run_id))
    if figures.questions:
        _print_answers(figures.questions, figures.main, figures.outcomes)
        _print_accuracy(figures.methods)
    if figures.advice:
        say(f"{figures.advice} The view frontier has every budget.\n")
    _print_wordings(figures.robustness, progress["flagged"])
    _print_costs(figures.stages)
    _print_next_steps(run, figures.questions)


def _print_rerun(record: RunInfo, changes: Mapping[str, tuple[Any, Any]], changed: Row) -> None:
    say(f"Rerun of {record.parent_run_id} from the stage {record.rerun_stage}.")
    for name, (old, new) in changes.items():
        change = "changed" if isinstance(new, dict) else f"{json.dumps(old)} -> {json.dumps(new)}"
        say(f"  {name}: {change}")
    say(f"Changed: {changed['answers']} final answers and {changed['verdicts']} verdicts.\n")


def _print_answers(answers: list[Row], main: Row, outcomes: list[Row]) -> None:
    is_branching = main["rule"] == "consistency"
    support = support_name(main["rule"])
    columns = {"question": "question_id"}
    if main["is_plain"]:
        columns["answer"] = "final_answer"
    else:
        columns["initial" if is_branching else "plain"] = "initial_answer"
        columns["final"] = "final_answer"
    columns |= {"gold": "gold", "verdict": "verdict"}
    if any(row["confidence"] is not None for row in answers):
        columns[support] = "support"
    if is_branching:
        columns["outcome"] = "outcome"
    shown = (row | {"support": support_text(row)} for row in answers[:_ANSWERS_SHOWN])
    # An answer may be a whole response.
    cells = ([one_line(row[name] or "", 80) for name in columns.values()] for row in shown)
    print_table(list(columns), cells)
    if answers[_ANSWERS_SHOWN:]:
        counts = ", ".join(
            f"{row['questions']} {row['outcome']}"
            + ("" if row["confidence"] is None else f" (mean {support} {row['confidence']:.0%})")
            for row in outcomes
        )
        ending = f": {counts}" * any(row["outcome"] != "plain" for row in outcomes)
        say(f"... all {len(answers)} are in the view final_answers{ending}.")
    say()


def _print_accuracy(methods: list[Row]) -> None:
    plain, *others = methods
    if not plain["questions"]:
        say("There are no gold answers, so there is no accuracy.\n")
        return
    refusals = ["refused"] * any(row["refused"] for row in methods)
    misses = ("wrong", "unparsed", "truncated", *refusals, "errors")
    priced = ["cost"] * any(row["cost"] is not None for row in methods)
    print_table(
        ("method", "accuracy", "95% interval", *misses, "tokens sent and generated", *priced),
        (
            (
                row["method"],
                percent(row["accuracy"])
                + f" ({row['correct']}/{row['questions']})" * row["is_count"],
                f"{row['ci_low']:.0%} to {row['ci_high']:.0%}",
                *(row[name] for name in misses),
                _count(row["tokens"]),
                *(money(row[name]) for name in priced),
            )
            for row in methods
        ),
    )
    say()
    for row in others:
        say(
            f"{row['method']} against {plain['method']}: {100 * row['gain']:+.1f} points "
            f"({100 * row['gain_ci_low']:+.1f} to {100 * row['gain_ci_high']:+.1f}, "
            f"p = {row['p_value']:.2g}); helped {row['fixed']} "
            f"({row['rescued']} had been cut off), hurt {row['broken']}."
        )
    if others:
        say()


def _print_wordings(row: Row | None, flagged: int) -> None:
    if row:
        low, high = row["changed_share_ci_low"], row["changed_share_ci_high"]
        say(
            f"A paraphrase changes the answer to {percent(row['changed_share'])} of the questions "
            f"({low:.0%} to {high:.0%}). The view robustness has more.\n"
        )
    if flagged:
        say(f"Paraphrases used in spite of a flag: {flagged}. The view paraphrases says why.\n")


def _print_costs(stages: list[Row]) -> None:
    if not stages:
        return
    priced = ["cost"] * any(row["cost"] is not None for row in stages)
    print_table(
        ("stage", "computed calls", "reused calls", "generated tokens", "seconds", *priced),
        (
            (
                row["stage"],
                *(_count(row[name]) for name in ("requests", "cache_hits", "generated_tokens")),
                f"{row['seconds']:.1f}",
                *(money(row[name]) for name in priced),
            )
            for row in stages
        ),
    )
    say()


def _print_next_steps(run: Run, answers: list[Row]) -> None:
    for row in [row for row in answers if row["error"]][:_ERRORS_SHOWN]:
        say(f"Question {row['question_id']} failed: {row['error']}")
    if undecided := sum(row["outcome"] == "undecided" for row in answers):
        fill = command_line("rerun", run.run_id, "--stage", "candidates", db=run.db)
        say(f"{undecided} questions are undecided: skipped cells could change the winner.")
        say(f"Roll out only those cells with: {fill}")
    say(f"Database: {run.db}")
    if answers:
        example = max(answers, key=lambda row: row["outcome"] == "revised")["question_id"]
        say(f"A question's trace: {command_line('show', run.run_id, example, db=run.db)}")


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"
