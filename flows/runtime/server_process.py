"""The process behind LocalServer. Run as a script, so that it imports nothing but the server."""

import asyncio
import gc
import os
import shutil
import sqlite3
import sys
import threading
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

# A read-only home, no home at all, or a damaged copy. Each only makes the start slower.
_CACHE_FAULTS = (OSError, RuntimeError, sqlite3.DatabaseError)


def main(mode: str, folder: str, port: str) -> None:
    """Serve Prefect on loopback with its state in `folder`, until the parent process ends."""
    is_temporary = mode == "temporary"
    os.environ |= {
        "PREFECT_HOME": folder,
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder}/prefect.db",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not is_temporary),
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # By default Prefect copies its pages into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{folder}/ui",
    }
    threading.Thread(target=_end_with_parent, args=(folder, is_temporary), daemon=True).start()

    # Starting makes millions of objects that last, and collecting would walk them many times.
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    if is_temporary:
        _make_blank_database(Path(folder) / "prefect.db")
    # Nobody reads a temporary server's history, and recording it takes most of that server's CPU.
    app = create_app(ephemeral=is_temporary, webserver_only=is_temporary)
    gc.freeze()
    gc.enable()
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="error")


def _make_blank_database(database: Path) -> None:
    """Make Prefect's database from a cached blank one, since its migrations are slow."""
    with suppress(*_CACHE_FAULTS):
        shutil.copyfile(_kept_blank(), database)
        if _is_whole(database):
            return
    database.unlink(missing_ok=True)
    asyncio.run(_migrate())
    with suppress(*_CACHE_FAULTS), closing(sqlite3.connect(database)) as made:
        blank = _kept_blank()
        blank.parent.mkdir(parents=True, exist_ok=True)
        unfinished = blank.with_suffix(f".{os.getpid()}")
        made.execute("vacuum into ?", [str(unfinished)])
        unfinished.replace(blank)


def _kept_blank() -> Path:
    """The path of the cached blank database for this version of Prefect."""
    return user_cache_path("ppcv") / f"blank-prefect-{version('prefect')}.db"


def _is_whole(database: Path) -> bool:
    """Whether this SQLite file has been migrated and passes an integrity check."""
    with closing(sqlite3.connect(database)) as connection:
        has_revision = connection.execute("select * from alembic_version").fetchall()
        return bool(has_revision) and connection.execute("pragma quick_check").fetchone() == ("ok",)


async def _migrate() -> None:
    from prefect.server.database import provide_database_interface

    database = provide_database_interface()
    await database.create_db()
    await (await database.engine()).dispose()


def _end_with_parent(folder: str, is_temporary: bool) -> None:
    """Exit as soon as the parent closes our input, or dies."""
    os.read(sys.stdin.fileno(), 1)
    if is_temporary:
        shutil.rmtree(folder, ignore_errors=True)
    # SQLite survives an abrupt end, and a graceful one takes seconds.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
