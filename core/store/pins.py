"""Paraphrases that later runs take over, so that their results can be compared."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from ppcv.core.model.settings import Settings
from ppcv.core.model.trace import Call, Pin, Trace
from ppcv.core.store.database import Database
from ppcv.core.store.tables import frame_of

# The calls that wrote each question's paraphrases, as the entry's newest run was charged them.
_CALLS = """
select questions.question_key, calls.* exclude (run_id, question_id) replace (true as is_cached)
from store.calls
inner join store.questions using (run_id, question_id)
inner join store.runs using (run_id)
where
    calls.stage = 'paraphrase'
    and questions.error_stage is distinct from 'paraphrase'
    and (run_id = $run_id or starts_with(runs.suite_entry || '/', $pin || '/'))
qualify dense_rank() over (
    partition by questions.question_key
    order by runs.suite_entry = $entry desc, runs.run_number desc, questions.ordinal
) = 1
"""


def pin_rows(pinned: Iterable[tuple[str, Trace]], settings: Settings) -> pl.DataFrame:
    """Rows for the paraphrases that the model has just written. `pinned` has each trace's pin."""
    rows = (
        {
            "pin": pin,
            "question_key": trace.question.key,
            "requested": settings.paraphrases_wanted(trace.question),
            "texts": [each.text for each in trace.paraphrases if each.variant],
        }
        for pin, trace in pinned
        if any(each.source == "model" for each in trace.paraphrases)
    )
    return frame_of("pins", rows)


def pinned_counts(database: Database, pin: str) -> dict[str, int]:
    """How many paraphrases have been asked for under this pin, by question key."""
    query = (
        "select question_key, max(requested) from store.pins where pin = ? group by question_key"
    )
    return dict(database.query(query, [pin]).rows())


def read_pins(database: Database, pin: str, entry: str | None) -> dict[str, Pin]:
    """The pinned paraphrases by question key, with the calls that `entry` last paid for them."""
    return _by_question(
        database.query(
            "select question_key, requested, texts from store.pins where pin = ?"
            " qualify row_number()"
            " over (partition by question_key order by requested desc, rowid) = 1",
            [pin],
        ),
        database.query(_CALLS, {"pin": pin, "entry": entry, "run_id": None}),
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
        ),
        database.query(_CALLS, {"pin": None, "entry": None, "run_id": run_id}),
    )


def _by_question(pins: pl.DataFrame, calls: pl.DataFrame) -> dict[str, Pin]:
    """Pins by question key, from rows of paraphrases and rows of the calls that wrote them."""
    spent = defaultdict(list)
    for call in calls.iter_rows(named=True):
        spent[call.pop("question_key")].append(Call(**call))
    return {key: Pin(count, tuple(texts), tuple(spent[key])) for key, count, texts in pins.rows()}
