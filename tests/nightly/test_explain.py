"""`ppcv explain` on planted models, and the preference pairs of a run."""

import json
import math
import re
import shlex
import shutil
from collections import Counter
from dataclasses import fields

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppcv.core.drift.cuts import Cuts
from ppcv.core.drift.explanations import Explanations
from ppcv.core.model.drift import BreakingToken
from ppcv.core.model.trace import Attempt
from ppcv.core.store import Database
from ppcv.core.store.results import query
from tests.conftest import write_questions
from tests.nightly.test_nights import COT, write_suite
from tests.standins import ScriptedModel, StandIn, smol_tokenizer

# Each question's response breaks after so many words.
LATE = (1, 17, 40, 61)
WORDS = 62
QUESTIONS = [{"id": f"q{n}", "question": f"Box {n}: what is 4 and 3?", "answer": 7} for n in LATE]


def planted(*, is_new, breaks=lambda question: True, rambles=lambda question: False):
    """The new model opens with another word, which is harmless, and later takes away for adding."""
    tokenizer = smol_tokenizer()

    def next_tokens(prompt, response):
        if not (box := re.search(r"Box (\d+)", prompt)):
            return {" new" if is_new else " old": 0.9}
        words = len(response.split())
        if words == 0:
            return {"Well": 0.6, "So": 0.3} if is_new else {"So": 0.6, "Well": 0.3}
        if words == int(box[1]):
            is_wrong = is_new and breaks(box[1])
            return {" -": 0.61, " +": 0.22} if is_wrong else {" +": 0.9, " -": 0.05}
        if words < WORDS or (rambles(box[1]) and "+" not in response):
            return {" then": 0.9}
        ending = f" The answer is {7 if '+' in response else 1}."
        said = "".join(response.partition(" The")[1:])
        rest = tokenizer.encode_after(ending)[len(tokenizer.encode_after(said)) :]
        return {rest[0]: 0.99} if rest else None

    return ScriptedModel(tokenizer, next_tokens)


def run(server, folder, tag, *, gold=7, **options):
    from ppcv.flows import evaluate

    file = write_questions(folder / "q.jsonl", [row | {"answer": gold} for row in QUESTIONS])
    return evaluate(
        file, server=server.url, method="cot", tag=tag, db=folder / "ppcv.duckdb", **options
    )


