"""One sentence on which way of spending tokens pays, from sql/report/advice.sql."""

from duckdb import DuckDBPyConnection

from ppcv.core.report.words import flags, points
from ppcv.core.store.database import fetch_rows
from ppcv.core.store.views import read_sql


def read_advice(connection: DuckDBPyConnection, run_id: str) -> str | None:
    """None without golds, or with no method beside plain decoding."""
    for pick in fetch_rows(connection, read_sql("report/advice.sql"), {"run_id": run_id}):
        count = f"{pick['questions']:,}"
        where = f"on the {count} questions"
        if pick["is_picked"]:
            where = f"it did best on half of the questions, and on the other {count}"
        times = pick["times_plain"]
        cost = f", for {times:.1f} times its tokens, prompts included" if times else ""
        result = (
            f"{where} it is {points(pick['gain'])} points on plain decoding "
            f"({points(pick['gain_ci_low'])} to {points(pick['gain_ci_high'])}){cost}."
        )
        if pick["does_pay"]:
            return f"Use {flags(pick)}: {result}"
        return f"More tokens are not shown to pay, not even with {flags(pick)}: {result}"
    return None
