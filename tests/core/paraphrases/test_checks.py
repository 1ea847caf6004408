import pytest

from ppcv.core.paraphrases.checks import clean_paraphrase, find_rejection, is_repeat

BAKERY = "A bakery makes 1,000 loaves at $3 each and sells half by noon. How many are left?"
ROOTS = "Let $f(x) = x^2 - 4$. Find the positive root of $f$."
MAGNET = "Which material does a magnet attract?"
STEM = "A magnet is most likely to attract"
METALS = ["copper", "an iron nail"]


@pytest.mark.parametrize(
    ("raw", "original", "text"),
    [
        (' How many? "\nAnswer: "5"', "Q?", "How many?"),
        ("How many?” Sure.", "Q?", "How many?"),
        ("How many?", "Q?", "How many?"),
        ('"', "Q?", ""),
        ('" Here it is', "Q?", ""),
        ('"How many?"', "Q?", "How many?"),
        ("How many?\nQuestion: Why?", "Q?", "How many?"),
        ('Who wrote "Emma"?" And "more"', 'Who is "Emma" by?', 'Who wrote "Emma"?'),
        ('Find label("$A$",B)." x', 'See label("$A$",B).', 'Find label("$A$",B).'),
        ('Find x. [asy]f(2*"x");[/asy]" x', "Q?", 'Find x. [asy]f(2*"x");[/asy]'),
        ('What is ``AB"?" x', "Q?", 'What is ``AB"?'),
        ('"Emma" is by whom?"', 'Who is "Emma" by?', '"Emma" is by whom?'),
        ('Who asked "why?""\nMore', 'Who said "why?"', 'Who asked "why?"'),
        ('Who wrote “Emma”?" x', "Who is “Emma” by?", "Who wrote “Emma”?"),
        ('Is a 12" pie big?" x', 'A pie is 12" wide. Is it big?', 'Is a 12" pie big?'),
    ],
)
def test_clean(raw, original, text):
    assert clean_paraphrase(raw, original) == text


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("1,000", "1000", None),
        ("1,000", "a thousand", None),
        ("$3", "$ 3.00", None),
        ("$3", "three dollars", None),
        ("half", "1/2", None),
        ("half", "50%", None),
        ("half", "one-half", None),
        ("each", "for each one", None),
        ("How many", "How many of the 1,000", None),
        ("How many are left?", "Calculate the number left.", None),
        ("How many are left?", "How many are left? Give a whole number.", None),
        ("1,000", "100", "numbers changed"),
        ("$3", "-$3", "numbers changed"),
        (" at $3 each", "", "numbers changed"),
        ("half", "a third of them", "numbers changed"),
        ("half", "two-thirds", "numbers changed"),
        ("half", "twice that", "numbers changed"),
        ("half", "500", "numbers changed"),
        ("loaves", "dozen loaves", "numbers changed"),
        ("How many are left?", "Some are left.", "not a question"),
        ("How many are left?", "It has to divide the rest.", "not a question"),
        ("left?", "left? Half of them are.", "contains working or an answer"),
        ("How", "1000 / 2 = 500. How", "contains working or an answer"),
        ("left?", "left? Answer: half", "contains working or an answer"),
        ("noon", "noon" + " on a fine day" * 10, "too long"),
    ],
)
def test_word_problem(old, new, reason):
    text = BAKERY.replace("makes", "bakes").replace(old, new)
    assert find_rejection(text, BAKERY) == reason


@pytest.mark.parametrize(
    ("text", "original", "reason"),
    [
        (" ... ", BAKERY, "empty"),
        (BAKERY.upper().replace(".", " ;"), BAKERY, "copy of the original"),
        ("How many remain?", BAKERY, "too short"),
        (r"What positive root has \(f(x)=x^{2}-4\)?", ROOTS, None),
        ("What positive root has f(x) = x^2 - 4?", ROOTS, None),
        ("What positive root has $f(x) = x^2 + 4$?", ROOTS, "maths changed"),
        ("What positive root has $f(x) = x^2 - 4x$?", ROOTS, "maths changed"),
        ("What is its area?", "Find the area. [asy]dot(A);[/asy]", "maths changed"),
        ("What area? [asy]dot(A);[/asy]", "Find the area. [asy]dot(A);[/asy]", None),
        ("Add $2 to $5. What is the sum?", "Al has $5 and gets $2. How much is that?", None),
        (
            "Al had 12 eggs and ate 1. How many remain?",
            "Al eats one of a dozen eggs. How many are left?",
            None,
        ),
        ("Al naps 30 minutes. How long?", "Al sleeps for half an hour. How long?", None),
        ("Al naps 60 minutes. How long?", "Al sleeps for an hour. How long?", None),
        ("They are twins, thus alike. Who?", "Being twins, they are alike. Who?", None),
        ("Al has 5, thus 5. Who?", "Al owns 5 of them. Who?", "contains working or an answer"),
        ("Al ate an eighth. What is left?", "Al eats 1/8. What remains?", None),
        ("Al has 2 times Bo's 4. How many?", "Bo has 4, Al twice that. How many?", None),
        (
            "Al has 5 and eats two. How many are left?",
            "Al eats one of 5. How many remain?",
            "numbers changed",
        ),
    ],
)
def test_other_questions(text, original, reason):
    assert find_rejection(text, original) == reason


@pytest.mark.parametrize(
    ("text", "original", "reason"),
    [
        ("What is drawn to a magnet?", MAGNET, None),
        ("Is the iron nail drawn to a magnet?", MAGNET, "reveals options"),
        ("What is drawn to a magnet: (A) tin or (B) wood?", MAGNET, "reveals options"),
        ("Magnets attract some materials.", MAGNET, "not a question"),
        ("The thing that a magnet will probably pull is", STEM, None),
        ("What will a magnet probably pull?", STEM, None),
        ("A magnet will probably pull metal things.", STEM, "not a question"),
        ("A magnet will probably pull copper", STEM, "reveals options"),
        ("Which is magnetic, if copper is not?", "Copper is not magnetic. What is?", None),
    ],
)
def test_multiple_choice(text, original, reason):
    assert find_rejection(text, original, choices=METALS) == reason


def test_a_repeat_differs_in_case_and_punctuation_alone():
    assert is_repeat("What is LEFT", ["Why?", "What is left?"])
    assert not is_repeat("What is right?", ["What is left?"])
