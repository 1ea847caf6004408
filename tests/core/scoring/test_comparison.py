import pytest

from tests.grading import TextGrader

GRADER = TextGrader()

EQUAL = [
    ("51", "51.0"),
    ("25", "025"),
    ("0", "-0.0"),
    ("5", "$5"),
    ("10080", r"10,\!080"),
    ("1/3", "0.333333"),
    ("2/3", "0.6666666"),
    ("1/3", r"0.\overline{3}"),
    ("55938720", "55938720.00000001"),
    ("14053029.67", "14053029.666666666"),
    ("0.0000020107", "2.0107e-06"),
    ("Evelyn", r"\text{evelyn}"),
    ("an ellipse", "Ellipse"),
    ("yes", "Yes."),
    ("C", r"\text{(C)}"),
    ("3:30 PM", "3:30 p.m."),
    ("52_8", "52_{8}"),
    ("52_8", "52"),
    ("5", "x = 5"),
    ("1024", "2^{10}"),
    ("120", "5!"),
    ("5", r"\{5\}"),
    ("2", "(1+i)(1-i)"),
    ("0", r"\sqrt{8} - 2\sqrt{2}"),
    (r"\frac{1+\sqrt5}{2}", r"\frac{2}{\sqrt5-1}"),
    ("3.14159", r"\pi"),
    ("2", r"\sqrt{2}\sqrt{2}"),
    ("3", r"\log_2 8"),
    ("2*sqrt(3)", r"\sqrt{12}"),
    (r"\frac{1}{\sqrt3}", r"\dfrac{\sqrt{3}}{3}"),
    (r"12\pi \text{ cm}^2", "12π"),
    (r"12\pi cm", r"12\pi"),
    ("(x+1)^2", "x^2 + 2x + 1"),
    ("0.5x", r"\frac{x}{2}"),
    ("x^{0.5}", r"\sqrt{x}"),
    ("y = 2x + 3", "3 + 2x"),
    ("2x + 2y = 2", "2 = 2y + 2x"),
    ("6 - 5i", "-5i + 6"),
    ("1,-2", "-2, 1"),
    ("1,-2", r"1 \text{ and } -2"),
    ("1,-2", "1 and -2"),
    ("1, 2", "x = 2, x = 1"),
    (r"1 \pm \sqrt{19}", r"1 + \sqrt{19}, 1 - \sqrt{19}"),
    ("(1.5, -13)", r"\left( \frac{3}{2}, -13 \right)"),
    (r"x \in [-2,7]", "[-2, 7]"),
    ("x > 5", r"(5, \infty)"),
    (r"2\mathrm{e}^{2}", "2e^2"),
    (r"1 + 2\pi\mathrm{i}", r"1 + 2\pi i"),
    (r"\frac{1}{\text{e}}", r"e^(-1)"),
    (r"\operatorname{ln}(2)", r"\ln 2"),
    (r"\sqrt(2(x+1))", r"\sqrt{2x+2}"),
    (r"\sqrt[3](8)", "2"),
    (r"\frac(1)(2)", "0.5"),
    ("2.5", "2.5 (m)"),
    ("3/7", "3/7 [square feet]"),
    ("-4", "-4 (°C)"),
    ("$1$,$200$", "200, 1"),
    (") ]", ")]"),
    (r"\} >", "} >"),
    ("ant, bee, cat", "ant bee cat"),
    (r"\begin{pmatrix} 1/5 \\ 2 \end{pmatrix}", r"\begin{bmatrix}0.2\\2\end{bmatrix}"),
]

DIFFERENT = [
    ("7", "-7"),
    ("1" + "0" * 30, "1" + "0" * 29 + "1"),
    ("3244047.1", "3244047.9"),
    ("3244047", "3244047.1"),
    ("9284017268534", "9284017268534.4"),
    ("1/3", "0.33"),
    ("0", "0.0000001"),
    ("0.0000001", "0.0000002"),
    ("35%", "0.35"),
    ("5", "5 million"),
    ("5", "5 or more"),
    ("5", "5 squared"),
    ("2", "2t"),
    ("2", "2 pi"),
    ("2", "2ab"),
    ("6", r"6 + 5\text{i}"),
    ("5", "5!"),
    ("12", "1, 2"),
    ("1200", "(1,200)"),
    ("east", "seat"),
    ("A", "B"),
    ("3:30", "1:10"),
    ("3 am", "3 pm"),
    ("52_8", "52_9"),
    ("x = 5", "y = 5"),
    ("x + y = 0", "0"),
    ("x > 5", "5"),
    ("x > 5", r"x \ge 5"),
    ("(1, 2)", "(2, 1)"),
    ("(3, 4]", "(3, 4)"),
    ("(1, 2, 3)", "(3, 2, 1)"),
    ("3, 4", "4"),
    ("3.14", r"\pi"),
    ("2^{100}", "2^{100} + 1"),
    (r"\pi^{-80}", r"\pi^{-81}"),
    (r"\frac{x}{3^{40}}", r"\frac{x}{3^{41}}"),
    ("(0.0000001, 1)", "(0.0000002, 1)"),
    ("1/0", "2/0"),
    ("[4, 2]", "[5, 2]"),
    ("[3, 4]", "(3, 4)"),
    ("2", "2 (x)"),
    ("2", "2 (a + b)"),
    ("5", "5 (or 6)"),
    (") ]", "] )"),
    ("> >", ">"),
    ("ant bee cat", "bee ant cat"),
    ("", ""),
    (None, None),
    (None, "0"),
]


@pytest.mark.parametrize(("first", "second"), EQUAL)
def test_equal(first, second):
    assert GRADER.are_equal(first, second)
    assert GRADER.are_equal(second, first)


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_different(first, second):
    assert not GRADER.are_equal(first, second)
    assert not GRADER.are_equal(second, first)


def test_an_equation_answers_with_its_result_but_not_the_reverse():
    assert GRADER.is_correct("a + b = 5", "5")
    assert not GRADER.is_correct("5", "a + b = 5")
    assert not GRADER.is_correct("x = 4, x = 5", "5")
    assert not GRADER.is_correct("x >= 5", "5")
