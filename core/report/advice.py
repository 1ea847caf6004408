"""Which way of spending tokens pays, from sql/report/advice.sql."""

from duckdb import DuckDBPyConnection

from ppcv.core.store.database import fetch_rows
from ppcv.core.store.tables import Row
from ppcv.core.store.views import read_sql


def read_advice(connection: DuckDBPyConnection, run_id: str) -> str | None:
    """A sentence on the method and budget to use, or None if none beats plain decoding."""
    picks = fetch_rows(connection, read_sql("report/advice.sql"), {"run_id": run_id})
    if not (picks and picks[0]["does_pay"]):
        return None
    [pick] = picks
    gain, low, high = (100 * pick[name] for name in ("gain", "gain_ci_low", "gain_ci_high"))
    times = pick["times_plain"]
    cost = f", for {times:.1f} times the tokens sent and generated" if times else ""
    unused = " that played no part in choosing it" * pick["is_picked"]
    return (
        f"Use {_flags(pick)}. It scores {gain:.1f} points above plain decoding "
        f"(95% interval {low:.1f} to {high:.1f}){cost}. "
        f"That gain was measured on {pick['questions']:,} questions{unused}."
    )


def _flags(pick: Row) -> str:
    """The command-line flags that select this method and budget."""
    if pick["rule"] == "user":
        return f"the rule {pick['method']}"
    if not pick["setting"]:
        return f"--method {pick['method']}"
    if not pick["budget"]:
        return f"--baseline {pick['method']}"
    return f"--method {pick['method']} --{pick['setting'].replace('_', '-')} {pick['budget']}"
