"""Which way of spending tokens pays, from sql/report/advice.sql."""

from ppcv.core.store.tables import Row


def advice_sentence(pick: Row) -> str | None:
    """A sentence on the method and budget to use, or None if none beats plain decoding."""
    if not pick["does_pay"]:
        return None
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
