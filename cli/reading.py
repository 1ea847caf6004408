"""Commands that read the database. Polars is imported where it is used: `show` needs none."""

import atexit
import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from ppcv.cli.options import Config, Db, OutputFormat
from ppcv.cli.output import notice, print_frame
from ppcv.cli.story import print_story
from ppcv.core.model.errors import InputError
from ppcv.core.store import Database, results
from ppcv.core.store.runs import find_run, list_runs

if TYPE_CHECKING:
    import polars as pl

RunName = Annotated[str, Argument(metavar="RUN", help="A run's id or tag, or latest.")]


def runs(output_format: OutputFormat = "table", db: Db = None, config: Config = None) -> None:
    """List the stored runs and their accuracy, newest first."""
    print_frame(list_runs(results.open_database(db, config)), output_format)


def show(
    run: RunName,
    question_id: str,
    texts: Annotated[bool, Option("--texts", help="Print each response whole.")] = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Show how one question was answered, step by step."""
    # Skip the garbage collection at exit, which takes a seventh of this command's time.
    atexit.register(gc.freeze)
    print_story(results.open_database(db, config), run, question_id, texts=texts)


def sql(
    query: str,
    output_format: Annotated[
        Literal["table", "csv", "json", "jsonl", "parquet"] | None,
        Option("--format", help="[default: table, or by the suffix of --out]"),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the result to a file.")] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Run a read-only query on the public views."""
    database = results.open_database(db, config)
    frame = results.query(query, db=database.path)
    _print_or_write(frame, database, out, output_format or (None if out else "table"))


def export(
    view: str,
    run: Annotated[str | None, Option(help="Only this run. [default: all]")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: CSV on stdout]")] = None,
    file_format: Annotated[
        Literal["parquet", "jsonl", "csv"] | None,
        Option("--format", help="[default: by the suffix of --out]"),
    ] = None,
    db: Db = None,
    config: Config = None,
) -> None:
    """Write a view as Parquet, JSON Lines or CSV."""
    database = results.open_database(db, config)
    frame = results.read_view(database, view, find_run(database, run).run_id if run else None)
    _print_or_write(frame, database, out, file_format or (None if out else "csv"))


def _print_or_write(frame: "pl.DataFrame", database: Database, out: Path | None, form: Any) -> None:
    """Print the frame in the format `form` or, if `out` is given, write it there."""
    from ppcv.core.datasets.export import write_frame

    if out is None and form in ("jsonl", "parquet"):
        raise InputError(f"--format {form} needs a file. Add --out FILE.")
    if out is None:
        print_frame(frame, form, is_exact=True)
    elif out.resolve() == database.path:
        raise InputError("--out names the database itself. Give it another file.")
    elif form in ("table", "json"):
        raise InputError(f"--format {form} is for stdout. With --out, give csv, jsonl or parquet.")
    else:
        write_frame(frame, out, form)
        notice(f"Wrote {frame.height} rows to {out}.")
