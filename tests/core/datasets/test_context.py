"""What is sent with a question: conversations, passages and units."""

import json
import shlex

import pytest

from ppcv.core.datasets import load_dataset
from ppcv.core.datasets.question_file import write_questions
from tests.core.datasets.test_layouts import FOLDER

LEASES = [
    "The tenant may keep one cat in the flat. Dogs need the owner's written consent, which may be"
    " withheld for any reason.",
    "The deposit is returned within thirty days of leaving, less the cost of any damage beyond fair"
    " wear and tear.",
]
ASKED = [("May I keep a cat?", "Yes"), ("Is the deposit returned at once?", "No")]
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Think of 4."},
    {"role": "assistant", "content": "Done."},
    {"role": "user", "content": "Double it."},
]


def beside(name, cells=LEASES):
    return [{"question": q, "answer": a, name: c} for (q, a), c in zip(ASKED, cells, strict=True)]


@pytest.mark.parametrize(
    ("name", "question", "passage"),
    [
        ("contract-beside-question.tsv", "May I keep a cat?", LEASES[0]),
        ("questions-under-passages.json", "Who dug the harbour?", "The harbour was dug by Lena"),
        ("passages-in-a-list.jsonl", "Did the new diet lower blood pressure?", "year.\n\nTheir"),
    ],
)
def test_a_passage_is_kept_apart_from_its_question(name, question, passage):
    questions = load_dataset(FOLDER / name).questions
    assert (questions.height, questions["passage"].count()) == (3, 3)
    assert questions["question"][0] == question
    assert passage in questions["passage"][0]


def test_passages_can_be_joined_to_the_question():
    columns = {"question": "contexts+question"}
    row = load_dataset(FOLDER / "passages-in-a-list.jsonl", columns=columns).questions[1]
    assert row["question"].item().endswith("healed in six weeks. Did the splint speed up healing?")
    assert row["passage"].item() is None


@pytest.mark.parametrize(
    "cell",
    [
        [{"title": "T", "text": "One."}, {"title": "U", "text": "Two.", "is_supporting": True}],
        {"title": ["T", "U"], "sentences": [["One."], ["Two."]]},
        [["T", ["One."]], ["U", ["Two."]]],
        {"contexts": ["T", "One.", "U", "Two."], "labels": ["AIM"]},
        '["T", "One.", "U", "Two."]',
    ],
)
def test_documents_become_one_passage(load, cell):
    questions = load("a.jsonl", [{"question": "q", "context": cell}]).questions
    assert questions["passage"].item() == "T\n\nOne.\n\nU\n\nTwo."


def test_a_long_input_is_context_and_a_short_one_part_of_the_question(load):
    short = load_dataset(FOLDER / "instruction-and-input.jsonl").questions
    assert short["question"][1] == "Add up the numbers. 7 and 8"
    long = load("a.jsonl", [{"instruction": "Sum up.", "input": LEASES[0] * 3, "answer": "Cats"}])
    assert long.questions["question", "passage", "gold"].row(0) == (
        "Sum up.",
        LEASES[0] * 3,
        "Cats",
    )


@pytest.mark.parametrize(
    "rows",
    [
        beside("the lease"),
        [
            {"question": "Is it praise?", "answer": answer, "the lease": review}
            for answer, review in (("yes", "A fine flat."), ("no", "Damp and dark."))
        ],
    ],
)
def test_a_column_that_seems_needed_stops_the_run_until_it_has_a_role(load, refusal, rows):
    message = refusal("a.csv", rows)
    assert "has a column 'the lease' that the questions seem to need" in message
    sent, unsent = (shlex.split(part)[0].strip(".") for part in message.split("--column ")[1:])
    cells = [row["the lease"] for row in rows]
    for flag, passages in ((sent, cells), (unsent, [None, None])):
        columns = dict([flag.split("=")])
        assert load("a.csv", rows, columns=columns).questions["passage"].to_list() == passages
    assert load("a.csv", rows, templated=["The lease"]).questions["passage"].to_list() == cells


@pytest.mark.parametrize(
    "rows",
    [
        beside("explanation"),
        beside("topic", ["pets", "money"]),
        beside("document", ["a.pdf", "b.pdf"]),
        beside("system", ["Metric", "Imperial"]),
        beside("unit", ["Unit 3", "Fractions"]),
        beside("licence_text", LEASES[:1] * 2),
        beside("input", [f"{lease} {q}" for lease, (q, _) in zip(LEASES, ASKED, strict=True)]),
    ],
)
def test_other_columns_are_neither_sent_nor_asked_about(load, rows):
    questions = load("a.jsonl", rows).questions
    assert questions["system_turn", "passage", "unit"].rows() == [(None, None, None)] * 2


def test_a_passage_that_the_question_holds_is_not_sent_twice(load):
    row = {"prompt": f"{LEASES[0]}\nMay I?", "context": LEASES[0]}
    assert load("a.jsonl", [row]).questions["passage"].item() is None


def test_two_conversations_with_one_ending_are_two_questions(load):
    other = [*CHAT[:1], {"role": "user", "content": "Think of 5."}, *CHAT[2:]]
    dataset = load("a.jsonl", [{"messages": CHAT, "answer": 8}, {"messages": other, "answer": 10}])
    first = dataset.questions.row(0, named=True)
    assert (first["system_turn"], first["question"]) == ("Be brief.", "Double it.")
    assert json.loads(first["earlier_turns"]) == CHAT[1:3]
    assert dataset.notes == ()


@pytest.mark.parametrize(("fields", "gold"), [({}, "8"), ({"answer": 9}, "9")])
def test_a_final_reply_is_never_sent(load, fields, gold):
    chat = [*CHAT, {"role": "assistant", "content": "8"}]
    row = load("a.jsonl", [{"messages": chat, **fields}]).questions.row(0, named=True)
    assert (row["gold"], json.loads(row["earlier_turns"])) == (gold, CHAT[1:3])


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ({"role": "tool", "content": "4"}, "the role 'tool'"),
        ({"role": "user", "content": [{"image_url": "x"}]}, "not text"),
    ],
)
def test_a_message_that_cannot_be_sent_is_refused(refusal, message, words):
    assert words in refusal("a.jsonl", [{"messages": [message, *CHAT]}])


def test_questions_under_a_passage_keep_their_own_ids(load):
    qas = [{"question": q, "answer": a} for q, a in ASKED]
    for name, content in (
        ("a.jsonl", [{"id": 1, "context": "P", "qas": qas}] * 1),
        ("b.json", {"context": "P", "questions": qas}),
    ):
        questions = load(name, content).questions
        assert questions["question", "passage"].rows() == [(q, "P") for q, _ in ASKED]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "csv"])
def test_a_question_file_keeps_the_context(load, tmp_path, suffix):
    rows = [
        {"messages": CHAT, "answer": 8, "passage": "A game.", "unit": "m"},
        {"messages": CHAT[-1:], "answer": 2},
    ]
    assert write_questions(load("a.jsonl", rows).questions, tmp_path / f"b.{suffix}") == []
