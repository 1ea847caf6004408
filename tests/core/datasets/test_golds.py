import pytest


def sheet(separator, golds):
    lines = [f'q{number}{separator}"{gold}"' for number, gold in enumerate(golds)]
    return "\n".join([f"question{separator}answer", *lines])


@pytest.mark.parametrize(
    ("written", "gold"),
    [
        (51.0, "51"),
        (-0.0, "0"),
        (2e-7, "0.0000002"),
        (10**30 + 1, "1" + "0" * 29 + "1"),
        (float("nan"), None),
        (" ", None),
        (["5"], "5"),
        (["1961", "1962"], "1961 <OR> 1962"),
        ([{"text": "Oslo", "answer_start": 3}, {"text": "in Oslo"}], "Oslo <OR> in Oslo"),
        ({"aliases": ["Corn"], "value": "Maize", "type": "x"}, "Maize <OR> Corn"),
        ("['Oslo', 'Christiania']", "Oslo <OR> Christiania"),
        ({"value": 3, "unit": "m"}, '{"value": 3, "unit": "m"}'),
        ([{"a": 1}], '[{"a": 1}]'),
        ([4, 2.50], "[4, 2.5]"),
        ([[1, 0], [0, 1]], "[[1, 0], [0, 1]]"),
        (["Paris", "paris", "City of Light"], "Paris <OR> City of Light"),
        ({"text": ["Oslo", "Oslo"], "answer_start": [3, 3]}, "Oslo"),
        ("Yes. Cats are small.", "Yes"),
        ("false - whales are huge", "false"),
        ("No, because 3 > 2", "No"),
        ("$5$", "$5$"),
        ("5 + 6.5 = 11.5. The answer is 11.5.", "11.5"),
        *[(text, text) for text in ("$4 k$", "$2 x y$", "No. 10 Downing Street", "yes, no, yes")],
        ("51.0", "51"),
        ("025", "25"),
        ("2 + 2 = <<2+2=4>>4\n#### 1,234", "1234"),
        ("#### Step 1\nso \\boxed{\\frac{1}{2}}.", "\\frac{1}{2}"),
        ("so \\boxed{\\{1\\}} it is", "\\{1\\}"),
        ("Two and two.\nA: 4", "4"),
        ("$1,340.00", "$1340"),
        ("-$5", "-$5"),
        ("−７", "-7"),
        ("1\xa0234.5", "1234.5"),
        ("1.5E+03", "1500"),
        ("12.50%", "12.5%"),
        *[(text, text) for text in ("1/2", "1e5", "1,2", "3, 5", "(1,234)", "1 1/2", "3:30")],
        *[(text, text) for text in ("NA", "null", "None", "10,\\!080", "2x", "1.2.3", "(7)")],
    ],
)
def test_a_gold_is_put_in_plain_form(load, written, gold):
    assert load("a.jsonl", [{"question": "q", "answer": written}]).questions["gold"].item() == gold


@pytest.mark.parametrize(
    ("separator", "decimal", "written", "golds"),
    [
        (";", None, ["2,5", "1,234", "1.234", "3, 5"], ["2.5", "1.234", "1234", "3, 5"]),
        (";", None, ["0,125", "7,5 €", "12,5%", "2,5 kg"], ["0.125", "7.5 €", "12.5%", "2.5 kg"]),
        (";", None, ["2,5", "\\frac{1}{2}"], ["2.5", "\\frac{1}{2}"]),
        (";", None, ["2.5", "1,234", "1.234"], ["2.5", "1234", "1.234"]),
        (";", "point", ["2,5", "1.234"], ["2,5", "1.234"]),
        (",", None, ["1,234", "3.142"], ["1234", "3.142"]),
        (",", None, ["-2,1", "\\pi"], ["-2,1", "\\pi"]),
        (",", "comma", ["2,5", "1.234,5"], ["2.5", "1234.5"]),
    ],
)
def test_the_decimal_mark_is_told_from_the_whole_column(load, separator, decimal, written, golds):
    dataset = load("a.csv", sheet(separator, written), decimal=decimal)
    assert dataset.questions["gold"].to_list() == golds


@pytest.mark.parametrize(
    ("separator", "written", "words"),
    [
        (";", ["7", "1,234"], "is 1234 with a decimal point and 1.234 with a decimal comma"),
        (";", ["2.5", "3,5"], "--decimal comma"),
        (",", ["7", "2,5"], "may have a decimal comma or be a list"),
        (",", ["7", "(7)"], "Write -7 or 7"),
        (",", ["7", "7-"], "Write -7 or 7"),
        (",", ["7", "#REF!"], "spreadsheet error"),
        (",", ["7", "so ####"], "nothing after ####"),
    ],
)
def test_a_doubtful_gold_is_refused(refusal, separator, written, words):
    message = refusal("a.csv", sheet(separator, written))
    assert "a.csv, line 3" in message
    assert words in message


def test_a_typed_number_ignores_the_decimal_mark(load):
    rows = [{"question": "a", "answer": 1.234}, {"question": "b", "answer": "1.234"}]
    assert load("a.xlsx", rows, decimal="comma").questions["gold"].to_list() == ["1.234", "1234"]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ("None", "may be a missing value"),
        ("First, add. " * 20, "may be a worked solution"),
        ("1,234", "is read as 1234"),
        ("", "no gold for 1 of 2 questions"),
    ],
)
def test_a_gold_worth_a_look_is_noted(load, written, words):
    (note,) = load("a.csv", sheet(",", ["7", written])).notes
    assert words in note


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.xlsx"])
def test_a_marker_of_a_missing_value_is_no_gold_among_numbers_only(load, name):
    def read(*golds):
        return load(name, [{"question": f"q{n}", "answer": g} for n, g in enumerate(golds)])

    dataset = read(7, "NaN", "n/a", "N/A", "-")
    assert dataset.questions["gold", "kind"].rows() == [("7", "math")] + [(None, "math")] * 4
    assert "'NaN' among numbers is read as no gold (4 such rows)" in dataset.notes[0]
    elements = read("Fe", "Na", "iron")
    assert elements.questions["gold"].to_list() == ["Fe", "Na", "iron"]
    assert not elements.notes


def test_an_infinite_gold_is_refused(refusal):
    assert "finite" in refusal("a.jsonl", [{"question": "q", "answer": float("inf")}])
