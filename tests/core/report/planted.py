"""Runs of paraphrase-vote written straight into a store, from given or planted answers."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from ppcv.core.model.settings import Settings

GOLD = "0"


@dataclass(frozen=True)
class Planted:
    """A question has a chance of a right answer, drawn from Beta(a, b), in each of its wordings.

    A small a + b is a robust model. Two runs with the same `questions` seed share their hard
    questions and their numbers of paraphrases, from 2 to 4. A miss is one of two wrong answers.
    """

    a: float
    b: float
    # The chance that the original was learnt by heart.
    memorised: float = 0.0

    def answers(self, runs, count, *, seed, questions=0):
        """By run, question and variant; -1 where there is no such paraphrase."""
        shared, own = np.random.default_rng([0, questions]), np.random.default_rng([1, seed])
        paraphrases = shared.integers(2, 5, (runs, count, 1))
        is_right = own.random((runs, count, 5)) < shared.beta(self.a, self.b, (runs, count, 1))
        is_right[..., 0] |= own.random((runs, count)) < self.memorised
        answers = np.where(is_right, 0, own.integers(1, 3, is_right.shape))
        return np.where(np.arange(5) <= paraphrases, answers, -1)

    def truth(self):
        """From 200,000 questions, without SQL."""
        [answers] = self.answers(1, 200_000, seed=99, questions=99)
        is_asked, is_right = answers >= 0, answers == 0
        return {
            "original_accuracy": is_right[:, 0].mean(),
            "paraphrase_accuracy": (is_right[:, 1:].sum(1) / is_asked[:, 1:].sum(1)).mean(),
            "every_wording_accuracy": (is_right == is_asked).all(1).mean(),
            "any_wording_accuracy": is_right.any(1).mean(),
            "changed_share": (is_asked & (answers != answers[:, :1])).any(1).mean(),
        }


def add_planted(database, model, answers):
    """Run i is `MODEL-i`, on a dataset of its own."""
    run, question, variant = np.nonzero(answers >= 0)
    frame = pl.DataFrame(
        {"run": run, "ordinal": question, "variant": variant, "answer": answers[answers >= 0]}
    )
    _store(
        database,
        frame.with_columns(
            pl.col("answer").cast(pl.String),
            run_id=pl.format(f"{model}-{{}}", "run"),
            dataset=pl.col("run").cast(pl.String),
        ),
        model=model,
    )


def add_answers(database, run_id, questions, **facts):
    """Each question is its wordings' answers, as in "001", with - for no answer. 0 is the gold."""
    rows = [
        (ordinal, variant, None if answer == "-" else answer)
        for ordinal, answers in enumerate(questions)
        for variant, answer in enumerate(answers)
    ]
    frame = pl.DataFrame(rows, ["ordinal", "variant", "answer"], orient="row")
    facts = {"model": run_id, "dataset": "d"} | facts
    run = {"run_id": pl.lit(run_id), "dataset": pl.lit(facts.pop("dataset"))}
    _store(database, frame.with_columns(**run), **facts)


def _store(database, answers, *, model, gold=GOLD, wording="Wording", days_old=0):
    given = {
        "model": model,
        "gold": gold,
        "wording": wording,
        "moment": datetime.now(UTC) - timedelta(days=days_old),
        "settings": json.dumps(Settings(method="cot").model_dump(mode="json")),
    }
    with database.write() as connection:
        connection.register("given", answers.to_arrow())
        connection.execute(
            """
            create or replace temp table cells as select
                *, 'q' || ordinal as question_id, $model as model, $gold::varchar as gold,
                $wording || ' ' || variant as text, $moment as moment, $settings as settings,
                case when gold is not null then answer is not distinct from gold end as is_correct
            from given
            """,
            given,
        )
        connection.execute(_INSERTS)


_INSERTS = """
insert into store.runs by name select distinct
    run_id, model, dataset, settings, moment as started_at, 'complete' as status, model as model_id,
    0 as question_count, run_id as fingerprint, '0' as release, 1 as rule_version,
    '1' as grader_version
from cells;
insert into store.methods by name select distinct
    run_id, method, rule, budget, []::varchar[] as stages, rule = 'path' as is_plain,
    rule = 'path' as is_main, false as has_grid, false as stops_early
from cells, (
    values ('cot', 'path', null), ('paraphrase-vote', 'vote', 'paraphrases')
) as traits (method, rule, budget);
insert into store.questions by name select
    run_id, question_id, ordinal, gold, question_id as question_key, question_id as question,
    json_object('parity', ordinal % 2) as extra, false as is_excluded, false as is_over_budget
from cells where variant = 0;
insert into store.paraphrases by name select
    run_id, question_id, variant, text, variant as attempt, 'file' as source
from cells where variant > 0;
insert into store.responses by name select
    run_id, question_id, variant, answer, is_correct, 'paraphrase-vote' as method, 0 as branch,
    '' as text, 'eos' as finish_reason, 0 as prefix_tokens, 9 as generated_tokens,
    false as is_retokenized
from cells;
insert into store.verdicts by name select
    run_id, question_id, answer, is_correct, unnest(['cot', 'paraphrase-vote']) as method,
    0 as paraphrases, 9 as generated_tokens, 1 as prompt_tokens
from cells where variant = 0;
"""
