"""Paraphrases that later runs take over, so that their results can be compared."""

from collections.abc import Iterable

import polars as pl

from ppcv.core.method.trace import Pin, Trace
from ppcv.core.settings import Settings
from ppcv.core.store.database import Database
from ppcv.core.store.tables import frame_of


def pin_rows(pin: str, traces: Iterable[Trace], settings: Settings) -> pl.DataFrame:
    """Rows for the questions for which the model has just written paraphrases."""
    rows = (
        {
            "pin": pin,
            "question_key": trace.question.key,
            "requested": settings.paraphrases_wanted(trace.question),
            "texts": [each.text for each in trace.paraphrases if each.variant],
        }
        for trace in traces
        if any(each.source == "model" for each in trace.paraphrases)
    )
    return frame_of("pins", rows)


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
