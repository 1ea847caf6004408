import hashlib

import pytest

from ppcv.core.datasets import dataset_from_question, load_dataset
from ppcv.core.model.errors import InputError
from tests.core.datasets.conftest import PARTS

MANY = "\n".join(f"What is {number} + 1?" for number in range(50))


def ids(dataset):
    return dataset.questions["question_id"].to_list()


def test_the_demo_has_both_kinds_with_golds():
    demo = load_dataset("demo")
    assert (demo.name, demo.notes) == ("demo", ())
    assert demo.questions["gold"].to_list() == ["12", "30", "13", "8", "B"]
    assert demo.questions["choices"].count() == 1


def test_a_file_is_recorded_by_its_path_and_content(write):
    path = write("a.txt", MANY)
    dataset = load_dataset(str(path))
    assert (dataset.name, dataset.revision) == (
        str(path),
        hashlib.sha256(MANY.encode()).hexdigest(),
    )
    assert "no gold answers" in dataset.notes[0]


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("GSM8K", {}, "Did you mean gsm8k?"),
        ("openai/gsm8k", {}, "Did you mean hf:openai/gsm8k?"),
        ("absent.csv", {}, "There is no file absent.csv"),
        (".", {}, "is a folder"),
        ("hf:gsm8k", {}, "Write hf:OWNER/NAME"),
        ("demo", {"sample_seed": 1}, "Add --limit"),
        ("demo", {"columns": {"prompt": "question"}}, "--column cannot set 'prompt'"),
        ("demo", {"columns": {"answer": "gold"}}, "has no column 'gold'"),
        ("demo", {"columns": {"answer": "id+answer"}}, "takes one column"),
        ("demo", {"columns": {"question": ""}}, "has no question column"),
    ],
)
def test_a_wrong_source_or_option_is_refused(source, options, words):
    with pytest.raises(InputError) as caught:
        load_dataset(source, **options)
    assert words in str(caught.value)


def test_columns_can_be_mapped_joined_and_nested(load):
    row = {"Story": "Al has 2", "turns": [{"text": "How many?"}], "meta": {"key": 2, "tag": "x"}}
    columns = {"question": "story + turns.0.text", "answer": "meta.key", "id": ""}
    questions = load("a.jsonl", [{**row, "id": 1}], columns=columns).questions
    assert questions.select("question", "gold").row(0) == ("Al has 2. How many?", "2")
    assert '"id": 1, "meta": {"tag": "x"}' in questions["extra"].item()


def test_a_mapped_column_finds_the_header_and_is_not_used_twice(load):
    questions = load(
        "a.csv", "Quiz\nanswer;Lösung\nq;2\n", columns={"question": "answer"}
    ).questions
    assert questions.select("question", "gold", "extra").row(0) == ("q", None, '{"lösung": 2}')


def test_a_body_goes_before_its_question(load):
    rows = [{"Body": body, "Question": "How many?"} for body in ("Al has 2", "Al has 3.", "")]
    assert load("a.json", rows).questions["question"].to_list() == [
        "Al has 2. How many?",
        "Al has 3. How many?",
        "How many?",
    ]


def test_rival_columns_are_noted_and_kept(load):
    dataset = load("a.jsonl", [{"problem": "q", "solution": "so \\boxed{3}", "answer": "4"}])
    assert dataset.questions["gold"].item() == "4"
    assert "solution" in dataset.questions["extra"].item()
    assert "from the column 'answer', not 'solution'" in dataset.notes[0]


@pytest.mark.parametrize(
    ("question", "fields", "paraphrases"),
    [
        ("q", {"paraphrases": ["a", " ", "b"]}, ["a", "b"]),
        ("q", {"paraphrases": '["a", "b"]'}, ["a", "b"]),
        ("q", {"paraphrases": "a | b\nc"}, ["a", "b", "c"]),
        ("|x|?", {"paraphrases": "Give |x|."}, ["Give |x|."]),
        ("q", {"paraphrase_1": "a", "paraphrase_2": "", "paraphrase_3": "b"}, ["a", "b"]),
        ("q? (A) x (B) y", {"paraphrase": "r? (A) x (B) y"}, ["r?"]),
        ("q", {"paraphrases": []}, None),
    ],
)
def test_paraphrases_are_read_from_each_shape(load, question, fields, paraphrases):
    questions = load("a.jsonl", [{"question": question, **fields}]).questions
    assert questions["paraphrases"].to_list() == [paraphrases]


def test_an_id_depends_on_the_question_and_options_alone(load):
    rows = [
        {"question": "q", "answer": 1},
        {"question": "q", "choices": ["x", "y"]},
        {"question": "q", "answer": 2},
    ]
    first, with_options, repeat = ids(load("a.jsonl", rows))
    assert first == hashlib.sha256(b"q").hexdigest()[:12] == ids(dataset_from_question("q"))[0]
    assert repeat == f"{first}-2"
    assert with_options[:12] != first


def test_a_repeat_never_takes_another_rows_id(load):
    assert ids(load("a.csv", "id,question\na,q\na,q\na-2,r\na,q")) == ["a", "a-3", "a-2", "a-4"]


def test_one_question_under_two_ids_is_kept_and_named(load):
    dataset = load("a.csv", "id,question,answer\na,q,1\nb,r,2\nc,q,1\nd,r,2")
    assert ids(dataset) == ["a", "b", "c", "d"]
    [note] = dataset.notes
    assert note.endswith(
        "line 4: this repeats the question whose id is 'a'. Both are asked, and a verdict uses "
        "their mean score (2 such rows)."
    )


def test_one_id_for_two_questions_is_refused(refusal):
    message = refusal("a.csv", "id,question\n1,q\n1,r")
    assert "line 3: the id '1' belongs to another question" in message
    assert "line 2" in message


def test_limit_takes_the_first_or_a_sample_that_a_larger_one_extends(load):
    everything = ids(load("a.txt", MANY, limit=10**30))
    assert ids(load("a.txt", MANY, limit=3)) == everything[:3]
    sample = ids(load("a.txt", MANY, limit=10, sample_seed=0))
    assert (
        sample == sorted(everything, key=lambda i: hashlib.sha256(f"0:{i}".encode()).digest())[:10]
    )
    backwards = "\n".join(reversed(MANY.split("\n")))
    assert ids(load("a.txt", backwards, limit=4, sample_seed=0)) == sample[:4]
    assert ids(load("a.txt", MANY, limit=10, sample_seed=1)) != sample


def test_one_question_is_read_like_a_row():
    dataset = dataset_from_question(" {{ 2 }} <|im_end|>? ", choices=["3", "2"], gold="2")
    assert (dataset.name, dataset.revision) == ("ask", None)
    row = dataset.questions[PARTS].row(0)[1:]
    assert row == ("{{ 2 }} <|im_end|>?", "B", ["3", "2"], ["A", "B"], None, "{}")
    with pytest.raises(InputError, match="question is empty"):
        dataset_from_question(" ")
