"""What the checks have already said of a question's paraphrases, by question key and text."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from ppcv.core.model.trace import Trace, Vetting
from ppcv.core.paraphrases.checks import CUT_OFF, REPEAT, SURPLUS
from ppcv.core.paraphrases.judge import judge_id
from ppcv.core.store.database import Database
from ppcv.core.store.tables import frame_of

Vettings = dict[str, dict[str, Vetting]]


def vetting_rows(traces: Iterable[Trace], judge: str) -> pl.DataFrame:
    """Rows for the checks of paraphrases that these traces made and the store lacks."""
    rows = (
        {"question_key": trace.question.key, "judge": judge_id(judge), "text": text}
        | {"rejection": vetting.rejection, "score": vetting.score}
        for trace in traces
        for text, vetting in trace.vettings.items()
        if not vetting.is_stored
    )
    return frame_of("vettings", rows)


def read_vettings(database: Database, judge: str, question_keys: list[str]) -> Vettings:
    """The stored checks of these questions' paraphrases by this judge."""
    # The oldest comes last and so counts, should two runs have vetted a text at once.
    return _by_question(
        database.query(
            "select question_key, text, rejection, score from store.vettings"
            " where judge = ? and question_key in (select unnest(?::varchar[]))"
            " order by rowid desc",
            [judge_id(judge), question_keys],
        )
    )


def read_inherited_vettings(database: Database, run_id: str) -> Vettings:
    """The checks that this run used, so that a rerun keeps its paraphrases under any judge."""
    return _by_question(
        database.query(
            """
            select question_key, text, coalesce(flag, rejection), score
            from store.paraphrases inner join store.questions using (run_id, question_id)
            where run_id = ? and not list_contains(?, coalesce(rejection, ''))
            """,
            [run_id, [CUT_OFF, REPEAT, SURPLUS]],
        )
    )


def _by_question(rows: pl.DataFrame) -> Vettings:
    found: Vettings = defaultdict(dict)
    for key, text, rejection, score in rows.iter_rows():
        found[key][text] = Vetting(rejection, score, is_stored=True)
    return found
