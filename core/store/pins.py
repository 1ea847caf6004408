"""Paraphrases that later runs take over, so that their results can be compared."""

from dataclasses import dataclass

import polars as pl

from ppcv.core.store.database import Database


@dataclass(frozen=True)
class Pin:
    """A question's paraphrases, and how many were asked for when they were written."""

    requested: int
    texts: tuple[str, ...]


def read_pins(database: Database, pin: str) -> dict[str, Pin]:
    return _by_question(
        database.query(
            "select question_key, requested, texts from store.pins where pin = ?"
            " qualify row_number()"
            " over (partition by question_key order by requested desc, rowid) = 1",
            [pin],
        )
    )


def read_inherited_pins(database: Database, run_id: str) -> dict[str, Pin]:
    """The pinned paraphrases that this run used, for a rerun of it."""
    return _by_question(
        database.query(
            """
            select
                questions.question_key,
                -- A set that the model topped up is topped up again, from the cache.
                if(count(*) filter (source = 'model') > 0, 0, 1 << 30) as requested,
                coalesce(list(text order by attempt) filter (source = 'pinned'), []) as texts
            from store.questions
            left join store.paraphrases using (run_id, question_id)
            where run_id = ? and error_stage is distinct from 'paraphrase'
            group by question_id, questions.question_key
            """,
            [run_id],
        )
    )


def _by_question(pins: pl.DataFrame) -> dict[str, Pin]:
    return {key: Pin(requested, tuple(texts)) for key, requested, texts in pins.iter_rows()}
