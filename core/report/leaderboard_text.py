"""A leaderboard in words and cells, the same for the terminal, Markdown and the page."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, groupby

from ppcv.core.gate.rendering import markdown_table, markdown_text
from ppcv.core.model.money import money
from ppcv.core.report import words
from ppcv.core.report.leaderboard import Leaderboard
from ppcv.core.store.tables import Row

KEY = (
    "Accuracy is that of each run's own method, and so are the generated tokens and the cost, "
    "which are per question. Brackets hold 95% intervals."
)
_MEASURES = {
    "method_accuracy": "Accuracy",
    "accuracy": "Plain decoding",
    "paraphrase_accuracy": "On paraphrases",
    "every_wording_accuracy": "Every wording",
    "changed_share": "Answer changes",
}
# Where every run's method is plain decoding, there is one accuracy.
_PLAIN_MEASURES = {"accuracy": "Accuracy"} | dict(list(_MEASURES.items())[2:])


@dataclass(frozen=True)
class Section:
    """One table, and the sentences under it."""

    title: str
    header: list[str]
    rows: list[list[str]]
    findings: list[str]


def sections(board: Leaderboard) -> Iterator[Section]:
    """A table for each dataset, or for each value of the column in it."""
    datasets = {row["dataset"] for row in board.standings}
    for (dataset, value), group in groupby(board.standings, lambda r: (r["dataset"], r["value"])):
        rows = list(group)
        title = _dataset_title(dataset, datasets)
        if board.by is not None:
            title += f", {board.by}: {'(none)' if value is None else value}"
        names = _names(rows)
        measures = _PLAIN_MEASURES if all(row["is_plain"] for row in rows) else _MEASURES
        cells = [_cells(row, names[row["run_id"]], measures) for row in rows]
        header = [name for name in cells[0] if any(row[name] for row in cells)]
        if len({row["date"] for row in board.standings}) == 1:
            header.remove("Date")
        table = [[row[name] or "–" for name in header] for row in cells]
        yield Section(title, header, table, list(_findings(rows, names, measures)))


def _cells(row: Row, name: str, measures: Mapping[str, str]) -> dict[str, str]:
    """One run's row of the table, by column heading."""
    count, reworded = row["questions"], row["reworded_questions"]
    return {
        "Model": name,
        "Method": row["method"] if "method_accuracy" in measures else "",
        "Date": row["date"],
        "Questions": f"{count:,}"
        + ("" if reworded in (None, count) else f" ({reworded:,} reworded)"),
        **{label: _share(row, measure) for measure, label in measures.items()},
        "Tokens": f"{tokens:,.0f}" if (tokens := row["method_tokens_per_question"]) else "",
        "Cost": money(row["method_cost_per_question"]),
    }


def footnotes(board: Leaderboard) -> list[str]:
    """The sentences under the tables: missing runs, dates, and what the figures mean."""
    dates = {row["date"] for row in board.standings}
    notes = [
        *(
            f"{row['entry']} has no complete run on the night of {row['night']} ({row['status']})."
            for row in board.missed
        ),
        *[f"The runs are of {min(dates)}."] * (len(dates) == 1),
        KEY,
    ]
    if tests := len(board.differences):
        notes.append(
            "Differences are paired on shared questions, and tested at 5% with Holm's correction "
            f"for {tests} {'test' if tests == 1 else 'tests'}."
        )
    if any(row["reworded_questions"] for row in board.standings):
        notes.append(
            "On paraphrases is accuracy when reworded, Every wording the share that is right "
            "however it is put, and Answer changes the share that a paraphrase changes."
        )
    return notes


def to_markdown(board: Leaderboard) -> str:
    blocks = []
    for section in sections(board):
        blocks.append(f"**{markdown_text(section.title)}**")
        blocks.append(markdown_table([section.header, *section.rows]))
        blocks.append("\n".join(f"- {markdown_text(finding)}" for finding in section.findings))
    return "\n\n".join(filter(None, [*blocks, markdown_text(" ".join(footnotes(board)))]))


def _dataset_title(name: str, among: set[str]) -> str:
    """A dataset's name without its folders, unless only they tell it from another."""
    short = words.short_name(name)
    return short if [*map(words.short_name, among)].count(short) == 1 else name


def _names(rows: list[Row]) -> dict[str, str]:
    """Each run's name in the table, by id: its model, with a tag where two share a name."""
    models = [words.short_name(row["model"]) for row in rows]
    tags = [row["suite_entry"] or row["tag"] for row in rows]
    names = {}
    for row, model, tag in zip(rows, models, tags, strict=True):
        label = tag if tag and tags.count(tag) == 1 else row["run_id"]
        names[row["run_id"]] = model if models.count(model) == 1 else f"{model} ({label})"
    return names


def _share(row: Row, measure: str) -> str:
    """A measure as a percentage with its interval, or nothing if the run lacks it."""
    if row[measure] is None:
        return ""
    prefix = "" if measure == "accuracy" else f"{measure}_"
    low, high = (100 * row[f"{prefix}ci_{end}"] for end in ("low", "high"))
    return f"{row[measure]:.1%} ({low:.0f} to {high:.0f})"


def _findings(rows: list[Row], names: dict[str, str], measures: Mapping[str, str]) -> Iterator[str]:
    """Sentences on which differences are significant, and on what could not be compared."""
    is_any_tie = is_found = False
    for row, other in combinations(rows, 2):
        name, other_name = names[row["run_id"]], names[other["run_id"]]
        tests = {
            t["measure"]: t for t in row["differences"] if t["other_run_id"] == other["run_id"]
        }
        # Two plain runs have one test, which a table with other methods shows as their accuracy.
        if "accuracy" in tests and row["is_plain"] and other["is_plain"] and measures is _MEASURES:
            tests["method_accuracy"] = tests.pop("accuracy")
        found = [
            f"{label.lower()} {words.points(test['difference'])} points"
            f" ({words.p_value(test['adjusted_p_value'])})"
            for measure, label in measures.items()
            if (test := tests.get(measure)) and test["is_significant"]
        ]
        is_any_tie |= len(found) < len(tests)
        if found:
            is_found = True
            yield f"{name} against {other_name}: {', '.join(found)}."
        reworded = min(row["reworded_questions"] or 0, other["reworded_questions"] or 0)
        shared = tests["changed_share"]["questions"] if "changed_share" in tests else 0
        if shared < reworded:
            yield (
                f"{name} and {other_name} had the same paraphrases for {shared:,} of their "
                "questions, and robustness is tested on those alone. `ppcv paraphrase` writes a "
                "file for all models to share."
            )
        elif not tests:
            yield f"{name} and {other_name} share no graded question, so they were not compared."
    if is_any_tie:
        yield f"No {'other ' * is_found}difference is significant."
    for row in rows:
        if row["status"] != "complete":
            yield f"The run of {names[row['run_id']]} is not complete: it is {row['status']}."
