"""Responses as models write them against golds as people write them, kind by kind."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.scoring import doubt_about_dates, kind_of
from tests.grading import TextGrader

GRADER = TextGrader()
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def pairs(table):
    return [line.replace("¶", "\n").split(" | ") for line in table.strip().splitlines()]


# What follows "The answer is", and the gold.
SAME = r"""
J.R.R. Tolkien | J. R. R. Tolkien
Washington, D.C. It lies on the Potomac | Washington, D.C.
Vitamin C. It is in fruit | vitamin C
Martin Luther King Jr. | Martin Luther King, Jr.
Panic! At the Disco | Panic! at the Disco
Dr. No | Dr. No
**Oslo**, a port | Oslo
Oslo, which lies on a fjord | Oslo
Oslo (in Norway) | Oslo
"In Cold Blood" | In Cold Blood
No Country for Old Men | No Country for Old Men
Yes, Minister | Yes, Minister
in the kitchen | in the kitchen
not guilty | Not guilty
\boxed{\text{Oslo}} | Oslo
Tromso | Tromsø
Simon & Garfunkel | Simon and Garfunkel
Lutetia | Paris <OR> Lutetia
AC/DC | AC/DC
C++ | C++
R2-D2 | R2-D2
U2 | U2
H₂O | H2O
Apollo 11 | Apollo 11
50 Cent | 50 Cent
北京 | 北京
above bee it&t o'neil zoo | above bee it&t o'neil zoo
> } ] | > } ]
valid | valid
the 9th of March, 1954 | 1954-03-09
Sept. 4, 2021 | 4 September 2021
9 March 1954 | 1954/03/09
9 March 1954 | 09.03.1954
9 March 1954 | 19792
19 March 1954 | 19/03/1954
19 March 1954 | 3/19/1954
04/09/2021 | 4/9/2021
1950–1954 | 1950-1954
2-0 | 2-0
1.4.4 | 1.4.4
3 p.m. | 3 PM
15:00 | 3 PM
3 | 3 PM
6:15 pm | 6:15
79 CE | 79 AD
5 grams | 5 g
5 | 5 g
5 g | 5
5000 mg | 5 g
5 Kg | 5 kilograms
$5 per hour | 5 (dollars)
35 percent | 35%
2 pounds | £2
150 pence | £1.50
150 cents | €1.50
$50 dollars | $50
32 ounces | 2 pounds
\boxed{$8 \%$} | 8%
20 degrees | 20°C
20 degrees Celsius | 20 °C
12 square feet | 12 ft^2
60 miles per hour | 60 mph
9 more apples than Tom | 9 apples
9 fruits | 9 (apples)
12 Apples | 12
12 in total | 12 apples
2 hours and 30 minutes | 2 hours 30 minutes
2 h 30 min | 2.5
150 minutes | 2 hours 30 minutes
\boxed{5 \text{ feet } 6 \text{ inches}} | 5 ft 6 in
12, not 15 | 12
6! | 6
6!. | 720
sin(1) | \sin 1
log(100) | \log 100
±6 | \pm 6
\boxed{9.8\,\mathrm{kg\,m^{-3}}} | 9.8
True | yes
yes for all 3 cases | yes
16 Jet Bars | 16
1950 to 1954 | 1950-1954
5 g | 5g
log2(8) | 3
\boxed{5\,\mu\mathrm{m}} | 5
no it is not | No
"""
DIFFERENT = r"""
3 AM | 3 PM
5 mg | 5 g
\boxed{5\text{ mg}} | 5 g
30 years | 30 days
30 years | 30 (days)
€5 | $5
$5 | 5%
50 cents | $50
2 lb | £2
£2 | $2
20°F | 20°C
60 km/h | 60 mph
5 m/s | 5 m/s^2
12 cm | 12 cm^2
40 degrees north | 40 degrees south
5 cats | 5 dogs
50 Shades | 50 Cent
50 | 50 Cent
Three Sisters | 3
AD 79 | 79 BC
5 women | 5 men
>6 | 6
6 squared | 6
plus or minus 6 | 6
no longer 15 | 15
not \boxed{15} | 15
unknown; we only know of 6 pens | 6
Apollo 13 | Apollo 11
CO | CO2
C | C++
A- | A+
St. Louis | St. Albans
J. K. Rowling | J. R. R. Tolkien
Gone | Gone with the Wind
New York | York
Oslo or Bergen | Oslo
Oslo (or Bergen) | Oslo
**Oslo** or **Bergen** | Oslo
not Oslo | Oslo
red, green, blue | red
yes and no | yes
no one | no
9 March 1954 | 9
9 March 1955 | 9 March 1954
March 1954 | 9 March 1954
the 1970s | 1970
3-1 | 2
4:2 | 2
5-10 | -5
1.4.5 | 1.4.4
2 hours 30 minutes | 2
2 hours 30 minutes | 30
2 hours 15 minutes | 2 hours 30 minutes
2 hours | 2 hours 30 minutes
greater than 15 | 15
anything but 15 | 15
definitely not 15 | 15
neither 3 nor 4 | 4
+/-6 | 6
[noor, ivy] | [ivy, noor]
"""
RIGHT = r"""
Canberra | Canberra
The capital of Australia is Canberra. | Canberra
Canberra is the capital of Australia. | Canberra
It was written by J. R. R. Tolkien. | J.R.R. Tolkien
It opened on 9 March 1954. | March 9, 1954
Death in Venice | Death in Venice
Tender is the Night | Tender Is the Night
<reasoning>The answer is 5.</reasoning>It is 6. | 6
Let me think. Sydney is larger. So the capital is Canberra. | Canberra
Answer: Oslo¶¶This answer is based on the passage. | Oslo
The answer is Oslo. Had you asked in 1200, the answer would be Bergen. | Oslo
The answer is Oslo.¶¶Question: And of Sweden?¶The answer is Stockholm. | Oslo
Whales nurse their young. So yes, they are mammals. | yes
No. It has 8 legs. | no
9 has 3 divisors, so no. | no
The answer is 18. If you include tax, the answer is 20. | 18
So she pays 18. If the tax were included, it would be 20. | 18
If each costs 3, the answer would be 12. | 12
The answer is 18. The answer would be 20 if tax were included. | 18
\boxed{18}. Without the discount it would be \boxed{20}. | 18
The answer is 18. Wait, if we add the tax, the answer would be 20. | 20
We cannot tell the colour, but 2 + 4 = 6. So she has 6. | 6
The trip takes 2 hours and 30 minutes. | 2.5 hours
They finish at 3:30 p.m. | 3:30 p.m.
"""
WRONG = r"""
Canberra is not the capital. | Canberra
The capital is not Canberra. | Canberra
Death in Venice | Venice
It cannot be determined. We only know that she has 6 pens. | 6
It isn't 15. | 15
<reasoning>The answer is 5. | 5
15 is not the answer. | 15
No, the bridge opened in 1932. | 1932
They finish at 3:30 a.m. | 3:30 p.m.
So it weighs 5 mg. | 5 g
"""


@pytest.mark.parametrize("kind", ["math", "text"])
@pytest.mark.parametrize(
    ("response", "gold", "verdict"),
    [(f"The answer is {a.removesuffix('.')}{'.' * (a != '6!')}", g, True) for a, g in pairs(SAME)]
    + [(f"The answer is {answer}.", gold, False) for answer, gold in pairs(DIFFERENT)]
    + [(*pair, True) for pair in pairs(RIGHT)]
    + [(*pair, False) for pair in pairs(WRONG)],
)
def test_an_open_answer_is_scored_by_the_golds_form(response, gold, verdict, kind):
    assert GRADER.grade(response, gold, kind=kind).is_correct is verdict


@pytest.mark.parametrize("kind", ["math", "text"])
@pytest.mark.parametrize(
    "answer", ["J. R. R. Tolkien", "St. Albans", "9 March 1954", "Gone with the Wind", "2021-04-09"]
)
def test_a_name_or_date_is_stored_whole(answer, kind):
    assert GRADER.extract(f"The answer is {answer}.", kind=kind).answer == answer


@pytest.mark.parametrize(
    ("kind", "golds"),
    [
        ("math", ["12", "5 g", "7 (kites)", "3 PM", "2 hours 30 minutes", "2ab", r"\pi", "[1, 2]"]),
        ("text", ["Oslo", "no", "50 Cent", "2-0", "9 March 1954", "1970s", "CO2", "[ivy, noor]"]),
        ("json", ['{"a": 1}', '["a"]', "[{}]"]),
    ],
)
def test_kind_of(kind, golds):
    assert {gold: kind_of(gold) for gold in golds} == dict.fromkeys(golds, kind)


def test_a_date_that_could_be_either_way_round_is_named():
    assert doubt_about_dates([None, "19/03/1954", "3/3/1954", "1/2"]) is None
    assert "09/03/1954" in doubt_about_dates(["5", "09/03/1954"])
    assert not GRADER.grade("The answer is 9 March 1954.", "09/03/1954").is_correct


def test_zeros_count_only_in_a_text_set():
    verdicts = [
        GRADER.grade("The answer is 7.", "007", kind=k).is_correct for k in ("math", "text")
    ]
    assert verdicts == [True, False]


@pytest.mark.parametrize(
    ("unit", "gold", "right", "wrong"),
    [
        (r"$10^3 \mathrm{~kg}/\mathrm{m}^3$", "1.3", ["1.3", "1300 kg/m^3"], ["1.3 kg/m^3", "13"]),
        (r"$\mathrm{km}$", "4.5", ["4.5", "4.5 km", "4500 m"], ["4.5 m", "4500", "4.5 kg"]),
        ("$10^6$ J", "2", ["2", "2,000,000 J", r"2 \times 10^6 J", "2 MJ"], ["2 J"]),
    ],
)
def test_a_unit_column_is_the_golds_unit(unit, gold, right, wrong):
    passed = [
        answer
        for answer in right + wrong
        if GRADER.grade(f"The answer is {answer}.", gold, unit=unit).is_correct
    ]
    assert passed == right


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("The answer is Oslo", None),
        ("The answer is St.", None),
        ("The answer is No", None),
        ("Oslo is the capital. It", None),
        ("The answer is Oslo. It", "Oslo"),
    ],
)
def test_truncated_text(response, answer):
    found = GRADER.extract(response, kind="text", is_truncated=True)
    assert (found and found.answer) == answer


@pytest.mark.parametrize(
    ("response", "answer"),
    [
        ("The answer is A and C.", "A, C"),
        ("The correct options are (C), (A).", "A, C"),
        ("The answer is both options A and C.", "A, C"),
        ("Answer: ACD", "A, C, D"),
        ("The answer is oak and elm.", "A, C"),
        ("The answers are A) oak and C) elm.", "A, C"),
        ("Answer:\nA. oak\nC. elm", "A, C"),
        (r"\boxed{A}, \boxed{D}", "A, D"),
        ("The answer is B. A is a hardwood.", "B"),
        ("The answer is B, not C.", "B"),
        ("A, C", "A, C"),
        ("Firs keep their needles. So A and B are correct.", "A, B"),
        ("The answer is A or C.", None),
        ("A tree is a plant.", None),
    ],
)
def test_several_right_options(response, answer):
    asked = {"choices": ["oak", "ash", "elm", "fir"], "is_multi_select": True}
    graded = GRADER.grade(response, "A, C", **asked)
    assert (graded.answer, graded.is_correct) == (answer, answer == "A, C")


@pytest.mark.parametrize(
    ("response", "labels", "answer"),
    [
        ("The answer is Positive.", "negative positive", "positive"),
        ("Negative, as the writer did not like it.", "negative positive", "negative"),
        ("The review is clearly negative.", "negative positive", "negative"),
        ("It is not positive.", "negative positive", None),
        ("The answer is positive or negative.", "negative positive", None),
        ("The answer is not entailment.", "entailment not_entailment", "not_entailment"),
        ("No, the bridge did not open in 1932.", "no yes", "no"),
        ("Yes, there is no doubt.", "no yes", "yes"),
        ("There is no telling.", "no yes", None),
        ("The answer is yes.", "False True", "True"),
        ("The answer is 1.", "0 1", "1"),
        ("The answer is", "A B", None),
    ],
)
def test_fixed_labels_are_stored_as_the_set_spells_them(response, labels, answer):
    found = GRADER.extract(response, labels=labels.split())
    assert (found and found.answer) == answer


@pytest.mark.parametrize(
    ("response", "verdict"),
    [
        ('{"tags": ["x", "y"], "n": 1.0}', True),
        ('Here:\n```json\n{"n": 1, "tags": ["x", "y"]}\n```\nSee [1].', True),
        ('Not {"n": 2} but {"n": 1, "tags": ["x", "y"]}, as in [1].', True),
        ('{"n": true, "tags": ["x", "y"]}', False),
        ('{"n": "1", "tags": ["x", "y"]}', False),
        ('{"n": 1, "tags": ["y", "x"]}', False),
        ('{"n": 1, "tags": ["X", "y"]}', False),
        ('{"n": 2, "n": 1, "tags": ["x", "y"]}', False),
        ('{"n": 1, "tags": ["x", "y"], "more": null}', False),
        ('{"outer": {"n": 1, "tags": ["x", "y"]}, oops}', False),
        ("{'n': 1, 'tags': ['x', 'y']}", False),
        pytest.param("[" * 100_000, False, id="deep"),
    ],
)
def test_json_is_equal_as_a_value(response, verdict):
    assert GRADER.grade(response, '{"n": 1, "tags": ["x", "y"]}').is_correct is verdict


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab{}[]"\\ é`\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab}"), inner, max_size=3),
    max_leaves=6,
)


@seeded
@given(st.dictionaries(st.text("abc"), VALUES, min_size=1, max_size=3), st.sampled_from([None, 2]))
def test_any_json_matches_itself_however_written_and_no_cut_of_it_does(value, indent):
    written = json.dumps(dict(reversed(value.items())), indent=indent)
    assert GRADER.grade(f"Here it is: {written} Done.", json.dumps(value)).is_correct
    assert GRADER.extract(written[:-1], kind="json", is_truncated=True) is None


PIECES = [*'.,:;!?*"()[]{}\\$%°/-\n 01aAİ²', "The answer is ", "yes", "So ", " is ", "May ", " kg"]


@settings(seeded, max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join), st.booleans())
def test_any_text_can_be_read_by_every_kind(response, is_truncated):
    assert kind_of(response) in ("math", "text", "json")
    for asked in ({"kind": "text"}, {"kind": "json"}, {"labels": "AB", "is_multi_select": True}):
        found = GRADER.extract(response, is_truncated=is_truncated, **asked)
        assert found is None or (found.answer and 0 <= found.start < len(response))
