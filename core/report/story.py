"""How one question was answered, for a terminal: its paraphrases, path, branches and votes."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ANY_OF
from ppcv.core.model.run import RunInfo
from ppcv.core.model.text import MISSES
from ppcv.core.report.blocks import Block, Command, Line, MixedLine, Table
from ppcv.core.report.words import OUTCOMES, gold_text, percent, support_name, support_text
from ppcv.core.store import Database
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql

# The report shows a question from the same files.
_PARTS = ("paraphrases", "response", "path", "forks", "branches", "rollouts", "ballots", "methods")
_VIEWS = ("questions", "final_answers", "branch_grid", "scores")
_ENDING_CHARACTERS = 60
_LAST_NUMBER = re.compile(r"\b(?:\d+[.,])*\d+[.,]?\Z")

# The rows about one question, by the name of their view or file.
Story = dict[str, list[Row]]


def question_story(
    database: Database, run: str, question_id: str, command: Command, *, texts: bool
) -> Iterator[Block]:
    """What `ppcv show` prints for a question; with `texts`, every response in full."""
    found, story = _read_story(database, run, question_id)
    run_id = found.run_id
    if not story["questions"]:
        listing = command("export", "final_answers", "--run", run_id)
        raise InputError(f"Run {run_id} has no question '{question_id}'. List them: {listing}")
    [question] = story["questions"]
    yield Line(f"Question {question_id} (run {run_id})", "bold")
    yield from _question(question)
    yield from _paraphrases(story["paraphrases"])
    yield from _path(story)
    if story["rollouts"]:
        yield from _grid(story, found)
    for row in story["rollouts"] * texts:
        yield Line(f"\nBranch {row['branch']}, wording {row['variant']}", "bold")
        yield Line(row["text"].strip())
    answers = {row["method"]: row["answer"] or "none" for row in story["methods"]}
    for method, ballots in groupby(story["ballots"], lambda row: row["method"]):
        yield Line(f"\n{method}: {answers[method]}", "bold")
        yield from _ballots(list(ballots), texts=texts)
    yield from _result(story, found, command)


def _read_story(database: Database, run: str, question_id: str) -> tuple[RunInfo, Story]:
    """The run that `run` names, and its rows about the question."""
    with database.read() as connection:
        # While the file is open, since opening it again takes longer than the query.
        found = find_run(database, run)
        run_id = found.run_id
        own = "where run_id = ? and question_id = ? order by all"
        story = {
            v: fetch_rows(connection, f"from {v} {own}", [run_id, question_id]) for v in _VIEWS
        }
        wanted = {"run_ids": [run_id], "question_ids": [question_id]}
        for part in _PARTS:
            story[part] = fetch_rows(connection, read_sql(f"report/trace/{part}.sql"), wanted)
    return found, story


def _question(question: Row) -> Iterator[Block]:
    """The question with its conversation, passage and options."""
    turns = [(t["role"], t["content"]) for t in json.loads(question["earlier_turns"] or "[]")]
    for role, text in [
        ("system", question["system_turn"]),
        *turns,
        ("passage", question["passage"]),
    ]:
        if text:
            yield Line(f"{role.title()}: {text}", "dim")
    yield Line(question["question"])
    for label, choice in zip(question["labels"] or (), question["choices"] or (), strict=False):
        yield Line(f"  ({label}) {choice}")


def _paraphrases(paraphrases: list[Row]) -> Iterator[Block]:
    if paraphrases:
        yield Line("\nParaphrases", "bold")
    for row in paraphrases:
        if row["variant"] is None:
            yield Line(f"  rejected ({row['rejection']}): {row['text']}", "dim")
        else:
            flag = f"; flagged: {row['flag']}" if row["flag"] else ""
            yield Line(
                f"  {row['variant']} (similarity {row['similarity']:.2f}{flag}): {row['text']}"
            )


def _path(story: Story) -> Iterator[Block]:
    """The plain response, with its critical tokens marked and explained."""
    for path in story["response"]:
        yield Line("\nPlain response" + " (cut off)" * (path["finish_reason"] == "length"), "bold")
        critical = {fork["position"] for fork in story["forks"]}
        parts, is_critical = [], False
        for row in story["path"] if critical else ():
            # A character that was split is whole in its last token, and the others are empty.
            is_critical = is_critical or row["position"] in critical
            if is_critical and row["token"]:
                parts.append(Line(f"[[{row['token']}]]", "bold reverse"))
                is_critical = False
            elif path["finish_reason"] != "eos" or row is not story["path"][-1]:
                parts.append(Line(row["token"]))
        yield MixedLine(parts) if parts else Line(path["text"])
    for fork in story["forks"]:
        yield Line(
            f"\nThe critical token is in [[ ]], at position {fork['position']}. If the question "
            f"is replaced by paraphrase {fork['variant']}, the model prefers another token there:"
        )
        yield Table(
            ("", "token", f"probability with paraphrase {fork['variant']}"),
            [
                ("critical", _quote(fork["token"]), f"{fork['expected_probability']:.2f}"),
                ("preferred", _quote(fork["top_token"]), f"{fork['top_probability']:.2f}"),
            ],
        )


def _grid(story: Story, run: RunInfo) -> Iterator[Block]:
    """The table of answers by branch and wording."""
    yield Line("\nAnswers by branch and wording", "bold")
    variants = sorted({cell["variant"] for cell in story["branch_grid"]})
    names = [f"para {variant}" if variant else "original" for variant in variants]
    yield Table(
        ("branch", "token", "p", *names, "consistency", ""),
        [
            (
                row["branch"],
                _quote(row["token"]),
                "" if row["probability"] is None else f"{row['probability']:.2f}",
                *(_grid_cell(c) for c in story["branch_grid"] if c["branch"] == row["branch"]),
                "" if row["is_bound"] else row["consistency"],
                "winner" * row["is_winner"],
            )
            for row in story["branches"]
        ],
    )
    yield Line("p: the token's probability under the original question")
    yield Line("*: the same answer as for the original question")
    if any(cell["is_skipped"] for cell in story["branch_grid"]):
        yield Line(f"skipped: not generated, {_why_skipped(story, run)}")


def _why_skipped(story: Story, run: RunInfo) -> str:
    [final] = story["final_answers"]
    # A budget, or a rerun with other settings, may leave out rollouts that matter.
    if run.settings.get("question_budget") or final["outcome"] == "undecided":
        return "to save tokens. That may have changed the winner"
    return "because this branch could no longer beat the winner"


def _grid_cell(cell: Row) -> str:
    """A rollout's answer, with * if it agrees with the original wording's."""
    if cell["is_skipped"]:
        return "skipped"
    return (cell["answer"] or "none") + ("*" if cell["variant"] and cell["agrees"] else "")


def _ballots(ballots: list[Row], *, texts: bool) -> Iterator[Block]:
    """One method's responses, with their tally if it took a vote."""
    if ballots[0]["is_option"]:
        rows = [(row["answer"], percent(row["share"]), row["text"].strip()) for row in ballots]
        yield Table(("option", "share", "text"), rows)
        return
    if shares := {row["answer"]: row["share"] for row in ballots if row["share"] is not None}:
        tally = sorted(shares, key=lambda answer: -shares[answer])
        yield Line(
            "Tally: " + "; ".join(f"{answer} has {percent(shares[answer])}" for answer in tally)
        )
    measure, lines = "weight" if shares else "probability per token", []
    for number, row in enumerate(ballots, 1):
        text = row["text"].strip() if texts else " ".join(row["text"].split())
        if not texts and len(text) > _ENDING_CHARACTERS:
            text = "..." + text[-_ENDING_CHARACTERS:]
        wording = f"para {row['variant']}" if row["variant"] else "original"
        size = percent(row["weight"]) if shares else row["probability"]
        lines.append((number, wording, row["answer"] or "none", size, text))
    yield Table(("response", "wording", "answer", measure, "text"), lines)


