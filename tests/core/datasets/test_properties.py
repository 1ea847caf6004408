import contextlib
import json
import unicodedata
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ppcv.core.model.errors import InputError

quick = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
texts = st.text(" \n\t,;|\"'\\#={}<>07.eé中😀N", max_size=12).map(
    lambda text: unicodedata.normalize("NFC", f"x{text}x")
)
numbers = st.builds(
    lambda digits, places: Decimal(digits).scaleb(-places),
    st.integers(-(10**14), 10**14),
    st.integers(0, 6),
)


def plain(number):
    return f"{number.normalize():f}"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
@quick
@given(st.lists(st.tuples(texts, numbers, texts, texts), min_size=1, max_size=5))
def test_every_format_gives_back_what_was_written(load, suffix, cells):
    rows = [
        {"id": f"00{n}", "question": question, "answer": float(gold), "tag": tag, "note": note}
        for n, (question, gold, tag, note) in enumerate(cells)
    ]
    questions = load(f"a.{suffix}", rows, columns={"context": ""}).questions
    assert questions.select("question_id", "question", "gold").rows() == [
        (f"00{n}", question, plain(gold)) for n, (question, gold, *_) in enumerate(cells)
    ]
    assert [json.loads(extra) for extra in questions["extra"]] == [
        {"tag": tag, "note": note} for *_, tag, note in cells
    ]


@pytest.mark.parametrize(
    ("group", "point"), [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u202f", ",")]
)
@quick
@given(st.lists(numbers | st.integers(-9999, 9999).map(Decimal), min_size=1, max_size=4))
def test_a_number_is_read_right_or_refused_in_any_style(load, group, point, golds):
    style = str.maketrans({",": group, ".": point})
    content = "question;answer\n" + "".join(
        f"q;{f'{gold:,f}'.translate(style)}\n" for gold in golds
    )
    expected = [plain(gold) for gold in golds]
    told = load("a.csv", content, decimal="point" if point == "." else "comma")
    assert told.questions["gold"].to_list() == expected
    with contextlib.suppress(InputError):
        assert load("a.csv", content).questions["gold"].to_list() == expected


@quick
@given(st.lists(texts, min_size=2, max_size=8, unique=True), st.randoms(use_true_random=False))
def test_ids_survive_added_and_reordered_rows_and_new_golds(load, questions, random):
    def ids(texts, gold):
        rows = [{"question": text, "answer": gold} for text in texts]
        return dict(load("a.jsonl", rows).questions.select("question", "question_id").rows())

    before = ids(questions[1:], 1)
    assert before.items() <= ids(random.sample(questions, len(questions)), 2).items()


@quick
@given(st.lists(st.integers(0, 3), min_size=1, max_size=6), st.sampled_from([0, 1]))
def test_an_index_is_read_right_or_refused(load, positions, base):
    rows = [{"question": "q", "choices": [2, 1, 4, 3], "answer": p + base} for p in positions]
    with contextlib.suppress(InputError):
        golds = load("a.jsonl", rows).questions["gold"].to_list()
        assert golds == ["ABCD"[position] for position in positions]


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text("AB12|(). [],'\"", max_size=9),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["text", "label", "stem", "A", "0"]), inner, max_size=3)
    ),
    max_leaves=6,
)
fields = dict.fromkeys(["id", "answer", "choices", "paraphrases", "other"], values)


@settings(quick, max_examples=300)
@given(st.lists(st.fixed_dictionaries({"question": texts | values}, optional=fields), max_size=2))
def test_any_records_load_whole_or_are_refused(load, rows):
    with contextlib.suppress(InputError):
        questions = load("a.jsonl", [{"question": "q"}, *rows]).questions
        assert questions["question_id"].n_unique() == len(rows) + 1


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
@quick
@given(st.integers(0, 10_000), st.binary(max_size=3))
def test_a_damaged_file_loads_or_is_refused(load, write, suffix, position, noise):
    data = write(f"a.{suffix}", [{"question": "q, r", "answer": "1"}] * 3).read_bytes()
    position %= len(data)
    with contextlib.suppress(InputError):
        assert load(f"a.{suffix}", data[:position] + noise + data[position + 2 :]).questions.height
