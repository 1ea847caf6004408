"""However a number is written, it is read as that number and as no other."""

from decimal import Decimal
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.scoring import plain_form
from tests.grading import TextGrader

GRADER = TextGrader()
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)

FRAMES = st.sampled_from(
    [
        r"So 2 + 2 is not it: \boxed{@}.",
        r"\[ \boxed{\text{@}} \]",
        "The answer is @.",
        "Final answer: **@**, after 3 steps.",
        "2 + 2 = 4\n#### @",
        "So, she has @ left after 3 days.",
        "A: @",
    ]
)
FRAGMENTS = st.sampled_from(
    [
        *"{}()[]$*.,-/^_=%: \n\\Aa0123٣²½İ",
        *[
            r"\boxed{",
            r"\frac",
            r"\text{",
            r"\(",
            r"\)",
            r"####",
            r"<think>",
            r"</think>",
            r"e9",
            r"000",
            r"million",
            r"half",
            r"one",
            r"or",
        ],
        "The answer is ",
        "Answer:",
    ]
)
NOISE = st.lists(FRAGMENTS, max_size=14).map("".join)


@st.composite
def written_decimals(draw):
    places = draw(st.integers(0, 4))
    value = Decimal(draw(st.integers(-(10**15), 10**15))).scaleb(-places)
    digits = format(abs(value), f",.{places + draw(st.integers(0, 2))}f")
    digits = digits.replace(",", draw(st.sampled_from(["", ",", " ", "\u202f", r"\,", r",\!"])))
    sign = draw(st.sampled_from("-−–")) if value < 0 else ""
    currency = draw(st.sampled_from(["", "$", r"\$", "€", "£"]))
    unit = draw(st.sampled_from(["", "%", " apples", " km/h", "kg", "°"]))
    return value, f"{sign}{currency}{digits}{unit}"


@seeded
@given(written_decimals(), FRAMES)
def test_decimals(number, frame):
    value, written = number
    answer = GRADER.extract(frame.replace("@", written)).answer
    assert answer == plain_form(written) == format(value.normalize(), "f")
    assert GRADER.is_correct(answer, written)
    assert not GRADER.is_correct(answer, str(value + 1))


@seeded
@given(
    st.integers(0, 99),
    st.integers(1, 99),
    st.integers(100, 999),
    st.sampled_from(["{}/{}", r"\frac{{{}}}{{{}}}", r"\dfrac{{{}}}{{{}}}"]),
    FRAMES,
)
def test_fractions(whole, top, bottom, style, frame):
    written = f"{whole or ''} {style.format(top, bottom)}".strip()
    value = whole + Fraction(top, bottom)
    answer = GRADER.extract(frame.replace("@", written)).answer
    assert answer == str(value)
    assert GRADER.is_correct(answer, repr(float(value)))


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_floats_as_python_prints_them(value):
    assert float(plain_form(repr(value))) == value


@seeded
@given(written_decimals(), st.sampled_from(["The answer is @. ", r"\boxed{@}", "#### @\n"]))
def test_no_cut_gives_another_answer(number, frame):
    response = frame.replace("@", number[1])
    answers = [
        GRADER.extract(response[:cut], is_truncated=True) for cut in range(len(response) + 1)
    ]
    assert answers[-1] is not None
    assert {found.answer for found in answers if found} == {plain_form(number[1])}


@settings(seeded, max_examples=1500)
@given(NOISE, st.booleans(), st.sampled_from([(), ("1", "a half")]))
def test_any_text_gives_a_usable_answer_or_none(response, is_truncated, choices):
    found = GRADER.extract(response, choices=choices, is_truncated=is_truncated)
    assert found is None or (
        0 <= found.start < len(response) and GRADER.are_equal(found.answer, found.answer)
    )
