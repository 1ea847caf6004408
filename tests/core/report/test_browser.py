"""The report in Chromium. `open_page` fails any test whose page logs, throws or asks for a URL."""

import math
import re
from urllib.parse import quote

import pytest

from ppcv.core.report import traces
from ppcv.core.report.page import write_report
from ppcv.core.store.tables import DECISIONS, EVIDENCE
from tests.browser import PHONE, open_page
from tests.core.report.reading import (
    HOSTILE,
    fits_the_screen,
    listed,
    of_question,
    open_question,
    table,
)
from tests.stored_runs import FAILING_BOX, QUESTIONS, change, rows_of


def test_the_figures_are_those_of_the_views(database, report):
    methods = {row["method"]: row for row in rows_of(database, "method_accuracy", "full")}
    cot, ppcv, sampled = methods["cot"], methods["ppcv"], methods["self-consistency"]
    finals = rows_of(database, "final_answers", "full")
    with report("full") as page:
        lead = page.inner_text(".lead")
        best, rival, *_ = sorted((row["correct"] for row in methods.values()), reverse=True)
        assert f"answered {best} of 12 questions correctly. Its closest rival" in lead
        assert f"answered {rival}." in lead
        assert ("could be chance" in lead) == (best > rival)
        accuracy = table(page, "#accuracy")
        names = ["Plain decoding", "ppcv", "paraphrase-vote", "self-consistency"]
        assert [row[0] for row in accuracy] == names
        interval = f"{ppcv['ci_low']:.1%} to {ppcv['ci_high']:.1%}"
        assert accuracy[1][1:4] == [f"{ppcv['accuracy']:.1%}", interval, str(ppcv["correct"])]
        assert table(page, "#effects")[2][1:4] == [
            str(sampled[n]) for n in ("fixed", "rescued", "broken")
        ]
        tokens, plain = (row["prompt_tokens"] + row["generated_tokens"] for row in (ppcv, cot))
        assert table(page, "#tokens")[1][2:] == [
            f"{ppcv['prompt_tokens'] / QUESTIONS:,.0f}",
            f"{ppcv['generated_tokens'] / QUESTIONS:.0f}",
            f"{tokens / QUESTIONS:,.0f}",
            f"{tokens / plain:.1f}",
        ]
        assert f"{tokens / plain:.1f} times plain" in page.inner_text(".tiles")
        assert [row[1] for row in table(page, "#budgets") if row[0] == "ppcv"] == [
            f"top_k {k}" for k in (1, 2, 3)
        ]
        colours = "dots => dots.map(dot => getComputedStyle(dot).fill)"
        methods = page.eval_on_selector_all("#accuracy .mark-symbol path", colours)
        assert len(set(methods)) == 4
        assert page.eval_on_selector_all("#tokens .role-legend-symbol path", colours) == methods
        sure = [row["is_correct"] for row in finals if row["confidence"] == 1]
        assert table(page, "#confidence")[-1][:3] == [
            "100%",
            str(len(sure)),
            f"{sum(sure) / len(sure):.1%}",
        ]
        assert f"{sure.count(False)} of {len(sure)} unanimous" in page.inner_text("#confidence")
        assert {row[0]: row[4] for row in table(page, "#stages")} == {
            row["stage"]: f"{row['generated_tokens']:,}"
            for row in rows_of(database, "stage_costs", "full")
            if row["requests"]
        }
        assert page.locator("figure svg").count() == 5
        dots = page.locator("#accuracy .mark-symbol path")
        left, right = (dots.nth(n).bounding_box()["x"] for n in (0, 1))
        assert (left < right) == (cot["accuracy"] < ppcv["accuracy"])


