"""The record of nights, which decides whether a call begins a new one or resumes the last."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ppcv.core.model.errors import PpcvError
from ppcv.core.model.keys import content_key, following_night
from ppcv.core.model.run import RunInfo
from ppcv.core.store.database import Database
from ppcv.core.store.runs import find_runs

log = logging.getLogger(__name__)

# Under a day, so that a daily call never takes yesterday's night for its own.
_RECENT = """
select night, state from (from store.nights where suite = $suite order by started_at desc limit 1)
where started_at > now() - interval 20 hours
"""
_TAKEN = """
select night from store.nights where suite = $suite
union select night from store.night_verdicts where suite = $suite
union select split_part(tag, '@', -1) from store.runs where suite = $suite
"""
_END = """
update store.nights set state = (
    select if(bool_and(gate is not null and gate != 'incomplete'), 'finished', 'unfinished')
    from verdicts where suite = $suite and night = $night
) where suite = $suite and night = $night
"""
_DROP_FAILURES = """
delete from store.night_verdicts
where suite = $suite and night = $night and list_contains($entries, entry)
    and coalesce(gate, 'incomplete') = 'incomplete'
"""
_DROP_EMPTY_MODELS = """
delete from store.model_verdicts as own
where suite = $suite and night = $night and not exists (
    from store.night_verdicts where suite = $suite and night = $night and target = own.entry
)
"""
_RUNS = """
with own as (
    select night, entry, runs.run_id, run_number
    from verdicts left join store.runs using (run_id) where verdicts.suite = $suite
)
select entry, run_id from own
where night = coalesce($night, (select arg_max(night, run_number) from own))
order by entry
"""
_NEWEST_RUNS = """
select arg_max(run_id, run_number) from store.runs
asof join store.nights on nights.suite = runs.suite and nights.started_at <= runs.started_at
where runs.suite = ? and night = ? and parent_run_id is null
group by suite_entry
"""


def run_ids_of_night(database: Database, name: str) -> dict[str, str | None]:
    """Each entry of the night SUITE@NIGHT, or of a suite's last night, with its run if it has one.

    Empty if `name` names no night.
    """
    suite, _, night = name.partition("@")
    return dict(database.query(_RUNS, {"suite": suite, "night": night or None}).rows())


def runs_of_night(database: Database, name: str) -> dict[str, RunInfo]:
    """The runs of the night that `run_ids_of_night` finds, by entry."""
    with database.read():
        run_ids = run_ids_of_night(database, name)
        runs = find_runs(database, filter(None, run_ids.values()))
    return {entry: runs[run_id] for entry, run_id in run_ids.items() if run_id}


def unused_night(database: Database, suite: str, night: str) -> str:
    """This name or, if a night or a run's tag has it, the first free one of its date."""
    taken = database.query(_TAKEN, {"suite": suite})["night"]
    while night in taken:
        night = following_night(night)
    return night


@contextmanager
def night_lock(database: Database, *, timeout: float | None) -> Iterator[None]:
    """Hold the lock that keeps nights from overlapping. A kill releases it too."""
    lock = FileLock(database.pending / "night.lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for the night that is under way in %s.", database.path)
        try:
            held = lock.acquire(timeout=-1 if timeout is None else timeout)
        except Timeout:
            raise PpcvError(
                f"Another night is still under way in {database.path}, and nights do not overlap. "
                "Run the command when it has ended, or raise lock_timeout to wait longer."
            ) from None
    with held:
        yield


