"""The method likelihood: what is scored, and what its rule picks."""

import json

import polars as pl
import pytest

from ppcv.core.model.method import COT
from ppcv.core.model.question import Question
from ppcv.core.model.settings.prompts import Prompts
from ppcv.core.runtime.prompts import likelihood_prompt
from ppcv.core.store.methods import method_rows
from ppcv.core.store.rules import apply_rule
from ppcv.core.store.tables import frame_of
from ppcv.tasks.methods.likelihood import METHOD
from tests.conftest import write_questions
from tests.standins import ScriptedModel, StandIn, smol_tokenizer

METAL = Question("q", "Which is metal?", ("wood", "cast iron"), ("A", "B"))
LABELLED = Question("q", "Is it cold?", labels=("no", "yes"))
LISTED = {"choice": {"template": "{question}\n{choices}\nAnswer: "}}


@pytest.mark.parametrize(
    ("question", "prompts", "ending", "texts"),
    [
        (METAL, {"chat": False}, "Question: Which is metal?\nAnswer:", [" wood", " cast iron"]),
        (METAL, {"chat": False, **LISTED}, "(B) cast iron\nAnswer:", [" A", " B"]),
        (METAL, {}, "Answer:<|im_end|>\n<|im_start|>assistant\n", ["wood", "cast iron"]),
        (LABELLED, {"chat": False}, "Question: Is it cold?\nAnswer:", [" no", " yes"]),
    ],
)
def test_labels_are_scored_where_the_prompt_lists_the_options(question, prompts, ending, texts):
    prompt, scored = likelihood_prompt(smol_tokenizer(), Prompts(**prompts), question)
    assert prompt.text.endswith(ending)
    assert scored == texts


@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        # Two tokens of 0.5 are less likely than one of 0.3.
        ([(2, 0.5), (1, 0.3)], ("B", "correct", pytest.approx(0.3 / 0.55))),
        ([(1, 0.2), (1, 0.2)], ("A", "wrong", 0.5)),
        ([(1, 0.0), (400, 0.01)], ("B", "correct", 1)),
        ([(1, None), (1, 0.9)], (None, "error", None)),
        ([(1, 0.0), (1, 0.0)], (None, "error", None)),
    ],
)
def test_the_rule_picks_by_whole_probability_and_never_past_an_unknown(options, verdict):
    keys = {"run_id": "r", "question_id": "q"}
    responses = [
        keys
        | {"method": METHOD.name, "branch": at, "variant": 0, "answer": "AB"[at]}
        | {"prefix_tokens": tokens, "probability": probability, "is_correct": at == 1}
        for at, (tokens, probability) in enumerate(options)
    ]
    frames = {
        "questions": frame_of("questions", [keys | {"gold": "B"}]),
        "responses": frame_of("responses", responses),
        "methods": method_rows([COT, METHOD], main="").with_columns(run_id=pl.lit("r")),
    }
    verdicts = apply_rule("verdicts", frames, [COT, METHOD]).filter(pl.col("method") == METHOD.name)
    assert verdicts["answer", "verdict", "confidence"].rows() == [verdict]


def test_a_run_is_gated_on_its_picks(ppcv, folder):
    rows = [
        {"question": f"Ore {n}?", "choices": ["wood", "iron"], "answer": "B"} for n in range(12)
    ]
    write_questions(folder / "q.jsonl", rows)
    for tag, iron in (("base", 0.6), ("new", 0.1)):
        script = {"iron": iron, "wood": 0.3}
        model = ScriptedModel(smol_tokenizer(), lambda _, said, s=script: None if said else s)
        with StandIn(model) as server:
            flags = ("--server", server.url, "--method", "likelihood", "--model-version", tag)
            assert ppcv("run", "q.jsonl", *flags, "--tag", tag).code == 0
    query = "select accuracy from method_accuracy where method = 'likelihood' order by run_id"
    assert json.loads(ppcv("sql", query, "--format", "json").out) == [
        {"accuracy": 1},
        {"accuracy": 0},
    ]
    assert ppcv("compare", "base", "new", "--gate").code == 3
    assert ppcv("rerun", "base", "--stage", "decide", "--tag", "again").code == 0
    assert ppcv("compare", "base", "again", "--gate").code == 0


def test_a_set_with_open_questions_is_refused_before_any_call(ppcv, folder):
    outcome = ppcv("data", "demo", "--prompt", "--method", "likelihood")
    assert outcome.code == 2
    assert "4 of 5 questions have no options" in outcome.err