def test_when_another_method_wins_each_tile_keeps_its_own_figures(database, report):
    change(
        database,
        "update store.verdicts set is_correct = true, score = 1 where method like 'self-%'",
    )
    methods = {row["method"]: row for row in rows_of(database, "method_accuracy", "full")}
    with report("full") as page:
        assert page.inner_text(".tiles .best dt") == "self-consistency"
        for name in ("ppcv", "self-consistency"):
            row, tile = methods[name], page.inner_text(f".tiles div:has(dt:text-is('{name}'))")
            tokens = (row["prompt_tokens"] + row["generated_tokens"]) / QUESTIONS
            assert f"{row['accuracy']:.1%}" in tile and f"{tokens:,.0f} tokens" in tile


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
        assert page.locator("#story h3").all_text_contents() == ["The question", "The response"]
        page.click("#close")
        assert len(listed(page)) == 50
        page.click("#more")
        assert len(set(listed(page))) == 60 and page.is_hidden("#more")
        assert page.evaluate("document.activeElement.firstChild.textContent") == listed(page)[50]
        assert "only 12 are distinct. Counts include the repeats" in page.inner_text(".lead")
        assert not page.locator("#confidence, #effects, #method").count()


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
        tokens = page.eval_on_selector_all(
            ".tokens bdi > span", "all => all.map(each => each.className)"
        )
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
        page.locator(".tokens bdi > span").nth(forks[1]["position"]).hover()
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
        assert "Of its 8 questions, 7 finished, 1 failed." in page.inner_text("#incomplete")
        assert failed["error"] in page.inner_text("#incomplete")


def test_without_golds_nothing_is_called_correct(database, report):
    change(database, "update store.responses set finish_reason = 'length'")
    with report("no-golds") as page:
        assert "4 of 4 plain responses were cut off" in page.inner_text("#cut-off")
        assert "cannot say which answers are correct" in page.inner_text(".lead")
        assert "Consistency is not correctness" in page.inner_text("#confidence")
        assert "accuracy" not in page.inner_text("body").lower()
        open_question(page, listed(page)[0])
        assert not page.locator(".correct, .wrong, .helped, .hurt").count()


def test_a_vote_shows_its_tally_and_each_sample_with_its_weight(weighted, report):
    votes = of_question(weighted, "votes", "vote", "box-1")
    votes = sorted((v for v in votes if v["method"] == "weighted-vote"), key=lambda v: v["branch"])
    texts = {
        row["branch"]: row["text"]
        for row in of_question(weighted, "responses", "vote", "box-1")
        if row["method"] == "weighted-vote"
    }
    [final] = of_question(weighted, "final_answers", "vote", "box-1")
    [winner] = [vote for vote in votes if vote["is_winner"]]
    assert len({vote["weight"] for vote in votes}) > 1 < len({vote["answer"] for vote in votes})
    with report("vote", link="#q=box-1", viewport=PHONE) as page:
        own = ".step:has(h3:text-is('weighted-vote: the vote'))"
        page.wait_for_selector(own)
        tally = [(r[0].removesuffix("gold"), r[3]) for r in table(page, f"{own} .tally")]
        assert tally[0] == (final["final_answer"], f"{final['confidence']:.1%}")
        assert dict(tally) == {vote["answer"]: f"{vote['share']:.1%}" for vote in votes}
        assert [row[1:] for row in table(page, f"{own} .ballots")] == [
            [vote["answer"], f"{vote['weight']:.1%}"] for vote in votes
        ]
        assert page.text_content(f"{own} .text") == texts[winner["branch"]]
        for button, vote in zip(page.locator(f"{own} button").all(), votes, strict=True):
            button.click()
            assert page.text_content(f"{own} .text") == texts[vote["branch"]]
        assert page.locator("#story h3").all_text_contents()[1:4] == [
            "weighted-vote: the vote",
            "Plain decoding, for comparison",
            "self-consistency: the vote",
        ]
        assert fits_the_screen(page)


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
        assert "tokens were dropped" in page.inner_text("body")
        assert "For 1 question the search stopped" in page.inner_text("#confidence")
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
        assert "Of its 12 questions, 0 finished, 12 not reached" in page.inner_text("#incomplete")
        assert "interrupted" in page.inner_text("main > header")
        assert page.inner_text("#matches") == "0 of 0 questions"


def test_hostile_text_stays_text(database, report):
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
        "update store.questions set choices = [$1], labels = [$1], is_excluded = true,"
        " correction = $1 || chr(8238) || chr(27), extra = json_object($1, $1),"
        " system_turn = $1, passage = $1,"
        " earlier_turns = json_array(json_object('role', $1, 'content', $1))",
        parameters=[HOSTILE],
    )
    with report(run["run_id"], viewport=PHONE) as page:
        assert HOSTILE in page.text_content("h1")
        assert HOSTILE in page.text_content("#incomplete")
        assert fits_the_screen(page)
        page.fill("#search", "<IMG src=x")
        page.click("a.entry")
        for selector in (
            ".wordings b",
            ".tokens bdi > span",
            ".rollout .text",
            "blockquote",
            ".role",
        ):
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
    assert title.endswith("ppcv report")