def begin_night(
    database: Database,
    suite: str,
    today: date,
    *,
    fresh: bool,
    flow_run_id: str | None = None,
    config: Path | None = None,
) -> str:
    """Begin a night or resume the last, and return its name.

    A retried flow run keeps its night even if `fresh`.
    """
    query = "select night from store.nights where suite = ? and flow_run_id = ?"
    found = list(database.query(query, [suite, flow_run_id])["night"])
    for night, state in () if fresh else database.query(_RECENT, {"suite": suite}).rows():
        if state == "running" or (state == "unfinished" and night.startswith(str(today))):
            found.append(night)
    if found:
        log.info("Resuming the night %s of suite %s.", found[0], suite)
        with database.write() as connection:
            connection.execute(
                "update store.nights set state = 'running' where suite = ? and night = ?",
                [suite, found[0]],
            )
        return str(found[0])
    night = unused_night(database, suite, str(today))
    with database.write() as connection:
        connection.execute(
            "insert into store.nights values (?, ?, ?, now(), 'running', ?)",
            [suite, night, flow_run_id, config and str(config)],
        )
    return night


def drop_failures(database: Database, suite: str, night: str, entries: list[str]) -> None:
    """Drop these entries' outages and failures, which would keep a night from ever finishing."""
    with database.write() as connection:
        connection.execute(_DROP_FAILURES, {"suite": suite, "night": night, "entries": entries})
        connection.execute(_DROP_EMPTY_MODELS, {"suite": suite, "night": night})


def end_night(database: Database, suite: str, night: str) -> None:
    """Mark a night as finished, or as unfinished if an entry's run is still to be completed."""
    with database.write() as connection:
        connection.execute(_END, {"suite": suite, "night": night})


def night_judged_since(database: Database, suite: str, moment: datetime) -> str | None:
    """The night that got the suite's newest verdict, or None if that was before `moment`."""
    query = "select arg_max(night, decided_at) from verdicts where suite = ? and decided_at >= ?"
    night: str | None = database.query(query, [suite, moment]).item()
    return night


def open_nights(database: Database, suite: str) -> dict[str, str | None]:
    """The nights that never ended, each with the id of the scheduled flow run that began it."""
    query = "select night, flow_run_id from store.nights where suite = ? and state = 'running'"
    return dict(database.query(query, [suite]).rows())


def newest_runs(database: Database, suite: str, night: str) -> dict[str, RunInfo]:
    """Each entry's newest run of this night, whether or not it has ended or has a verdict."""
    runs = find_runs(database, database.query(_NEWEST_RUNS, [suite, night]).to_series())
    return {str(run.suite_entry): run for run in runs.values()}


def configs_by_suite(database: Database) -> dict[str, Path]:
    """The file that each suite was last read from."""
    query = "select suite, arg_max(config, started_at) from store.nights where config is not null"
    return {suite: Path(path) for suite, path in database.query(f"{query} group by suite").rows()}


def stored_entries(database: Database) -> set[str]:
    """The names of the entries that have a run."""
    query = "select distinct suite_entry from store.runs where suite_entry is not null"
    return set(database.query(query)["suite_entry"])


def unfit_entries(database: Database, run_ids: list[str]) -> list[str]:
    """The entries whose run, among these, its night found too poor to be a baseline."""
    query = "select entry, run_id from verdicts where reason = 'unfit' order by entry"
    return [entry for entry, run_id in database.query(query).rows() if run_id in run_ids]


def database_id(database: Database) -> str:
    """A short id from the file's path and the time it was made: two hosts may use one path."""
    made = database.query("select epoch_us(min(applied_at)) from store.migrations").item()
    return content_key(str(database.path), made)[:8]


def was_cut_off(database: Database, suite: str) -> bool:
    """Whether the suite's last night is recent, never reached its end, and is not under way."""
    with suppress(Timeout), FileLock(database.pending / "night.lock").acquire(blocking=False):
        return "running" in database.query(_RECENT, {"suite": suite})["state"]
    return False


def has_night_since(database: Database, suite: str, moment: datetime) -> bool:
    """Whether a night of the suite has begun since `moment`."""
    query = "select 1 from store.nights where suite = ? and epoch(started_at) >= ?"
    return not database.query(query, [suite, moment.timestamp()]).is_empty()