@pytest.fixture(scope="module")
def stored(serverless, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    for tag in ("base", "new"):
        with StandIn(planted(is_new=tag == "new")) as server:
            run(server, folder, tag, generated_price=1e6)
    return folder / "ppcv.duckdb"


@pytest.fixture
def new_server(stored, folder):
    shutil.copy(stored, folder)
    with StandIn(planted(is_new=True)) as server:
        yield server


@pytest.fixture
def explain(new_server, ppcv):
    def explained(*flags, new="new"):
        outcome = ppcv("explain", "base", new, "--server", new_server.url, "--json", *flags)
        assert outcome.code == 0, outcome
        return json.loads(outcome.out)

    return explained


def rollouts(server):
    asked = (each for each in server.requests if "Box" in each.body["inputs"])
    return [each for each in asked if each.body["parameters"]["max_new_tokens"] > 1]


@pytest.mark.parametrize(
    ("tokens", "kind"),
    [(("3", "9"), "digit"), (("3", " +"), "digit"), (("3", "To"), "word"), (("3", ""), "end")],
)
def test_a_token_counts_as_a_digit_only_if_its_rival_is_no_word(explain, folder, tokens, kind):
    explain("--limit", "1")
    with Database(folder / "ppcv.duckdb").write() as connection:
        connection.execute("update store.explanations set base_token = ?, new_token = ?", tokens)
    assert query("select token_kind from breaking_tokens").item() == kind


def token_after(text_before, **known):
    token = dict.fromkeys(field.name for field in fields(BreakingToken))
    token |= {"question_id": "q", "question": "Sum?", "text_before": text_before}
    token |= dict.fromkeys(("new_token", "base_token", "wrong_response", "right_response"), "")
    return BreakingToken(**token | known)


@pytest.mark.parametrize(
    ("before", "new", "base", "line"),
    [
        (
            "Of 1234567890123 we take away all but a few, so it is 7",
            "\n",
            "",
            "Prefilled with '...we take away all but a few, so it is 7', it writes a line break "
            "instead of the stop token.",
        ),
        ("Is 8", "9", "3", "Prefilled with 'Is 8', it writes '9' instead of the next digit, '3'."),
        (
            "So 3 and",
            " ",
            " four",
            "Prefilled with 'So 3 and', it writes a space instead of ' four'.",
        ),
    ],
)
def test_each_token_is_visible_after_its_prefill_and_no_number_loses_digits(
    before, new, base, line
):
    token = token_after(before, new_token=new, base_token=base)
    assert Explanations([token], {}).lines()[1:] == ["q: Sum?", f"  {line}"]


def test_a_first_token_is_shown_with_the_words_that_follow_it():
    wrong = {"new_token": "To", "wrong_response": "To solve it, take 1234567 away"}
    right = {"base_token": "3", "right_response": "31 + 25 = 56", "right_answer": "56"}
    assert Explanations([token_after("", **wrong, **right)], {}).lines(with_answers=True)[1:] == [
        "q: Sum? (right answer: 56)",
        "  It goes wrong from the first token, by starting with 'To solve it, take...'.",
        "  Result: no answer with its own token; the right answer with the baseline's token, '3'.",
    ]


@pytest.mark.parametrize(
    ("before", "answer", "mistake"),
    [
        ("It is ", "6", "a word"),
        ("It is 4", "4", "a digit"),
        ("It is ", None, "a word"),
    ],
)
def test_a_word_in_place_of_a_digit_is_counted_by_its_effect(before, answer, mistake):
    known = {"token_kind": "word", "place": "late", "base_token": "5", "wrong_answer": answer}
    explained = Explanations([token_after(before, **known)], {})
    assert explained.counts() == [(mistake, 0, 0, 1)]
    assert f"Type: {mistake} (1)." in explained.to_dict()["summary"]


def test_the_late_token_is_named_within_the_bound_and_charged(explain, new_server, ppcv):
    accuracy = query("from method_accuracy order by all")
    found = explain()
    rows = query("from breaking_tokens order by position")
    assert rows.select("position", "base_token", "new_token").rows() == [
        (n, " +", " -") for n in LATE
    ]
    assert set(rows.select("wrong_answer", "right_answer", "is_noise").rows()) == {
        ("1", "7", False)
    }
    for row in rows.to_dicts():
        assert row["wrong_response"].startswith(row["text_before"] + " -")
        assert row["right_response"].startswith(row["text_before"] + " +")
        made = sum(f"Box {row['position']}:" in r.body["inputs"] for r in rollouts(new_server))
        assert made == row["rollouts"] <= math.log2(row["base_tokens"]) + 3
    assert found["explained"][0]["sentence"] == (
        "Prefilled with 'So', it writes ' -' instead of ' +'. "
        "Result: 1 with its own token; the right answer with the baseline's token, ' +'."
    )
    for words in ("operator (4)", "early (2)"):
        assert words in found["summary"]

    tokens = sum(each.generated_tokens for each in rollouts(new_server))
    costs = "select generated_tokens, cost from stage_costs where stage = 'explain'"
    assert query(costs).rows() == [(tokens, tokens)]
    assert query("from method_accuracy order by all").equals(accuracy)
    new_server.stop()
    printed = " ".join(ppcv("explain", "base", "new").out.split())
    assert found["explained"][1]["sentence"] in printed


def test_it_resumes_after_a_failure_and_repeats_no_call(explain, new_server):
    def refuse_a_late_call(body):
        return 422 if re.search(r"Box 40.*So( then){39}$", body.get("inputs", ""), re.S) else None

    new_server.fault = refuse_a_late_call
    first = explain("--limit", 3)
    assert (len(first["explained"]), list(first["unexplained"])) == (2, ["q40"])
    new_server.fault = None
    assert len(explain()["explained"]) == 4
    made = rollouts(new_server)
    assert len(made) == query("select sum(rollouts) from breaking_tokens").item()
    charged = query("select generated_tokens from stage_costs where stage = 'explain'").item()
    assert charged == sum(each.generated_tokens for each in made)


def test_a_turn_that_does_not_repeat_is_noise(explain, new_server):
    met = Counter()

    def only_at_first(box):
        met[box] += 1
        return box != "17" or met[box] == 1

    new_server.backend = planted(is_new=True, breaks=only_at_first)
    found = explain()
    assert [row["question_id"] for row in found["explained"] if row["is_noise"]] == ["q17"]
    assert found["explained"][-1]["sentence"].startswith("No breaking token")
    assert "a breaking token for 3 of 4 questions" in found["summary"]


@pytest.mark.parametrize(
    ("options", "words"),
    [({"gold": 9}, "new gold and grading"), ({"max_tokens": 20}, "max_tokens")],
)
def test_a_break_that_is_not_the_model_s_names_no_token(
    explain, new_server, folder, options, words
):
    run(new_server, folder, "other", **options)
    found = explain(new="other")
    assert found["explained"] == []
    assert [words in why for why in found["unexplained"].values()] == [True] * 4


def test_a_right_answer_that_is_cut_off_has_no_breaking_token(serverless, folder, ppcv):
    def writing(text):
        tokenizer = smol_tokenizer()
        tokens = tokenizer.encode_after(text)

        def next_tokens(prompt, response):
            if "Box" not in prompt:
                return {text.split()[0]: 0.9}
            rest = tokens[len(tokenizer.encode_after(response)) :]
            return {rest[0]: 0.9} if rest else None

        return ScriptedModel(tokenizer, next_tokens), len(tokens)

    with StandIn(writing("So 7")[0]) as server:
        run(server, folder, "base")
    wordy, length = writing("Well then it is 7")
    with StandIn(wordy) as server:
        run(server, folder, "new", max_tokens=length)
        found = json.loads(ppcv("explain", "base", "new", "--server", server.url, "--json").out)
    assert found["explained"] == []
    assert ["too low for the search" in why for why in found["unexplained"].values()] == [True] * 4


def test_what_cannot_be_explained_says_why(new_server, folder, ppcv):
    def refusal(server, new="new"):
        outcome = ppcv("explain", "base", new, "--server", server.url)
        assert outcome.code == 2, outcome
        return outcome.err

    assert "no plain response went from right to wrong" in ppcv("explain", "new", "base").out
    with StandIn(planted(is_new=False)) as old:
        assert "to reach the run's model" in refusal(old)
    with StandIn(planted(is_new=True), "chat") as chat:
        run(chat, folder, "chat")
        assert "cannot continue" in refusal(chat, "chat")
    ppcv("prune", "base")
    assert "pruned" in refusal(new_server)


def test_a_night_that_does_not_pass_shows_its_breaking_tokens(
    new_server, folder, ppcv, prefect_url
):
    write_suite(folder, [new_server], COT, questions=QUESTIONS)
    new_server.backend = planted(is_new=False)
    assert ppcv("nightly").code == 0
    new_server.backend = planted(is_new=True)
    code, out, _ = ppcv("nightly", "--out", "night.md")
    assert code == 4
    for text in (out, (folder / "night.md").read_text()):
        tried = r"what is 4 and 3\? \(right answer: 7\)\n"
        tried += r".*Prefilled with .*, it writes ' -' instead of ' \+'\."
        assert len(re.findall(tried, text.replace("\\", ""))) == 4


def test_a_night_explains_questions_that_joined_the_baseline_later(
    new_server, folder, ppcv, prefect_url
):
    new_server.backend = planted(is_new=False)
    for questions in (QUESTIONS[:3], QUESTIONS):
        write_suite(folder, [new_server], COT, "margin = 0.04", questions=questions, reports=None)
        assert ppcv("nightly").code == 0
    assert "baselines of 1 set to" in ppcv("baseline", "--out", "main.jsonl").out
    new_server.backend = planted(is_new=True)
    out = ppcv("nightly").out
    assert sorted(re.findall(r"q(\d+): .*\n +Prefilled ", out), key=int) == [*map(str, LATE)]
    assert query("select count(*), count(distinct base_run_id) from breaking_tokens").row(0) == (
        4,
        2,
    )
    listed = [ppcv(*shlex.split(words)).out for words in re.findall("ppcv (explain .*)", out)]
    assert all(any(f"q{n}:" in each for each in listed) for n in LATE)
    thresholds = re.findall(r"ppcv compare \S+ \S+ (.*)", out)
    assert (len(thresholds), len(set(thresholds)), "--margin 0.04" in thresholds[0]) == (2, 1, True)
    compared = "".join(ppcv(*shlex.split(c)).out for c in re.findall("ppcv (compare .*)", out))
    assert set(re.findall(r"q(\d+): .*\n +answer: was 7", compared)) == set(map(str, LATE))
    pages = (page.read_text() for page in (folder / "reports").rglob("*.html"))
    assert max(page.count('class="turn is-breaking"') for page in pages) == 4


@pytest.mark.parametrize("most", [0, 2])
def test_a_suite_caps_the_search(new_server, folder, ppcv, prefect_url, most):
    write_suite(folder, [new_server], COT, f"explain = {most}", questions=QUESTIONS)
    new_server.backend = planted(is_new=False)
    assert ppcv("nightly").code == 0
    new_server.backend = planted(is_new=True)
    code, out, _ = ppcv("nightly")
    assert (code, out.count(", it writes "), query("from breaking_tokens").height) == (
        4,
        most,
        most,
    )


def test_a_night_explains_cut_off_answers_last(new_server, folder, ppcv, prefect_url):
    write_suite(folder, [new_server], COT, questions=QUESTIONS)
    new_server.backend = planted(is_new=False)
    assert ppcv("nightly").code == 0
    new_server.backend = planted(is_new=True, rambles=lambda question: question == "17")
    out = ppcv("nightly").out
    assert re.findall(r"(q\d+): .*\n +Prefilled ", out) == ["q1", "q40", "q61", "q17"]
    base, new = query("from runs where suite = 's' order by run_number")["run_id"]
    out = ppcv("explain", base, new).out
    assert out.count("Result: no answer") == 1
    assert re.search(r"an operator +2 +1 +1", out)


def test_a_base_with_other_tokens_is_cut_where_both_split(explain, folder):
    import duckdb

    # As if its tokenizer had split " then" in two, under other ids.
    with duckdb.connect(folder / "ppcv.duckdb") as connection:
        connection.execute(
            """
            create temp table own as from store.tokens where attempt_id in (
                select attempt_id from store.calls inner join store.runs using (run_id)
                where tag = 'base');
            delete from store.tokens where attempt_id in (select attempt_id from own);
            insert into store.tokens by name
            select attempt_id, 2 * token_index + part as token_index, 5 as token_id, probability,
                if(token = ' then', [' th', 'en'][part + 1], token) as token
            from own, (values (0), (1)) as parts(part) where part = 0 or token = ' then'
            """
        )
    found = [(row["position"], row["base_token"]) for row in explain()["explained"]]
    assert found == [(2 * n - 1, " +") for n in LATE]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text("ab 12é∑🙂\n", min_size=1, max_size=12), st.booleans())
