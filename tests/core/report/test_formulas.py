import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.report.formulas import formulas_in

SHARED = Path(__file__).parents[4] / "shared" / "data"


@pytest.mark.parametrize(
    ("text", "sources"),
    [
        (r"Add $\frac{1}{2}$ to \(x^2\).", [r"$\frac{1}{2}$", r"\(x^2\)"]),
        ("So\n$$a = 1$$\nand \\[\nb = 2\n\\]", ["$$a = 1$$", "\\[\nb = 2\n\\]"]),
        (r"The answer is \boxed{\frac{1}{2}}.", [r"\boxed{\frac{1}{2}}"]),
        (r"He has $12, so $x = \$5$ on the $n$th day.", [r"$x = \$5$", "$n$"]),
        ("Let $ y = 2x $ hold, and $2$ be even.", ["$ y = 2x $", "$2$"]),
        ("设$x^2$为正", ["$x^2$"]),
        (r"\frac{3}{4}", [r"\frac{3}{4}"]),
        (r"5\text{ square feet}", [r"5\text{ square feet}"]),
        ("Tom has $12 and gets $5", []),
        ("From $5-$10, or 5$, then 6$. He paid $ 5 and $ 6; $ 5 + $ 6 is $5 in US$.", []),
        ("$3/$.50 is $6, and $2*$3=$6, or $12 x 5 =$ sixty", []),
        ("echo $HOME/$PATH ${a}${b} and `$x$`", []),
        ("2^10", []),
        (r"Use \times to multiply", []),
        (r"$\nosuchcommand$ and $\frac{1}$", []),
    ],
)
def test_formulas_are_found_and_money_is_left_alone(text, sources):
    assert list(formulas_in([text])) == sources


def test_a_percentage_is_not_a_comment():
    [mathml] = formulas_in([r"\(50% + 7\)"]).values()
    assert "".join(ElementTree.fromstring(mathml).itertext()) == "50%+7"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"$ {}<>&^x1%\n", r"\text", r"\(", r"\)", r"\frac", "<b>"])))
def test_any_text_gives_only_mathml(pieces):
    text = "".join(pieces)
    for source, mathml in formulas_in([text]).items():
        assert source in text
        assert all(each.tag.startswith("m") for each in ElementTree.fromstring(mathml).iter())


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public sets are not beside the project")
def test_no_price_in_gsm8k_is_a_formula_and_nearly_all_of_math_is():
    def read(name, column):
        return [json.loads(line)[column] for line in (SHARED / name).read_text().splitlines()]

    assert not formulas_in(read("gsm8k_test.jsonl", "question"))
    problems = [text for text in read("math500_test.jsonl", "problem") if "[asy]" not in text]
    raw = 0
    for text in problems:
        for source in sorted(formulas_in([text]), key=len, reverse=True):
            text = text.replace(source, "")
        raw += bool(re.search(r"\\[a-z]{2}", text))
    assert raw < len(problems) / 20