def _result(story: Story, run: RunInfo, command: Command) -> Iterator[Block]:
    """The final answer, why it was chosen, and how it was graded."""
    [question], [final] = story["questions"], story["final_answers"]
    [main] = (row for row in story["methods"] if row["is_main"])
    yield Line()
    if not main["is_plain"] and story["response"]:
        yield Line(f"Initial answer: {final['initial_answer'] or 'none'} (plain decoding)")
    # "confirmed" would read as "correct".
    said = "same as the initial answer" if final["outcome"] == "confirmed" else final["outcome"]
    facts = [said] * (said not in ("plain", "no_answer"))
    if final["confidence"] is not None:
        facts.append(f"{support_name(main['rule'])} {support_text(final)}")
    outcome = f" ({', '.join(facts)})" if facts else ""
    yield Line(f"Final answer: {final['final_answer'] or 'none'}{outcome}", "bold")
    winners = [row for row in story["branches"] if row["is_winner"] and main["has_grid"]]
    if final["outcome"] == "undecided":
        fill = command("rerun", final["run_id"], "--stage", "candidates")
        yield Line(f"{OUTCOMES['undecided']} Roll them out with: {fill}")
    elif winners:
        [row] = winners
        yield Line(
            f"Branch {row['branch']} ({_quote(row['token'])}) wins: {support_text(final)} "
            f"paraphrases agree with its answer. {row['reason']}".strip()
        )
    elif (final["outcome"], final["verdict"]) == ("no_answer", "truncated"):
        yield Line(_cut_off_sentence("".join(row["text"] for row in story["response"])))
    elif final["outcome"] != "plain":
        yield Line(final["error"] or OUTCOMES[final["outcome"]])
    if final["is_correct"] is not None or final["gold"] is not None:
        result = MISSES.get(final["verdict"], final["verdict"])
        yield Line(f"Gold: {gold_text(final['gold']) or 'none'}. Result: {result}")
    is_text = question["question_kind"] == "text" and not run.settings.get("scorer")
    if is_text and final["is_correct"]:
        answer = (final["final_answer"] or "").casefold()
        if not any(gold in answer for gold in (final["gold"] or "").casefold().split(ANY_OF)):
            yield Line("ppcv also looks for the gold in the text around the final answer.")
    scores = [row for row in story["scores"] if row["method"] == main["method"]]
    if scores[1:] or any(0 < row["value"] < 1 for row in scores):
        yield Line("Scores: " + ", ".join(f"{row['name']} {row['value']:.2f}" for row in scores))
    if main["judgement"]:
        yield Line(f"The grader said: {main['judgement']}")


def _cut_off_sentence(response: str) -> str:
    """Why a response that reached max_tokens has no answer."""
    if _LAST_NUMBER.search(response):
        return (
            "The response was cut off at max_tokens. Its last number may be incomplete, so it "
            "does not count as an answer."
        )
    return "The response was cut off at max_tokens, before it gave a final answer."


def _quote(token: str) -> str:
    """A token in quotes, with its white space visible."""
    is_partial = token == "" or "\ufffd" in token
    return "(part of a character)" if is_partial else json.dumps(token, ensure_ascii=False)
