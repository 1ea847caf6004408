"""Printing how one question was answered."""

from functools import partial

from ppcv.cli.blocks import print_blocks
from ppcv.cli.output import command_line
from ppcv.core.report.story import question_story
from ppcv.core.store import Database


def print_story(database: Database, run: str, question_id: str, *, texts: bool = False) -> None:
    """Print a question's trace; with `texts`, every response in full."""
    command = partial(command_line, db=database.path)
    print_blocks(question_story(database, run, question_id, command, texts=texts))
