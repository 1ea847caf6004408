"""Plain text with a question on each line."""

import re

from ppcv.core.common.errors import InputError
from ppcv.core.datasets.table import Row, Table

_OPTION_LINES = re.compile(r"^[ \t]*\(?A[.)] .*\n[ \t]*\(?B[.)] ", re.MULTILINE | re.IGNORECASE)


def parse_lines(text: str, name: str) -> Table:
    place = f"{name}, line"
    if options := _OPTION_LINES.search(text):
        number = text.count("\n", 0, options.start()) + 1
        raise InputError(
            f"{place} {number}: this looks like an option, but in a text file each line is a "
            "question. Put the options on their question's line, or use JSON Lines."
        )
    lines = enumerate(text.split("\n"), start=1)
    return Table(name, [Row(place, n, {"question": line}) for n, line in lines if line.strip()])
