"""The record of nights, which decides whether a call begins a new one or resumes the last."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime

from filelock import FileLock, Timeout

from ppcv.core.model.errors import PpcvError
from ppcv.core.store.database import Database

log = logging.getLogger(__name__)

# Under a day, so that a daily call never takes yesterday's night for its own.
_RESUMABLE = """
select night, state from (from store.nights where suite = $suite order by started_at desc limit 1)
where state != 'finished' and started_at > now() - interval 20 hours
"""


def following_night(night: str) -> str:
    day, _, number = night.partition(".")
    return f"{day}.{int(number or 1) + 1}"


@contextmanager
def only_night(database: Database, *, timeout: float | None) -> Iterator[None]:
    """One night at a time in a database. The lock ends with its process, however that ends."""
    lock = FileLock(database.pending / "night.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for the night that is under way in %s.", database.path)
        try:
            lock.acquire(timeout=-1 if timeout is None else timeout)
        except Timeout:
            raise PpcvError(
                f"Another night is still under way in {database.path}, and nights do not overlap. "
                "Run the command when it has ended, or raise lock_timeout to wait longer."
            ) from None
    try:
        yield
    finally:
        lock.release()


def begin_night(
    database: Database, suite: str, today: date, *, fresh: bool, flow_run_id: str | None = None
) -> str:
    """The name of the night to work on. A retried flow run keeps its night even if `fresh`."""
    with database.write() as connection:
        found = connection.execute(
            "select night from store.nights where suite = ? and flow_run_id = ?",
            [suite, flow_run_id],
        ).fetchall()
        if not found and not fresh:
            found = connection.execute(_RESUMABLE, {"suite": suite}).fetchall()
        if found:
            night: str = found[0][0]
            log.info("Resuming the night %s of suite %s.", night, suite)
            connection.execute(
                "update store.nights set state = 'running' where suite = ? and night = ?",
                [suite, night],
            )
            return night
        taken = connection.execute(
            "select night from store.nights where suite = $suite"
            " union select split_part(tag, '@', -1) from store.runs where suite = $suite",
            {"suite": suite},
        ).fetchall()
        night = today.isoformat()
        while (night,) in taken:
            night = following_night(night)
        connection.execute(
            "insert into store.nights values (?, ?, ?, now(), 'running')",
            [suite, night, flow_run_id],
        )
        return night


def end_night(database: Database, suite: str, night: str, *, is_finished: bool) -> None:
    with database.write() as connection:
        connection.execute(
            "update store.nights set state = ? where suite = ? and night = ?",
            ["finished" if is_finished else "unfinished", suite, night],
        )


def is_night_under_way(database: Database) -> bool:
    try:
        with FileLock(database.pending / "night.lock").acquire(blocking=False):
            return False
    except Timeout:
        return True


def was_cut_off(database: Database, suite: str) -> bool:
    """Whether the suite's last night is recent and never reached its end."""
    return "running" in database.query(_RESUMABLE, {"suite": suite})["state"]


def has_night_since(database: Database, suite: str, moment: datetime) -> bool:
    query = "select 1 from store.nights where suite = ? and epoch(started_at) >= ?"
    return not database.query(query, [suite, moment.timestamp()]).is_empty()
