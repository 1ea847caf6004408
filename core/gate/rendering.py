"""Verdicts as plain lines, as Markdown for a pull request, and as JUnit XML for a CI system."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ppcv.core.gate.layout import Block, Lines, Table, Title, details, set_details, summary
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line
from ppcv.core.model.verdict import Verdict, worst_first
from ppcv.core.model.whole_files import replacing

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$@#]|:(?=//)|(?<=www)\.")
# GitHub links @name, #12 and GH-12 even after a backslash, but not across a zero-width space.
_MENTION = re.compile(r"(?<![a-z0-9])@(?=[a-z0-9])|#(?=\d)|\bgh-(?=\d)", re.IGNORECASE)
# GitHub takes 65,536 characters in a comment. This leaves room for a workflow's own lines.
_COMMENT_CHARACTERS = 60_000


def plain_lines(blocks: Iterable[Block]) -> Iterator[str]:
    """The blocks for a terminal or a log."""
    for block in blocks:
        match block:
            case Title(heading, message, is_detail):
                yield from [""] * is_detail
                yield f"{heading}{':' if is_detail and not message else '.'} {message}".strip()
            case Table(rows) if rows:
                yield from ("", *(f"  {line}" for line in _aligned(rows)), "")
            case Lines(heading, lines):
                yield from [f"  {heading}:"] * bool(heading)
                yield from (f"{'    ' if heading else '  '}{line}" for line in lines)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The rows as lines of text, padded so that their columns line up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def markdown(verdicts: Sequence[Verdict], page: Path | None = None) -> str:
    """Every verdict, the worst first, and then as many details as fit in a pull-request comment."""
    ordered = worst_first(verdicts)
    pointer = [f"The night's page: {markdown_text(str(page))}"] if page else []
    for detailed in range(len(ordered), -1, -1):
        parts = [
            _markdown_block(block)
            for number, verdict in enumerate(ordered)
            for block in (*summary(verdict), *(details(verdict) if number < detailed else ()))
        ]
        if len(text := "\n\n".join(filter(None, parts))) <= _COMMENT_CHARACTERS:
            break
    else:
        text = text[:_COMMENT_CHARACTERS].rpartition("\n\n")[0] + "\n\nThe rest did not fit."
    return "\n\n".join([text, *pointer]) + "\n"


def _markdown_block(block: Block) -> str:
    match block:
        case Title(heading, message, is_detail):
            title = f"{'####' if is_detail else '###'} {markdown_text(heading)}"
            return f"{title}\n\n{markdown_text(message)}".strip()
        case Table(rows):
            return markdown_table(rows)
        case Lines(heading, lines):
            # A list, since a block of code would not wrap to the page.
            items = (f"{'  ' * line.startswith(' ')}- {markdown_text(line)}" for line in lines)
            return (f"**{heading}**\n\n" if heading else "") + "\n".join(items)


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[markdown_text(str(cell)) for cell in row] for row in rows]
    ruled = [cells[0], ["---"] * len(cells[0]), *cells[1:]] if cells else []
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def markdown_text(text: str) -> str:
    """Text on one line, in which nothing is markup, a link or a mention."""
    unlinked = _MENTION.sub(lambda found: found[0] + "\u200b", one_line(text))
    return _MARKUP.sub(lambda found: "\\" + found[0], unlinked)


def junit(verdicts: Sequence[Verdict]) -> str:
    """JUnit XML, with a case for each model, each of its sets and its drift check."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="ppcv")
    for verdict in verdicts:
        for subject, name, tag, message, blocks in _junit_cases(verdict):
            case = SubElement(suite, "testcase", classname=one_line(subject), name=name)
            # Some CI systems show only the body of a failure.
            body = SubElement(case, tag or "system-out", {"message": message} if tag else {})
            body.text = "\n".join(plain_lines(blocks))
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {name: str(len(list(suite.iter(tag)))) for name, tag in counted.items()}
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _junit_cases(verdict: Verdict) -> Iterator[tuple[str, str, str | None, str, list[Block]]]:
    """Each case's subject and name, its element if it did not pass, its message and its body."""
    subject = verdict.sets[0].entry if len(verdict.sets) == 1 else verdict.entry
    whole = [*summary(verdict), *details(verdict)]
    if verdict.message:
        yield subject, "accuracy", _junit_element(verdict), one_line(verdict.message), whole
    for own in verdict.sets if verdict.sets[1:] else ():
        body = [Title(own.headline, one_line(own.message)), *set_details(own)]
        yield own.entry, "accuracy", _junit_element(own), one_line(own.message), body
    if verdict.drift_message:
        tag = "failure" if verdict.is_drift_gated else "skipped"
        element = None if verdict.drift == "unchanged" else tag
        yield subject, "drift", element, verdict.drift_message, whole


def _junit_element(verdict: Verdict) -> str | None:
    """The element that marks a case as not passed: error, failure or skipped."""
    if verdict.status in ("outage", "failure"):
        return "error"
    if verdict.gate == "pass":
        return None
    # A set that only follows its suite is no failure of its own. The suite's case fails.
    follows_suite = verdict.reason in ("suite unsettled", "suite regressed")
    is_failure = verdict.gate in ("regression", "inconclusive") or verdict.reason == "no baseline"
    return "failure" if is_failure and not follows_suite else "skipped"


def check_targets(paths: Iterable[Path]) -> None:
    """Refuse a file that verdicts cannot be written to, and delete what an earlier run left there.

    Call it before any work, so that CI never reads the last run's verdict for this one's.
    """
    usable = {
        path: path.suffix.lower() in (".xml", ".md") and path.parent.is_dir() and not path.is_dir()
        for path in paths
    }
    for path in filter(usable.get, usable):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot replace {path}: {error.strerror}. Check --out.") from error
    for path, is_usable in usable.items():
        if not is_usable:
            raise InputError(
                f"Cannot write verdicts to {path}. Give --out a file in a folder that exists, "
                "ending in .xml for JUnit or in .md for Markdown."
            )


def write_verdicts(
    verdicts: Sequence[Verdict], paths: Iterable[Path], page: Path | None = None
) -> None:
    """Write JUnit or Markdown, by each file's suffix. A file appears whole or not at all."""
    for path in paths:
        text = junit(verdicts) if path.suffix.lower() == ".xml" else markdown(verdicts, page)
        try:
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")
        except OSError as error:
            raise PpcvError(f"Cannot write {path}: {error.strerror}. Check --out.") from error