def test_every_cut_gives_the_model_the_base_s_own_text(text, is_same_tokenizer):
    tokenizer = smol_tokenizer()
    ids = [*tokenizer.encode_after(text), tokenizer.eos_token_id]
    tokens = tokenizer.pieces(ids) if is_same_tokenizer else [*text, "</s>"]
    base = Attempt(*[""] * 6, "eos", False, 0, ids, tokens, [], None, None, None)
    cuts = Cuts(base, tokenizer)
    given_texts = [tokenizer.continuation_text(cuts.prefix(cut)) for cut in range(cuts.whole)]
    assert given_texts == ["".join(tokens[:position]) for position in cuts.positions[:-1]]
    assert (given_texts[0], given_texts[-1], len(set(given_texts))) == ("", text, cuts.whole)


def test_for_tgi_a_response_is_not_cut_where_two_line_breaks_would_merge():
    tokenizer = smol_tokenizer()
    ids = [*tokenizer.encode("Add.\n\nSo"), tokenizer.eos_token_id]
    base = Attempt(*[""] * 6, "eos", False, 0, ids, tokenizer.pieces(ids), [], None, None, None)
    assert Cuts(base, tokenizer).positions == [0, 1, 2, 3, 4, 5, 6]
    assert Cuts(base, tokenizer, takes_text=True).positions == [0, 1, 2, 3, 5, 6]


