"""The command that drops old results."""

from typing import Annotated

from rich.filesize import decimal
from typer import Argument, Option

from ppcv.cli.options import Config, Db
from ppcv.cli.output import print_table, say
from ppcv.core.model.errors import InputError
from ppcv.core.store import retention
from ppcv.core.store.compaction import compact
from ppcv.core.store.results import open_database
from ppcv.core.store.runs import find_run


def prune(
    runs: Annotated[list[str] | None, Argument(help="Runs, by id or tag.")] = None,
    older_than: Annotated[
        int | None, Option(min=0, metavar="DAYS", help="Runs that ended at least this long ago.")
    ] = None,
    whole: Annotated[
        bool, Option("--whole", help="Drop the runs themselves, not only their tokens.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would be dropped.")] = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Shrink the database by dropping old runs' tokens, or whole runs."""
    if not runs and older_than is None:
        raise InputError("Nothing was chosen. Name runs, or add --older-than DAYS.")
    database = open_database(db, config)
    run_ids = [find_run(database, run).run_id for run in runs or ()]
    pruning = retention.prune(database, run_ids, days=older_than or 0, whole=whole, dry_run=dry_run)
    action = "drop the run" if whole else "drop its tokens"
    if pruning.runs.height:
        print_table(
            ("run_id", "tag", "started_at", "action"),
            ((*run, f"keep: {why}" if why else action) for *run, why in pruning.runs.rows()),
        )
        say()
    count = pruning.runs["kept_because"].null_count()
    say(
        f"{'Would drop' if dry_run else 'Dropped'} {pruning.tokens:,} token rows and "
        f"{pruning.attempts:,} cached calls{', with' if whole else ' of'} {count} "
        f"run{'s' * (count != 1)}."
    )
    if not dry_run:
        before = database.path.stat().st_size
        compact(database)
        say(f"{database.path}: {decimal(before)} -> {decimal(database.path.stat().st_size)}")
