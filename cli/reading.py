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
from ppcv.core.store.runs import find_run, is_alive

if TYPE_CHECKING:
    import polars as pl

RunName = Annotated[str, Argument(metavar="RUN", help="A run's id or tag, or latest.")]

_RUNS = """
select run_id, tag, started_at, status, model, dataset, questions, parent_run_id
from runs order by started_at desc
"""
_ACCURACIES = """
select run_id, method, accuracy from method_accuracy inner join methods using (run_id, method)
where is_plain or is_main order by not is_plain, method
"""


def runs(output_format: OutputFormat = "table", db: Db = None, config: Config = None) -> None:
    """List the stored runs, newest first, with the accuracy of plain decoding and their method."""
    import polars as pl

    database = results.open_database(db, config)
    accuracies = database.query(_ACCURACIES).pivot("method", index="run_id")
    listed = database.query(_RUNS).join(accuracies, "run_id", "left", maintain_order="left")
    # A killed run could not record its own end.
    statuses = [
        "interrupted" if status == "running" and not is_alive(database, run_id) else status
        for run_id, status in listed.select("run_id", "status").rows()
    ]
    listed = listed.with_columns(status=pl.Series(statuses, dtype=pl.String))
    print_frame(listed.select(pl.exclude("parent_run_id"), "parent_run_id"), output_format)


def show(
    run: RunName,
    question_id: str,
    texts: Annotated[bool, Option("--texts", help="Print each response whole.")] = False,
    db: Db = None,
    config: Config = None,
) -> None:
    """Print the trace of one question."""
    # Collecting at exit takes a seventh of this command's time. After torch, skipping it warns.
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
    _deliver(frame, database, out, output_format or (None if out else "table"))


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
    _deliver(frame, database, out, file_format or (None if out else "csv"))


def _deliver(frame: "pl.DataFrame", database: Database, out: Path | None, form: Any) -> None:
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