@pytest.mark.parametrize("name", ["pairs.jsonl", "pairs.parquet"])
def test_exported_pairs_share_their_prompt_and_differ_from_their_first_token(
    server, folder, ppcv, name
):
    file = write_questions(folder / "q.jsonl", 4)
    flags = ("--paraphrases", 2, "--top-k", 4, "--search", "full")
    assert ppcv("run", file, "--server", server.url, *flags).code == 0
    assert ppcv("export", "preference_pairs", "--run", "latest", "--out", name).code == 0
    pairs = (pl.read_ndjson if name.endswith("l") else pl.read_parquet)(folder / name)
    assert pairs.select("prompt", "chosen", "rejected").dtypes == [pl.String] * 3
    branches = query("from branch_answers where variant = 0")
    right = branches.group_by("question_id", "position").agg(
        pairs=pl.col("is_correct").sum() * (~pl.col("is_correct")).sum()
    )
    assert pairs.height == right["pairs"].sum() > 0
    for pair in pairs.to_dicts():
        chat, _, start = pair["prompt"].rpartition("assistant\n")
        own = {
            row["text"]: row for row in branches.filter(question_id=pair["question_id"]).to_dicts()
        }
        chosen, rejected = own[start + pair["chosen"]], own[start + pair["rejected"]]
        assert chat.startswith("<|im_start|>")
        assert (chosen["is_correct"], rejected["is_correct"]) == (True, False)
        assert chosen["token"] != rejected["token"]
        assert pair["chosen"].startswith(chosen["token"])
        assert pair["rejected"].startswith(rejected["token"])
