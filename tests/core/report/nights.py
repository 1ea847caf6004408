"""Nights of the suite `s`, written straight into a store and judged by the gate."""

from ppcv.core.gate import GatedSet, Reference, Rules, judge, save_verdicts
from tests.nightly.stored import add_runs
from tests.stored_runs import change

TOPICS = ("algebra", "geometry", "counting", "primes")


def answered(name, count, *, wrong=(), failed=(), **more):
    """A set's questions, which take the topics in turn. Those with these numbers are not right."""
    verdicts = dict.fromkeys(wrong, "wrong") | dict.fromkeys(failed, "error")
    return [
        {"text": f"{name} {n}?", "cot": verdicts.get(n, "correct"), **more}
        | {"path": ["It", " is", " 2" if n in verdicts else " 1"], **more}
        | {"columns": {"topic": TOPICS[n % len(TOPICS)]}}
        for n in range(count)
    ]


def add_night(database, night, sets, *, baseline=None, **record):
    """Store a run SET@NIGHT for each set, and judge them against those of the night `baseline`."""
    add_runs(
        database, {f"{name}@{night}": each for name, each in sets.items()}, main="cot", **record
    )
    change(
        database,
        "update store.runs set suite = 's', tag = 's/' || run_id,"
        " dataset = split_part(run_id, '@', 1),"
        " suite_entry = 's/' || split_part(run_id, '@', 1) where suite is null",
        "update store.questions set error = 'The server said 500.' where (run_id, question_id) in"
        " (select run_id, question_id from store.verdicts where verdict = 'error')",
    )
    gated = [GatedSet(f"s/{name}", f"{name}@{night}", None, bool(baseline)) for name in sets]
    bases = Reference("baseline", {f"s/{name}": [f"{name}@{baseline}"] for name in sets})
    verdict = judge(database, "s", gated, [bases] if baseline else [], Rules())
    save_verdicts(database, "s", night, [verdict])
    return verdict
