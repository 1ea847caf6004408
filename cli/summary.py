"""What a finished run prints: its answers, accuracy, cost, and where it is stored."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from ppcv.cli.output import command_line, consistency_text, percent, print_table, say
from ppcv.core.model.money import money
from ppcv.core.report.advice import read_advice
from ppcv.core.store import Database
from ppcv.core.store.results import Run
from ppcv.core.store.tables import Row

_ANSWERS_SHOWN = 25
_ERRORS_SHOWN = 5
_METHOD_NAMES = {"cot": "cot (before)", "ppcv": "ppcv (after)"}
_MANY_CUT_OFF = 0.1
_CUT_OFF = """
select count(*) filter (finish_reason = 'length'), count(*)
from store.responses
where run_id = ? and method = 'cot'
"""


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
    [record] = run.view("runs").to_dicts()
    answers = run.final_answers
    _print_cut_off(run, record)
    say(f"Run {run.run_id}: {record['dataset']} on {record['model']}, {run.status}\n", "bold")
    if record["parent_run_id"]:
        _print_changes(run, record, changes)
    _print_answers(answers)
    _print_accuracy(run.method_accuracy)
    _print_advice(run)
    _print_robustness(run)
    _print_costs(run.stage_costs)
    _print_problems(run, answers)
    say(f"Database: {run.db}")
    if answers.height:
        revised = answers.filter(outcome="revised")["question_id"]
        example = (revised if len(revised) else answers["question_id"])[0]
        say(f"A question's trace: {command_line('show', run.run_id, example, db=run.db)}")


def _print_cut_off(run: Run, record: Row) -> None:
    cut, total = Database(run.db).query(_CUT_OFF, [run.run_id]).row(0)
    if cut > total * _MANY_CUT_OFF:
        limit = json.loads(record["settings"])["max_tokens"]
        say(
            f"{cut:,} of {total:,} plain responses were cut off at {limit:,} tokens, so these "
            "results say more about that limit than about the model. Raise --max-tokens.\n",
            "bold yellow",
        )


def _print_changes(run: Run, record: Row, changes: Mapping[str, tuple[Any, Any]]) -> None:
    say(f"Rerun of {record['parent_run_id']} from the stage {record['rerun_stage']}.")
    for name, (old, new) in changes.items():
        change = "changed" if isinstance(new, dict) else f"{json.dumps(old)} -> {json.dumps(new)}"
        say(f"  {name}: {change}")
    answers, verdicts = (
        Database(run.db)
        .query(
            """
            select
                count(*) filter (own.final_answer is distinct from parent.final_answer),
                count(*) filter (own.verdict is distinct from parent.verdict)
            from final_answers as own inner join final_answers as parent using (question_id)
            where own.run_id = ? and parent.run_id = ?
            """,
            [run.run_id, record["parent_run_id"]],
        )
        .row(0)
    )
    say(f"Changed: {answers} final answers and {verdicts} verdicts.\n")


def _print_answers(answers: pl.DataFrame) -> None:
    print_table(
        ("question", "initial", "final", "gold", "verdict", "consistency", "outcome"),
        (
            (
                *(row[name] for name in ("question_id", "initial_answer", "final_answer")),
                *(row["gold"], row["verdict"], consistency_text(row), row["outcome"]),
            )
            for row in answers.head(_ANSWERS_SHOWN).to_dicts()
        ),
    )
    if answers.height > _ANSWERS_SHOWN:
        outcomes = answers.group_by("outcome").agg(pl.len(), pl.col("confidence").mean())
        counts = ", ".join(
            f"{count} {outcome}" + ("" if mean is None else f" (mean consistency {mean:.0%})")
            for outcome, count, mean in outcomes.sort("len", "outcome", descending=True).rows()
        )
        say(f"... all {answers.height} are in the view final_answers: {counts}.")
    say()


def _print_advice(run: Run) -> None:
    with Database(run.db).read() as connection:
        if advice := read_advice(connection, run.run_id):
            say(f"{advice} The view frontier has every budget.\n")


def _print_robustness(run: Run) -> None:
    for row in run.view("robustness").to_dicts():
        low, high = row["changed_share_ci_low"], row["changed_share_ci_high"]
        say(
            f"A paraphrase changes the answer to {percent(row['changed_share'])} of the questions "
            f"({low:.0%} to {high:.0%}). The view robustness has more.\n"
        )
    [(flagged,)] = (
        Database(run.db)
        .query("select count(flag) from paraphrases where run_id = ? and variant > 0", [run.run_id])
        .rows()
    )
    if flagged:
        say(f"Paraphrases used in spite of a flag: {flagged}. The view paraphrases says why.\n")


def _print_accuracy(methods: pl.DataFrame) -> None:
    if not methods["questions"].sum():
        say("There are no gold answers, so there is no accuracy.\n")
        return
    rows = sorted(methods.to_dicts(), key=lambda row: row["method"] not in _METHOD_NAMES)
    misses = ("wrong", "unparsed", "truncated", "errors")
    priced = ["cost"] * bool(methods["cost"].count())
    print_table(
        ("method", "accuracy", "95% interval", *misses, "tokens", *priced),
        (
            (
                _METHOD_NAMES.get(row["method"], row["method"]),
                f"{percent(row['accuracy'])} ({row['correct']}/{row['questions']})",
                f"{row['ci_low']:.0%} to {row['ci_high']:.0%}",
                *(row[name] for name in misses),
                f"{row['generated_tokens']:,}",
                *(money(row[name]) for name in priced),
            )
            for row in rows
        ),
    )
    say()
    for row in rows[1:]:
        say(
            f"{row['method']} against cot: {100 * row['gain']:+.1f} points "
            f"({100 * row['gain_ci_low']:+.1f} to {100 * row['gain_ci_high']:+.1f}, "
            f"p = {row['p_value']:.2g}); fixed {row['fixed']} ({row['rescued']} had been cut off), "
            f"broke {row['broken']}."
        )
    if rows[1:]:
        say()


def _print_costs(costs: pl.DataFrame) -> None:
    priced = ["cost"] * bool(costs["cost"].count())
    print_table(
        ("stage", "computed calls", "reused calls", "generated tokens", "seconds", *priced),
        (
            (
                row["stage"],
                *(f"{row[name]:,}" for name in ("requests", "cache_hits", "generated_tokens")),
                f"{row['seconds']:.1f}",
                *(money(row[name]) for name in priced),
            )
            for row in costs.filter(pl.col("requests") + pl.col("cache_hits") > 0).to_dicts()
        ),
    )
    say()


def _print_problems(run: Run, answers: pl.DataFrame) -> None:
    failed = answers.drop_nulls("error")
    for question_id, error in failed.select("question_id", "error").head(_ERRORS_SHOWN).rows():
        say(f"Question {question_id} failed: {error}")
    if undecided := answers.filter(outcome="undecided").height:
        fill = command_line("rerun", run.run_id, "--stage", "candidates", db=run.db)
        say(f"{undecided} questions are undecided: skipped cells could change the winner.")
        say(f"Roll out only those cells with: {fill}")
