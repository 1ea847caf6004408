"""The story of one question: its paraphrases, path, critical token and grid, and who won why."""

import json

from rich.text import Text

from ppcv.cli.output import command_line, consistency_text, inert, print_table, say
from ppcv.core.model.errors import InputError
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row

_VIEWS = {
    "questions": "question_id",
    "final_answers": "question_id",
    "paraphrases": "attempt",
    "path_tokens": "position",
    "forks": "rank",
    "candidates": "branch",
    "branch_grid": "branch, variant",
    "branch_consistency": "branch",
    "responses": "method, branch, variant",
}
_WHY = {
    "stable": "No paraphrase changes any token of the path, so the initial answer stands.",
    "unverified": "There is no usable paraphrase, so the initial answer stands unchecked.",
    "no_answer": "No response under the original question states an answer.",
}

Story = dict[str, list[Row]]


def print_story(database: Database, run: str, question_id: str, *, texts: bool = False) -> None:
    run_id, story = _read(database, run, question_id)
    if not story["questions"]:
        listing = command_line("export", "final_answers", "--run", run_id, db=database.path)
        raise InputError(f"Run {run_id} has no question '{question_id}'. List them: {listing}")
    [question], [final] = story["questions"], story["final_answers"]
    say(f"Question {question_id} (run {run_id})", "bold")
    say(question["question"])
    for label, choice in zip(question["labels"] or (), question["choices"] or (), strict=True):
        say(f"  ({label}) {choice}")
    _print_paraphrases(story["paraphrases"])
    _print_path(story)
    if story["branch_consistency"]:
        _print_grid(story)
    if texts:
        for row in story["responses"]:
            if row["method"] == "ppcv":
                say(f"\nBranch {row['branch']}, variant {row['variant']}", "bold")
                say(row["text"].strip())
    say(f"\nInitial answer: {final['initial_answer'] or 'none'}")
    outcome = ", consistency ".join(filter(None, (final["outcome"], consistency_text(final))))
    say(f"Final answer: {final['final_answer'] or 'none'} ({outcome})", "bold")
    say(_explain(story, final, database))
    if final["gold"] is not None:
        say(f"Gold: {final['gold']} ({final['verdict']})")


def _read(database: Database, run: str, question_id: str) -> tuple[str, Story]:
    with database.read() as connection:
        # While the file is open, since opening it again takes longer than the query.
        run_id = find_run(database, run)["run_id"]
        return run_id, {
            view: fetch_rows(
                connection,
                f"select * from {view} where run_id = ? and question_id = ? order by {order}",
                [run_id, question_id],
            )
            for view, order in _VIEWS.items()
        }


def _print_paraphrases(paraphrases: list[Row]) -> None:
    if paraphrases:
        say("\nParaphrases", "bold")
    for row in sorted(paraphrases, key=lambda row: row["variant"] is None):
        if row["variant"] is None:
            say(f"  rejected ({row['rejection']}): {row['text']}", "dim")
        else:
            flag = f"; flagged: {row['flag']}" if row["flag"] else ""
            say(f"  {row['variant']} (similarity {row['similarity']:.2f}{flag}): {row['text']}")


def _print_path(story: Story) -> None:
    paths = [row for row in story["responses"] if row["method"] == "cot"]
    if not paths:
        return
    say("\nPath" + (" (cut off by --max-tokens)" * (paths[0]["finish_reason"] == "length")), "bold")
    critical = {fork["position"] for fork in story["forks"]}
    text = Text()
    for row in story["path_tokens"]:
        if row["position"] in critical:
            text.append(f"[[{inert(row['token'])}]]", "bold reverse")
        elif paths[0]["finish_reason"] != "eos" or row is not story["path_tokens"][-1]:
            text.append(inert(row["token"]))
    say(text or paths[0]["text"])
    for fork in story["forks"]:
        say(
            f"\nCritical token {_quote(fork['token'])} at position {fork['position']}: paraphrase "
            f"{fork['variant']} gives it {fork['expected_probability']:.2f} and prefers "
            f"{_quote(fork['top_token'])} at {fork['top_probability']:.2f} "
            f"(delta {fork['delta']:.2f})."
        )


def _print_grid(story: Story) -> None:
    say("\nAnswers by branch and variant (* agrees with the original, . skipped)", "bold")
    variants = sorted({cell["variant"] for cell in story["branch_grid"]})
    rows = []
    for candidate, score in zip(story["candidates"], story["branch_consistency"], strict=True):
        cells = [cell for cell in story["branch_grid"] if cell["branch"] == score["branch"]]
        probability = candidate["probability"]
        rows.append(
            (
                score["branch"],
                _quote(score["token"]),
                "" if probability is None else f"{probability:.2f}",
                *map(_grid_cell, cells),
                f"{score['consistency']} to {score['max_consistency']}"
                if score["is_bound"]
                else score["consistency"],
                "winner" if score["is_winner"] else "",
            )
        )
    names = [f"para {variant}" if variant else "original" for variant in variants]
    print_table(("branch", "token", "p", *names, "consistency", ""), rows)


def _grid_cell(cell: Row) -> str:
    if cell["is_skipped"]:
        return "."
    return (cell["answer"] or "none") + ("*" if cell["variant"] and cell["agrees"] else "")


def _explain(story: Story, final: Row, database: Database) -> str:
    if final["outcome"] == "error":
        return str(final["error"])
    if final["outcome"] == "undecided":
        fill = command_line("rerun", final["run_id"], "--stage", "candidates", db=database.path)
        return f"Skipped cells could change the winner. Roll them out with: {fill}"
    if final["outcome"] == "unverified" and (final["paraphrases"] or not story["paraphrases"]):
        return "This run's method does not check an answer against the paraphrases."
    if final["outcome"] in _WHY:
        return _WHY[final["outcome"]]
    [winner] = [score for score in story["branch_consistency"] if score["is_winner"]]
    rivals = [s for s in story["branch_consistency"] if s["answer"] and not s["is_winner"]]
    level = [s for s in rivals if s["consistency"] == winner["consistency"]]
    reason = "No other branch can do better."
    if any(s["weighted_consistency"] == winner["weighted_consistency"] for s in level):
        reason = "Other branches tie with it, and the lowest of them wins."
    elif level:
        reason = "Other branches have as many, but its paraphrases are less similar and weigh more."
    return (
        f"Branch {winner['branch']} ({_quote(winner['token'])}) wins: {winner['consistency']} of "
        f"{final['paraphrases']} paraphrases agree with its answer. {reason}"
    )


def _quote(token: str) -> str:
    return json.dumps(token, ensure_ascii=False)
