"""A night's run beside its baseline, on planted responses that part early and break late."""

import pytest

from ppcv.core.gate import GatedSet, Reference, Rules, judge, save_verdicts
from ppcv.core.report.site import write_night
from tests.browser import PHONE
from tests.core.report.reading import HOSTILE, fits_the_screen, listed, read_page, wait_for_question
from tests.nightly.stored import add_run
from tests.stored_runs import change

RIGHT = ["😀 We", " add", " 3", " boxes", " of", " 12", ". The answer", " is", " 1", "."]
WRONG = ["😀 We", " sum", " 3", " boxes", " of", " 14", ". The answer", " is", " 2", "."]
BROKEN = [f"q{number}" for number in range(1, 16, 2)]
EXPLANATION = """
insert into store.explanations by name select
    'base' as base_run_id, 'new' as run_id, 'q3' as question_id, 5 as position, 1 as parting,
    10 as base_tokens, '😀 We add 3 boxes of' as text_before, ' 12' as base_token,
    0.9 as base_probability, ' 14' as new_token, 0.61 as new_probability,
    '😀 We add 3 boxes of 14: 2' as wrong_response, '2' as wrong_answer,
    '😀 We add 3 boxes of 12: 1' as right_response, '1' as right_answer,
    true as is_repeated, 6 as rollouts
"""


def judge_night(store):
    base = Reference("baseline", {"s/q": ["base"]})
    verdict = judge(store, "s", [GatedSet("s/q", "new")], [base], Rules())
    save_verdicts(store, "s", "2026-03-02", [verdict])


@pytest.fixture
def night(store):
    """Every other question broke, the gold of q0 was edited, and max_tokens was lowered."""
    entry = {"main": "cot", "suite": "s", "suite_entry": "s/q"}
    new = [{"path": RIGHT}, {"cot": "wrong", "path": WRONG}] * 8
    new[0] = {"path": RIGHT, "gold": "7", "answer": "1", "cot": "wrong"}
    add_run(store, "base", [{"path": RIGHT}] * 16, tag="s/q@2026-03-01", days_old=1, **entry)
    add_run(store, "new", new, tag="s/q@2026-03-02", settings={"max_tokens": 99}, **entry)
    change(store, EXPLANATION)
    return store


def test_a_broken_question_stands_beside_its_baseline(night, report):
    judge_night(night)
    [found] = night.query("from breaking_tokens").to_dicts()
    with report("new", viewport=PHONE) as page:
        assert page.locator("#broken .change a").all_text_contents()[:2] == ["q3", "q1"]
        assert page.locator(".is-breaking mark").all_text_contents() == [" 12", " 14"]
        assert page.locator("main > section").nth(1).get_attribute("id") == "broken"
        assert fits_the_screen(page)
        page.click("#broken .change a")
        wait_for_question(page, "q3")
        assert page.text_content(".base .text") == "".join(RIGHT)
        assert page.text_content(".new .text") == "".join(WRONG)
        assert page.locator(".pair .parting").all_text_contents() == [" add", " sum"]
        assert page.text_content(".base .breaking") == found["base_token"]
        key = page.inner_text(".key")
        assert "where they first differ, at position 1" in key
        assert f"the breaking token's place, at position {found['position']}" in key
        assert page.locator("details .pair .text").all_text_contents() == [
            found["right_response"],
            found["wrong_response"],
        ]
        assert fits_the_screen(page)
        for question_id in ["q1", *BROKEN[2:]]:
            page.click("#next")
            wait_for_question(page, question_id)
        assert page.inner_text("#place") == "8 of 8 broken"


def test_what_differs_stands_with_the_verdict_and_an_edited_gold_is_not_broken(night, report):
    judge_night(night)
    [verdict] = night.query("from verdicts").to_dicts()
    with report("new") as page:
        assert page.text_content("#verdict h2") == verdict["headline"] == "Regression"
        assert page.text_content("#verdict .message") == verdict["message"]
        assert page.inner_text("#verdict .edited") == "1 gold changed: q0."
        assert "max_tokens 1024 → 99" in " ".join(page.inner_text("#verdict dl").split())
        page.click("#filters [data-filter=broken]")
        assert listed(page) == BROKEN and verdict["broken"] == len(BROKEN)
        page.click("#verdict .edited a")
        wait_for_question(page, "q0")
        assert not page.locator("dialog .broken").count()


def test_a_verdict_survives_the_pruning_of_its_baseline(night, report):
    judge_night(night)
    change(night, "delete from store.runs where run_id = 'base'")
    with report("new") as page:
        assert page.text_content("#verdict h2") == "Regression"
        assert "pruned" in page.inner_text("#verdict")
        assert page.locator("#trend .baseline").count() == 1


def test_hostile_text_stays_text_on_the_night_page_too(night, browser, folder):
    columns = {
        "runs": ("model", "dataset"),
        "questions": ("question_id", "question"),
        "explanations": ("question_id", "text_before", "base_token", "wrong_response"),
        "verdicts": ("question_id", "answer"),
        "responses": ("question_id", "text"),
        "calls": ("question_id",),
        "tokens": ("token",),
    }
    change(
        night,
        *(f"update store.{t} set {c} = {c} || $1" for t, names in columns.items() for c in names),
        parameters=[HOSTILE],
    )
    judge_night(night)
    change(
        night,
        "update store.night_verdicts set message = $1",
        "update store.model_verdicts set message = $1",
        parameters=[HOSTILE],
    )
    assert write_night(night, "s", "2026-03-02", folder) == []
    with read_page(browser, folder / "s/index.html", viewport=PHONE) as page:
        assert page.text_content(".message") == HOSTILE
        assert not page.locator("img, #injected").count() and fits_the_screen(page)
        page.click(".change a")
        assert HOSTILE in page.text_content(".base .text")
        assert not page.locator("img, #injected").count() and fits_the_screen(page)


def test_any_run_may_be_the_base(night, ppcv, browser, folder):
    assert ppcv("report", "new", "--base", "nope").code == 2
    assert "names run new itself" in ppcv("report", "new", "--base", "new").err
    assert ppcv("report", "new", "--base", "base", "--out", "r.html").code == 0
    with read_page(browser, folder / "r.html") as page:
        assert page.text_content("#verdict h2") == "Regression"
        assert "8 broken and 0 fixed of 16" in page.inner_text(".shift")
        assert sorted(page.locator("#broken .change a").all_text_contents()) == sorted(BROKEN)
        assert page.locator(".is-breaking").count() == 1


def test_a_night_of_an_earlier_release_is_compared_again(night, report):
    judge_night(night)
    gone = (f"delete from store.{name}" for name in ("flips", "checks", "model_verdicts"))
    change(night, *gone, "update store.night_verdicts set overlap = null, target = null")
    with report("new") as page:
        assert sorted(page.locator("#broken .change a").all_text_contents()) == sorted(BROKEN)


def test_without_logprobs_two_responses_part_at_a_word(store, browser, ppcv, folder):
    for run_id, path, verdict in (("base", RIGHT, "correct"), ("new", WRONG, "wrong")):
        add_run(store, run_id, [{"path": [("".join(path), None)], "cot": verdict}], main="cot")
    assert ppcv("report", "new", "--base", "base", "--out", "r.html").code == 0
    with read_page(browser, folder / "r.html", link="#q=q0") as page:
        wait_for_question(page, "q0")
        assert page.locator(".pair .parting").all_text_contents() == [" add", " sum"]
        assert "token 0" not in page.text_content("main")
