"""The pairs here are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.paraphrases.meaning import find_change
from ppcv.core.paraphrases.words import Rewording
from tests.standins.simulated_questions import ASKS, LEADS, STATEMENTS, simulated_questions

WALK = (
    "Mia walks 4 miles in 50 minutes, and Leo walks 3 miles. Each of them carries at least 2 "
    "apples and 6 pears. Mia buys 4 more apples after the walk. Leo does not eat any fruit. "
    "How many hours does Mia walk for?"
)


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("50 minutes", "50 mins", None),
        ("walks 3 miles", "covers a 3-mile route", None),
        ("2 apples and 6 pears", "6 pears and 2 apples", None),
        ("buys", "purchases", None),
        ("does not eat any", "eats no", None),
        ("does not", "doesn't", None),
        ("at least", "a minimum of", None),
        ("at least", "no fewer than", None),
        ("How many hours does Mia walk for?", "Find the length of Mia's walk in hours", None),
        ("50 minutes", "50 seconds", "units changed"),
        ("3 miles", "3 km", "units changed"),
        ("50 minutes", "50", "units changed"),
        ("2 apples and 6 pears", "6 apples and 2 pears", "numbers swapped"),
        ("buys", "sells", "sense reversed"),
        ("after", "before", "sense reversed"),
        ("at least", "at most", "sense reversed"),
        ("does not eat", "does eat", "sense reversed"),
        ("many hours", "many minutes", "asks something else"),
        ("at least ", "", "fact dropped"),
        ("buys 4", "buys several", "fact dropped"),
        ("Leo does not eat any fruit. ", "", "fact dropped"),
        ("Mia walk for?", "Mia walk for the", "unfinished"),
        (" does Mia walk for?", "", "unfinished"),
    ],
)
def test_an_edit(old, new, change):
    assert find_change(Rewording(WALK, WALK.replace(old, new))) == change


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("Bo has 5 pens. Bo has 3 fewer pens than Al. How many pens does Al have?", None),
        ("Al owns 3 pens more than Bo, who owns 5. What number of pens does Al own?", None),
        (
            "Al has 3 fewer pens than Bo. Bo has 5 pens. How many pens does Al have?",
            "sense reversed",
        ),
        (
            "Al has 5 more pens than Bo. Bo has 3 pens. How many pens does Al have?",
            "numbers swapped",
        ),
        ("Al has 3 more pens than Bo. Bo has 5 pens. How many pens has Bo?", "asks something else"),
    ],
)
def test_a_comparison(text, change):
    original = "Al has 3 more pens than Bo. Bo has 5 pens. How many pens does Al have?"
    assert find_change(Rewording(original, text)) == change


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("On Monday, Jo packs 3 bags. On Friday, Jo packs 8. How many nuts go in each bag?", None),
        (
            "On Friday, Jo packs 3 bags, then 8 more. How many nuts go in each bag?",
            "number misplaced",
        ),
        ("Jo packs 3 nuts on Monday and 8 on Friday. How many go in each bag?", "number misplaced"),
        ("Jo packs 3 bags on Monday and 8 on Friday. How many nuts go in one bag?", None),
        (
            "Jo packs 3 bags on Monday and 8 on Friday. How many nuts is that?",
            "asks something else",
        ),
    ],
)
def test_what_a_number_belongs_to_and_what_is_asked(text, change):
    original = "Jo packs 3 bags on Monday and 8 on Friday. How many nuts go in each bag?"
    pair = Rewording(f"There are 22 nuts. {original}", f"There are 22 nuts. {text}")
    assert find_change(pair) == change


@pytest.mark.parametrize(
    ("text", "change"),
    [
        ("Ida lent 4 boxes of 6 pens. How many pens are in a box?", "asks something else"),
        ("Ida lent 4 boxes of 6, so 4 pens. How many pens are in the 4 boxes?", "number misplaced"),
        ("Boxes hold 6 pens, and she borrowed 4 boxes. How many pens is that?", "sense reversed"),
        ("Boxes hold 6 pens, and Ida lent 4 of them. How many pens is that?", None),
    ],
)
def test_the_slips_of_small_models(text, change):
    original = "A box holds 6 pens. Ida lent 4 boxes. How many pens are in the 4 boxes?"
    assert find_change(Rewording(original, text)) == change


@pytest.mark.parametrize(
    ("original", "text"),
    [
        ("Put 12 cups in rows of 4. How many rows?", "Put 12 cups in 4 rows. How many rows?"),
        (
            "Al lost 3 cups and has 5. How many did he have at first?",
            "Al started with 5 cups and lost 3. How many did he have at first?",
        ),
    ],
)
def test_a_paraphrase_may_not_state_what_is_asked(original, text):
    assert find_change(Rewording(original, text)) == "states what is asked"


def test_the_simulated_models_paraphrases_pass():
    for box, row in enumerate(simulated_questions(60), start=1):
        numbers = [word for word in row["question"].split() if word.isdigit()]
        texts = [s.format(*numbers) + ASKS[(box + n) % 8][:-1] for n, s in enumerate(STATEMENTS)]
        for text in [*texts, LEADS[box % 8] + row["question"]]:
            assert find_change(Rewording(row["question"], text)) is None, text


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*[st.lists(st.sampled_from([*WALK.split(), "$", "1/0", "٣", "²", "?", ""]))] * 2)
def test_any_words_get_a_verdict_and_none_differ_from_themselves(first, second):
    first, second = " ".join(first), " ".join(second)
    find_change(Rewording(first, second))
    assert find_change(Rewording(first, first)) is None
