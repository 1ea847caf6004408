"""Formulas, right-to-left text, options, conversations and split characters, in Chromium."""

import json

import pytest

from ppcv.core.report.formulas import formulas_in
from tests.browser import PHONE
from tests.core.report.reading import fits_the_screen, listed, open_question
from tests.core.report.test_formulas import SHARED
from tests.nightly.stored import add_run
from tests.stored_runs import change

LEFT_EDGE = """(element, word) => {
  const node = element.querySelector("bdi").firstChild, range = new Range();
  range.setStart(node, node.data.indexOf(word));
  range.setEnd(node, node.data.indexOf(word) + word.length);
  return range.getBoundingClientRect().left;
}"""


def test_formulas_are_drawn_while_prices_and_tokens_stay_as_written(store, report):
    path = ["So", " $\\", "frac", "{1}", "{2}", "$", "."]
    half = {"text": r"What is $\sqrt{1/4}$?", "answer": r"\frac{1}{2}", "path": path}
    markup = r"$\text{<img src=x onerror=alert(1)>}$"
    add_run(store, "run", [half, {"text": "Tom has $12 and gets $5"}, {"text": markup}], main="cot")
    with report("run") as page:
        first, money, hostile = page.locator("a.entry").all()
        assert first.locator(".asked msqrt").text_content() == "1/4"
        above, below = (each.bounding_box() for each in first.locator(".answer mfrac mn").all())
        assert above["y"] + above["height"] <= below["y"]
        assert money.locator(".asked").text_content() == "Tom has $12 and gets $5"
        assert "onerror" in hostile.locator("math").text_content()
        assert not page.locator("img").count()
        open_question(page, "q0")
        assert page.locator(".path mfrac").count() == 1
        page.click(".tabs :text('Tokens')")
        assert page.locator(".tokens bdi > span").all_text_contents() == path


def test_right_to_left_text_keeps_its_order_around_a_latin_word(store, report):
    texts = ["מהו Python בשבילך היום", "Python היא שפה טובה", "Is שלום a word"]
    add_run(store, "run", [{"text": text} for text in texts], main="cot")
    with report("run") as page:
        for entry, text in zip(page.locator("#list .asked").all(), texts, strict=True):
            edges = [entry.evaluate(LEFT_EDGE, word) for word in text.split()]
            assert edges == sorted(edges, reverse=text != texts[-1])


def test_options_conversations_and_passages_show_as_what_they_are(store, report):
    add_run(store, "run", [{"gold": "B", "answer": "A", "cot": "wrong"}, {}], main="cot")
    turns = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    change(
        store,
        "update store.questions set choices = ['granite', 'basalt'], labels = ['A', 'B'],"
        " system_turn = 'Be brief', passage = 'Lava cools.', earlier_turns = ?"
        " where question_id = 'q0'",
        parameters=[json.dumps(turns)],
    )
    with report("run") as page:
        page.fill("#search", "Basalt")
        assert listed(page) == ["q0"]
        assert page.text_content("#list .answer") == "(A) granite"
        assert page.text_content("#list .gold") == "(B) basalt"
        open_question(page, "q0")
        names, texts = (page.locator(f".wordings {t}").all_inner_texts() for t in ("dt", "dd"))
        assert names == ["System", "User", "Assistant", "Passage", "User"]
        assert texts[:4] == ["Be brief", "Hello", "Hi", "Lava cools."]
        assert page.text_content(".options .is-gold") == "(B) basalt"


def test_a_token_that_is_part_of_a_character_names_that_character(store, report):
    add_run(store, "run", [{"path": ["a", "", "", "鸭", "b"]}], main="cot")
    with report("run", link="#q=q0") as page:
        page.click(".tabs :text('Tokens')")
        assert page.text_content(".tokens") == "a鸭b"
        page.hover(".tokens :text('鸭')")
        assert page.inner_text(".reading").startswith("part of 鸭 at position 1")


@pytest.mark.skipif(not SHARED.is_dir(), reason="the public sets are not beside the project")
def test_every_formula_of_math_500_is_drawn_within_the_pages_policy(store, report):
    lines = (SHARED / "math500_test.jsonl").read_text().splitlines()
    sources = list(formulas_in(json.loads(line)["problem"] for line in lines))
    assert sum(r"\sin" in source or r"\log" in source for source in sources) > 20
    add_run(store, "run", [{"text": "\n\n".join(sources)}], main="cot")
    with report("run", viewport=PHONE) as page:
        open_question(page, "q0")
        drawn = page.eval_on_selector_all(
            ".wordings .formula", "all => all.map(each => each.title)"
        )
        assert drawn == sources
        assert not page.locator("parsererror").count() and fits_the_screen(page)


def test_a_display_formula_has_its_own_line_and_a_long_one_scrolls_alone(store, report):
    long = "+".join(rf"\sin {n}x" for n in range(40))
    add_run(
        store,
        "run",
        [{"text": rf"So \[\begin{{array}}{{r|l}}1&2\end{{array}}\] and ${long}$."}],
        main="cot",
    )
    with report("run", viewport=PHONE) as page:
        open_question(page, "q0")
        displayed, inline = page.locator(".wordings .formula").all()
        assert (
            displayed.bounding_box()["width"]
            == page.locator(".wordings dd").bounding_box()["width"]
        )
        assert inline.evaluate("each => each.scrollWidth > each.clientWidth")
        assert fits_the_screen(page)


def test_golds_show_whole_with_their_aliases_options_and_rubric(store, report):
    reference = "A long reference answer. " * 20
    questions = [
        {"gold": "Paris <OR> Lutetia"},
        {"gold": "A, C", "labels": [*"ABC"], "choices": ["x", "y", "z"]},
        {"gold": reference, "kind": "judged"},
    ]
    add_run(
        store,
        "run",
        questions,
        main="cot",
        settings={"grader": {"model": "g", "rubric": "Be kind."}},
    )
    with report("run") as page:
        assert page.text_content("#list .gold") == "Paris or Lutetia"
        open_question(page, "q1")
        assert page.locator(".is-gold").all_text_contents() == ["(A) x", "(C) z"]
        open_question(page, "q2")
        assert page.locator(".standard dd").all_text_contents() == [reference, "Be kind."]


def test_tool_calls_show_as_calls(store, report):
    reply = {"content": "Booking.", "tool_calls": [{"name": "book", "arguments": '{"seat": 5}'}]}
    gold = [{"name": "book", "arguments": {"seat": {"$any_of": [4, "4A"]}}}]
    question = {"kind": "tool", "gold": json.dumps(gold), "path": [(json.dumps(reply), None)]}
    add_run(store, "run", [question | {"answer": "[]", "cot": "wrong"}], main="cot")
    tools = [{"type": "function", "function": {"name": "book", "description": "Books a seat."}}]
    change(store, "update store.questions set tools = ?", parameters=[json.dumps(tools)])
    with report("run") as page:
        assert page.text_content("#list .gold") == 'book(seat=4 or "4A")'
        assert page.text_content("#list .answer") == "no call"
        open_question(page, "q0")
        assert page.inner_text(".path") == "Booking.\nbook(seat=5)"
        assert "Books a seat." in page.text_content("#story")
