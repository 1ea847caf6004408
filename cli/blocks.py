"""Printing the lines and tables that core/report words."""

from collections.abc import Iterable

from rich.text import Text

from ppcv.cli.output import inert, print_table, say
from ppcv.core.report.blocks import Block, MixedLine, Table


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print lines and tables, with any control characters in them made harmless."""
    for block in blocks:
        if isinstance(block, Table):
            print_table(*block)
        elif isinstance(block, MixedLine):
            say(Text.assemble(*((inert(text), style) for text, style in block.parts)))
        else:
            say(*block)
