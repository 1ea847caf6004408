"""Formulas, right-to-left text, options, conversations and split characters, in Chromium."""

import json

from tests.core.report.reading import listed, open_question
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
