"""What a finished run prints: its answers, accuracy and cost, and where it is stored."""

import json
from collections.abc import Iterator, Mapping

from ppcv.core.model.money import money
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import MISSES, one_line
from ppcv.core.report.blocks import Block, Command, Line, Table
from ppcv.core.report.figures import Figures, read_figures
from ppcv.core.report.queries import read_rows
from ppcv.core.report.words import gold_text, percent, support_name, support_text, whole
from ppcv.core.store import Database
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row

_ANSWERS_SHOWN = 25
_ERRORS_SHOWN = 5

# The old and the new value of each setting that a rerun changed.
ChangedSettings = Mapping[str, tuple[object, object]]


def run_summary(
    database: Database, run_id: str, changes: ChangedSettings, command: Command
) -> Iterator[Block]:
    """The lines and tables that end `ppcv run`, `rerun` and `import`."""
    [figures] = read_figures(database, [find_run(database, run_id)], is_brief=True)
    run, progress = figures.run, figures.progress
    if progress["is_often_cut_off"]:
        limit = run.settings.get("max_tokens")
        loss = f", and {progress['cut_short']:,} of those gave no answer"
        loss += ". Raise --max-tokens, or use a prompt that asks for less" * bool(limit)
        if not progress["cut_short"]:
            loss = ", but each had already given an answer"
        yield Line(
            f"{progress['cut_off']:,} of {progress['responses']:,} plain responses were cut off"
            f"{f' at {limit:,} tokens' if limit else ''}{loss}.\n",
            "bold yellow",
        )
    yield Line(f"Run {run.run_id}: {run.dataset} on {run.model}, {run.status}\n", "bold")
    if run.parent_run_id:
        yield from _rerun(run, changes, *read_rows(database, "reruns", run_id=run.run_id))
    if figures.questions:
        yield from _answers(figures)
        yield from _accuracy(figures)
        yield from _named_scores(figures.named_scores)
    if figures.advice:
        yield Line(f"{figures.advice} For every budget, query the SQL view `frontier`.\n")
    yield from _wordings(figures.robustness, progress["flagged"])
    yield from _costs(figures.stages)
    if retried := progress["retried"]:
        yield Line(f"{retried:,} of {progress['calls']:,} calls failed at first and were retried.")
    yield from _next_steps(database, run_id, figures.questions, command)


def accuracy_lines(database: Database, run_id: str) -> Iterator[str]:
    """A line for each method of a run that has golds: its accuracy with the interval."""
    for row in read_rows(database, "methods", run_ids=[run_id]):
        if row["questions"]:
            share = f"{percent(row['accuracy'])} of {row['questions']:,}"
            interval = f"{percent(row['ci_low'])} to {percent(row['ci_high'])}"
            yield f"{row['method']}: {share} (95% interval {interval})"


def _rerun(run: RunInfo, changes: ChangedSettings, changed: Row) -> Iterator[Block]:
    """What a rerun changed, in its settings and in its results."""
    yield Line(f"Rerun of {run.parent_run_id} from the '{run.rerun_stage}' stage.")
    for name, (old, new) in changes.items():
        change = "changed" if isinstance(new, dict) else f"{json.dumps(old)} -> {json.dumps(new)}"
        yield Line(f"  {name}: {change}")
    yield Line(
        f"Final answers that changed: {changed['answers']}. "
        f"Answers that are now scored differently: {changed['verdicts']}.\n"
    )


def _answers(figures: Figures) -> Iterator[Block]:
    """The table of the first answers."""
    answers, main, outcomes = figures.questions, figures.main, figures.outcomes
    is_branching = main["rule"] == "consistency"
    support = support_name(main["rule"])
    columns = {"question": "question_id"}
    if main not in figures.against_plain:
        columns["answer"] = "final_answer"
    else:
        columns["initial" if is_branching else "plain"] = "initial_answer"
        columns["final"] = "final_answer"
    columns |= {"gold": "gold", "result": "verdict"}
    if any(row["confidence"] is not None for row in answers):
        columns[support] = "support"
    if is_branching:
        columns["outcome"] = "outcome"
    shown = (
        row
        | {"support": support_text(row), "gold": gold_text(row["gold"])}
        | {"verdict": MISSES.get(row["verdict"], row["verdict"])}
        for row in answers[:_ANSWERS_SHOWN]
    )
    # An answer may be a whole response.
    cells = [[one_line(row[name] or "", 80) for name in columns.values()] for row in shown]
    yield Table(list(columns), cells)
    if answers[_ANSWERS_SHOWN:]:
        counts = ", ".join(
            f"{row['questions']} {row['outcome']}"
            + ("" if row["confidence"] is None else f" (mean {support} {row['confidence']:.0%})")
            for row in outcomes
        )
        ending = f": {counts}" * (not main["is_plain"])
        yield Line(f"... all {len(answers)} are in the view final_answers{ending}.")
    yield Line()


