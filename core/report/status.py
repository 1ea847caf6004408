"""A suite's index.html while a night has no verdict, so that it never shows an older night's pass.

Nothing here needs the database, which may be the reason why there is no verdict.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from ppcv.core.model.errors import PpcvError
from ppcv.core.report.files import write_page
from ppcv.core.report.templates import render

log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 30
# After this long without a heartbeat, the page tells its reader that the process is gone.
_SILENT_SECONDS = 5 * _HEARTBEAT_SECONDS
_NIGHT_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d+))?")
# For each index whose night is under way in this process, the event that its ending sets.
_ENDED: dict[Path, threading.Event] = {}
_WRITING = threading.RLock()


def index_path(folder: Path, suite: str) -> Path:
    """The page to bookmark, which shows the suite's newest night."""
    return folder / suite / "index.html"


def night_path(folder: Path, suite: str, night: str) -> Path:
    """The page of one night."""
    return folder / suite / f"{night}.html"


@contextmanager
def night_under_way(folder: Path | None, suite: str) -> Iterator[None]:
    """Show on the suite's index that a night is running, until its ending is written there.

    A block that ends without one leaves a page that says so. A killed process leaves a page
    whose heartbeat grows old, and the page's script tells the reader. Blocks may nest.
    """
    if folder is None or index_path(folder, suite) in _ENDED:
        yield
        return
    index, began = index_path(folder, suite), datetime.now(UTC)
    ended = _ENDED[index] = threading.Event()

    def show_running() -> None:
        with _WRITING:
            if not ended.is_set():
                _write_notice(index, suite, "running", began=began)

    def keep_showing() -> None:
        while not ended.wait(_HEARTBEAT_SECONDS):
            show_running()

    cause = "Its log has the cause."
    try:
        show_running()
        threading.Thread(target=keep_showing, name="ppcv-heartbeat", daemon=True).start()
        yield
    except PpcvError as error:
        cause = str(error)
        raise
    except BaseException as error:
        if not isinstance(error, Exception):
            cause = "It was interrupted, as by Ctrl-C, SIGTERM or a cancel."
        raise
    finally:
        if not ended.is_set():
            message = f"The night ended without a verdict. {cause} Run it again to resume it."
            write_unstored_night(folder, suite, "outage", message)
        del _ENDED[index]


def write_unstored_night(folder: Path | None, suite: str, status: str, message: str) -> None:
    """Show on the suite's index how a night ended that has no verdict in the database."""
    if folder:
        index = index_path(folder, suite)
        _stop_heartbeat(index)
        _write_notice(index, suite, status, message=message)


def write_index(folder: Path, suite: str, page: str) -> None:
    """Make a finished night's page the suite's index."""
    index = index_path(folder, suite)
    _stop_heartbeat(index)
    write_page(index, [page])


def _stop_heartbeat(index: Path) -> None:
    with _WRITING:
        if index in _ENDED:
            _ENDED[index].set()


def _write_notice(
    index: Path, suite: str, status: str, *, began: datetime | None = None, message: str = ""
) -> None:
    """Write the page of a night without a verdict. A failure is logged, since the night goes on."""
    page = render(
        "notice",
        ("dom", "age"),
        suite=suite,
        status=status,
        began=began,
        message=message,
        now=datetime.now(UTC),
        last_night=_last_night(index.parent),
        heartbeat_seconds=_HEARTBEAT_SECONDS,
        data={"staleAfter": _SILENT_SECONDS if began else None},
    )
    try:
        write_page(index, page)
    except PpcvError as error:
        log.warning("The suite's page was not updated. %s", error)


def _last_night(suite_folder: Path) -> str | None:
    """The newest night that has a page in this folder."""
    names = filter(None, (_NIGHT_NAME.fullmatch(page.stem) for page in suite_folder.glob("*.html")))
    newest = max(names, key=lambda name: (name[1], int(name[2] or 1)), default=None)
    return newest[0] if newest else None
