"""The report in Chromium. `open_page` fails any test whose page logs, throws or asks for a URL."""

import math
import re
from contextlib import contextmanager
from urllib.parse import quote

import pytest

from ppcv.core.report import traces, write_report
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from tests.browser import CHROMIUM, PHONE, chromium, open_page
from tests.stored_runs import FAILING_BOX, QUESTIONS, change, make_nights, rows_of

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

HOSTILE = (
    "</script><!--<script><img src=x onerror=alert(1)><b id=injected>'\"&amp;{{ 7*7 }}${1}"
    "</style>\u2028😀 " + "W" * 90
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def report(database, browser, folder):
    @contextmanager
    def opened(tag, **options):
        write_report(database, tag, folder / "report.html")
        with open_page(browser, folder / "report.html", **options) as page:
            yield page
            assert not re.search(r"\b(None|null|undefined|NaN|nan)\b|\[object", shown_text(page))

    return opened


def shown_text(page):
    return page.inner_text("body")


def table(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.eval_on_selector_all(f"{selector} tbody tr", script)


def listed(page):
    return page.locator("#list .id").all_text_contents()


def open_question(page, question_id):
    page.evaluate("id => location.hash = '#q=' + encodeURIComponent(id)", question_id)
    page.locator("dialog[open] h2").get_by_text(f"Question {question_id}", exact=True).wait_for()


def of_question(database, view, tag, question_id):
    return [row for row in rows_of(database, view, tag) if row["question_id"] == question_id]


def fits_the_screen(page):
    return page.eval_on_selector_all(
        "html, dialog", "all => all.every(each => each.scrollWidth <= each.clientWidth)"
    )


def test_the_figures_are_those_of_the_views(database, report):
    methods = {row["method"]: row for row in rows_of(database, "method_accuracy", "full")}
    cot, ppcv, sampled = methods["cot"], methods["ppcv"], methods["self-consistency"]
    finals = rows_of(database, "final_answers", "full")
    with report("full") as page:
        lead = page.inner_text(".lead")
        best, rival, *_ = sorted((row["correct"] for row in methods.values()), reverse=True)
        assert f"answered {best} of 12 questions correctly. Its closest rival" in lead
        assert f"answered {rival}." in lead
        assert "on the other 6 it is" in page.inner_text("#advice")
        assert ("could be chance" in lead) == (best > rival)
        accuracy = table(page, "#accuracy")
        names = ["Plain decoding", "PPCV", "Paraphrase vote", "Self-consistency"]
        assert [row[0] for row in accuracy] == names
        interval = f"{ppcv['ci_low']:.1%} to {ppcv['ci_high']:.1%}"
        assert accuracy[1][1:4] == [f"{ppcv['accuracy']:.1%}", interval, str(ppcv["correct"])]
        assert table(page, "#changes")[2][1:4] == [
            str(sampled[n]) for n in ("fixed", "rescued", "broken")
        ]
        assert table(page, "#tokens")[1][2:] == [
            f"{ppcv['prompt_tokens'] / QUESTIONS:,.0f}",
            f"{ppcv['generated_tokens'] / QUESTIONS:.0f}",
            f"{ppcv['generated_tokens'] / cot['generated_tokens']:.1f}",
        ]
        assert [row[1] for row in table(page, "#budgets") if row[0] == "PPCV"] == [
            f"top_k {k}" for k in (1, 2, 3)
        ]
        colours = "dots => dots.map(dot => getComputedStyle(dot).fill)"
        assert len(set(page.eval_on_selector_all("#accuracy .mark-symbol path", colours))) == 4
        sure = [row["is_correct"] for row in finals if row["confidence"] == 1]
        assert table(page, "#consistency")[-1][:3] == [
            "100%",
            str(len(sure)),
            f"{sum(sure) / len(sure):.1%}",
        ]
        assert f"{sure.count(False)} of {len(sure)} fully consistent" in page.inner_text(
            "#consistency"
        )
        assert {row[0]: row[4] for row in table(page, "#stages")} == {
            row["stage"]: f"{row['generated_tokens']:,}"
            for row in rows_of(database, "stage_costs", "full")
            if row["requests"]
        }
        assert page.locator("figure svg").count() == 5
        dots = page.locator("#accuracy .mark-symbol path")
        left, right = (dots.nth(n).bounding_box()["x"] for n in (0, 1))
        assert (left < right) == (cot["accuracy"] < ppcv["accuracy"])


def test_the_list_searches_filters_and_links(database, report):
    change(
        database,
        "update store.verdicts set is_correct = method = 'cot' where question_id = 'box-2'",
    )
    finals = rows_of(database, "final_answers", "full")
    fixed = {row["question_id"] for row in finals if row["is_correct"] > row["is_initial_correct"]}
    with report("full") as page:
        assert listed(page) == [f"box-{n + 1}" for n in range(QUESTIONS)]
        page.click("#changes a[data-filter=broken]")
        assert listed(page) == ["box-2"]
        page.click("#filters [data-filter=fixed]")
        assert len(fixed) > 1 and set(listed(page)) == fixed
        page.click("a.entry")
        page.click("#next")
        page.get_by_role("heading", name=f"Question {listed(page)[1]}").wait_for()
        page.keyboard.press("Escape")
        page.wait_for_url("**#closed")
        assert page.evaluate("scrollY") > 1000
        page.click("#filters [data-filter=all]")
        page.fill("#search", "PENCILS box-11")
        assert listed(page) == ["box-11"]
        page.fill("#search", ".*")
        assert page.inner_text("#matches") == "0 of 12 questions"


def test_a_long_list_comes_in_pages_and_each_question_keeps_its_trace(
    database, report, monkeypatch
):
    monkeypatch.setattr(traces, "_QUESTIONS_AT_ONCE", 7)
    for name in (*EVIDENCE, *DECISIONS):
        place = ", ordinal + 12 * copy as ordinal" * (name == "questions")
        change(
            database,
            f"insert into store.{name} select own.* replace (question_id || '/' || copy as"
            f" question_id {place}) from store.{name} as own, range(1, 5) as copies (copy)",
        )
    with report("cot", link="#q=" + quote("box-9/4", safe="")) as page:
        [path] = of_question(database, "responses", "cot", "box-9")
        assert page.text_content(".path").startswith(path["text"])
        assert page.locator("#story h3").all_text_contents() == ["The question", "The path"]
        page.click("#close")
        assert len(listed(page)) == 50
        page.click("#more")
        assert len(set(listed(page))) == 60 and page.is_hidden("#more")
        assert "No other method was run" in page.inner_text(".lead")
        assert not page.locator("#consistency, #changes, #method").count()


def test_a_question_shows_its_path_forks_and_grid(database, report):
    finals = rows_of(database, "final_answers", "partial")
    question_id = next(row["question_id"] for row in finals if row["outcome"] == "revised")

    def rows(view):
        return of_question(database, view, "partial", question_id)

    deltas = {}
    for row in rows("probes"):
        if row["is_mismatch"]:
            deltas[row["position"]] = max(row["delta"], deltas.get(row["position"], 0))
    forks = sorted(rows("forks"), key=lambda row: row["rank"])
    with report("partial", viewport=PHONE) as page:
        assert fits_the_screen(page)
        open_question(page, question_id)
        assert fits_the_screen(page)
        tokens = page.eval_on_selector_all(".path > span", "all => all.map(each => each.className)")
        shades = {
            n: int(found[1])
            for n, kind in enumerate(tokens)
            if (found := re.search(r"shade-(\d)", kind))
        }
        assert shades == {position: math.ceil(5 * delta) for position, delta in deltas.items()}
        assert len(forks) == 2
        assert {n for n, kind in enumerate(tokens) if "critical" in kind} == {
            f["position"] for f in forks
        }
        assert f"Δ = {forks[0]['delta']:.2f}" in page.inner_text(".fork >> nth=0")
        page.locator(".path > span").nth(forks[1]["position"]).hover()
        assert f"at position {forks[1]['position']}," in page.inner_text(".reading")

        skipped = sum(row["is_skipped"] for row in rows("branch_grid"))
        assert 0 < skipped == page.locator("td.skipped").count()
        assert page.locator(".score").all_text_contents() == [
            str(row["consistency"])
            + f" to {row['max_consistency']}" * row["is_bound"]
            + " wins" * row["is_winner"]
            for row in sorted(rows("branch_consistency"), key=lambda row: row["branch"])
        ]
        rollouts = sorted(rows("branch_answers"), key=lambda row: (row["branch"], row["variant"]))
        for button, rollout in zip(page.locator(".grid button").all(), rollouts, strict=True):
            button.dispatch_event("click")
            assert button.text_content().lstrip("=≠ ") == rollout["answer"]
            assert page.text_content(".rollout .text") == rollout["text"]
            assert page.text_content(".rollout .critical") == rollout["token"]

        open_question(page, f"box-{FAILING_BOX}")
        [failed] = of_question(database, "final_answers", "partial", f"box-{FAILING_BOX}")
        assert failed["error"] in page.inner_text(".verdict")
        assert "1 of 8 questions failed" in page.inner_text("#incomplete")


def test_without_golds_nothing_is_called_correct(report):
    with report("no-golds") as page:
        assert "cannot say which answers are correct" in page.inner_text(".lead")
        assert "Consistency is not correctness" in page.inner_text("#consistency")
        assert "accuracy" not in shown_text(page).lower()
        open_question(page, listed(page)[0])
        assert not page.locator(".correct, .wrong, .fixed, .broken").count()


def test_the_trend_draws_complete_nights_and_lists_the_others(database, report):
    make_nights(database)
    plain = {tag: rows_of(database, "method_accuracy", tag) for tag in ("cot", "partial", "full")}
    with report("full") as page:
        nights = table(page, "#trend")
        assert [(row[0], row[-1]) for row in nights] == [
            ("2026-03-04", "model changed"),
            ("2026-03-03", "partial"),
            ("2026-03-02", "this run"),
        ]
        assert [row[2] for row in nights] == [
            f"{row['accuracy']:.1%}"
            for rows in plain.values()
            for row in rows
            if row["method"] == "cot"
        ]
        labels = page.locator("#trend svg text").all_text_contents()
        assert [label for label in labels if label.startswith("03-")] == ["03-02", "03-04"]


def test_a_run_whose_tokens_were_dropped_keeps_its_texts(database, report):
    change(
        database,
        "delete from store.tokens",
        "update store.runs set tokens_dropped_at = now()",
        "update store.verdicts set outcome = 'undecided' where question_id = 'box-1'",
        "update store.verdicts set is_bound = true where question_id = 'box-3'",
    )
    responses = of_question(database, "responses", "full", "box-1")
    with report("full") as page:
        assert "tokens were dropped" in shown_text(page)
        assert "For 1 question the search stopped" in page.inner_text("#consistency")
        assert page.inner_text("a.entry:nth-child(3) .agreement").startswith("≥")
        open_question(page, "box-1")
        assert page.text_content(".path") == next(
            r["text"] for r in responses if r["method"] == "cot"
        )
        assert page.text_content(".rollout .text") in [row["text"] for row in responses]
        assert "Critical token" in page.inner_text(".fork")
        assert "--stage candidates" in page.inner_text(".verdict")


def test_a_killed_run_with_no_finished_question(database, report):
    change(
        database,
        *(f"delete from store.{name}" for name in (*EVIDENCE, *DECISIONS)),
        "update store.runs set status = 'running', finished_at = null",
    )
    with report("full") as page:
        assert "cover 0 of its 12 questions" in page.inner_text("#incomplete")
        assert "interrupted" in page.inner_text("main > header")
        assert page.inner_text("#matches") == "0 of 0 questions"


def test_hostile_text_stays_text(database, report):
    make_nights(database)
    [run] = rows_of(database, "runs", "full")
    columns = {
        "runs": ("model", "dataset", "suite_entry", "dataset_revision"),
        "questions": ("question", "gold"),
        "paraphrases": ("text",),
        "tokens": ("token",),
        "forks": ("token", "top_token"),
        "candidates": ("token",),
        "responses": ("text", "answer"),
        "verdicts": ("answer",),
    }
    change(
        database,
        *(f"update store.{name} set {c} = $1" for name, names in columns.items() for c in names),
        *(
            f"update store.{name} set question_id = $1 where question_id = 'box-1'"
            for name in (*EVIDENCE, *DECISIONS)
        ),
        "update store.runs set tag = $1, message = $1, status = 'partial',"
        " settings = json_merge_patch(settings, json_object('sheet', $1)) where tag = 'full'",
        "update store.runs set tag = 'x@2026-01-01' || $1 where tag = 'cot'",
        "update store.questions set choices = [$1], labels = [$1], is_excluded = true,"
        " correction = $1 || chr(8238) || chr(27), extra = json_object($1, $1)",
        parameters=[HOSTILE],
    )
    with report(run["run_id"], viewport=PHONE) as page:
        assert HOSTILE in page.text_content("h1")
        assert HOSTILE in page.text_content("#incomplete")
        assert fits_the_screen(page)
        page.fill("#search", "<IMG src=x")
        page.click("a.entry")
        for selector in (".wordings b", ".path > span", ".rollout .text", ".grid button"):
            assert page.text_content(selector) == HOSTILE
        assert f"{HOSTILE}\\u202e\\u001b" in page.text_content(".verdict")
        assert fits_the_screen(page)
        assert not page.locator("img, #injected").count()


def test_the_policy_would_stop_markup_that_got_through(database, browser, folder):
    path = folder / "report.html"
    write_report(database, "cot", path)
    path.write_text(path.read_text().replace("<main>", "<main><script>document.title=1</script>"))
    with (
        pytest.raises(AssertionError, match="Content Security Policy"),
        open_page(browser, path) as page,
    ):
        title = page.title()
    assert title.endswith("PPCV report")