def _accuracy(figures: Figures) -> Iterator[Block]:
    """Each method's accuracy, and its test against plain decoding."""
    methods, others = figures.methods, figures.against_plain
    if not figures.has_golds:
        yield Line("There are no gold answers, so there is no accuracy.\n")
        return
    refusals = ["refused"] * any(row["refused"] for row in methods)
    misses = ("wrong", "unparsed", "truncated", *refusals, "errors")
    no_answer = {"unparsed": "no answer found", "truncated": "cut off, no answer"}
    named = [no_answer.get(name, name) for name in misses]
    priced = ["cost"] * any(row["cost"] is not None for row in methods)
    yield Table(
        ("method", "accuracy", "95% interval", *named, "total tokens", *priced),
        [
            (
                row["method"],
                percent(row["accuracy"])
                + f" ({row['correct']}/{row['questions']})" * row["is_count"],
                _interval(row),
                *(row[name] for name in misses),
                whole(row["tokens"]),
                *(money(row[name]) for name in priced),
            )
            for row in methods
        ],
    )
    yield Line()
    for row in others:
        yield Line(
            f"Method {row['method']} against {methods[0]['method']}: "
            f"{100 * row['gain']:+.1f} points "
            f"(95% interval {100 * row['gain_ci_low']:+.1f} to {100 * row['gain_ci_high']:+.1f}, "
            f"p = {row['p_value']:.2g}); {row['fixed']} fixed, {row['broken']} broken."
            + f" In {row['rescued']} of the fixed, the plain response had been cut off."
            * bool(row["rescued"])
        )
    if others:
        yield Line()


def _named_scores(scores: list[Row]) -> Iterator[Block]:
    """The table of each method's mean under every name that the scorer gave."""
    if scores:
        rows = [
            (row["method"], row["name"], percent(row["mean"]), _interval(row)) for row in scores
        ]
        yield from (Table(("method", "score", "mean", "95% interval"), rows), Line())


def _interval(row: Row) -> str:
    return f"{row['ci_low']:.0%} to {row['ci_high']:.0%}"


def _wordings(row: Row | None, flagged: int) -> Iterator[Block]:
    """How often a paraphrase changes the answer, and how many doubtful ones were used."""
    if row:
        low, high = row["changed_share_ci_low"], row["changed_share_ci_high"]
        yield Line(
            f"A paraphrase changes the answer to {percent(row['changed_share'])} of the questions "
            f"({low:.0%} to {high:.0%}). For more, query the SQL view `robustness`.\n"
        )
    if flagged:
        yield Line(
            f"Paraphrases that were used, but may have changed the question: {flagged}. To read "
            "them, query the SQL view `paraphrases`.\n"
        )


def _costs(stages: list[Row]) -> Iterator[Block]:
    """The table of calls, tokens and seconds by stage."""
    if not stages:
        return
    priced = ["cost"] * any(row["cost"] is not None for row in stages)
    yield Table(
        ("stage", "computed calls", "reused calls", "generated tokens", "seconds", *priced),
        [
            (
                row["stage"],
                *(whole(row[name]) for name in ("requests", "cache_hits", "generated_tokens")),
                f"{row['seconds']:.1f}",
                *(money(row[name]) for name in priced),
            )
            for row in stages
        ],
    )
    yield Line()


def _next_steps(
    database: Database, run_id: str, answers: list[Row], command: Command
) -> Iterator[Block]:
    """The questions that need attention, and the commands to look further."""
    for row in [row for row in answers if row["error"]][:_ERRORS_SHOWN]:
        yield Line(f"Question {row['question_id']} failed: {row['error']}")
    if undecided := sum(row["outcome"] == "undecided" for row in answers):
        fill = command("rerun", run_id, "--stage", "candidates")
        yield Line(f"{undecided} questions are undecided: a skipped rollout could still win.")
        yield Line(f"Make only those rollouts with: {fill}")
    yield Line(f"Database: {database.path}")
    if answers:
        example = max(answers, key=lambda row: row["outcome"] == "revised")["question_id"]
        yield Line(f"To see one question: {command('show', run_id, example)}")
