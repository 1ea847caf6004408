"""Verdicts as plain lines, as Markdown for a pull request, and as JUnit XML for a CI system."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ppcv.core.gate.verdict import Verdict
from ppcv.core.gate.wording import aligned, figure_rows
from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.model.text import one_line

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$@#]|:(?=//)|(?<=www)\.")
_GATE_IN_JUNIT = {"pass": None, "regression": "failure", "inconclusive": "failure"}


def detail_lines(verdict: Verdict) -> Iterator[str]:
    yield from _facts(verdict)
    if verdict.methods:
        yield from ("", *aligned(figure_rows(verdict.methods)))
    for heading, lines in verdict.evidence.items():
        yield from ("", f"{heading}:", *(f"  {line}" for line in lines))


def check_targets(paths: Iterable[Path]) -> None:
    """Before the work, since a mistake found after it would lose the verdicts."""
    for path in paths:
        if path.suffix.lower() not in _FORMATS or not path.parent.is_dir() or path.is_dir():
            raise InputError(
                f"Cannot write verdicts to {path}. Give --out a file in a folder that exists, "
                "ending in .xml for JUnit or in .md for Markdown."
            )


def write_verdicts(verdicts: Sequence[Verdict], paths: Iterable[Path]) -> None:
    for path in paths:
        try:
            path.write_text(_FORMATS[path.suffix.lower()](verdicts), encoding="utf-8")
        except OSError as error:
            raise PpcvError(f"Cannot write {path}: {error.strerror}. Check --out.") from error


def junit(verdicts: Sequence[Verdict]) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="ppcv")
    for verdict in verdicts:
        for check, tag, sentence in _checks(verdict):
            case = SubElement(suite, "testcase", classname=one_line(verdict.entry), name=check)
            # Some CI systems show only the body of a failure.
            body = SubElement(case, tag or "system-out", {"message": sentence} if tag else {})
            body.text = "\n".join([f"{verdict.headline}. {sentence}", "", *detail_lines(verdict)])
    counted = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {name: str(len(list(suite.iter(tag)))) for name, tag in counted.items()}
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def markdown(verdicts: Sequence[Verdict]) -> str:
    header = ("Subject", "Verdict", "Base", "New", "Points", "95% interval")
    blocks = [markdown_table([header, *map(_overview, verdicts)])]
    for each in verdicts:
        blocks.append(f"### {markdown_text(each.entry)}: {each.headline}")
        blocks += map(markdown_text, each.sentences)
        blocks.append("\n".join(f"- {markdown_text(fact)}" for fact in _facts(each)))
        blocks.append(markdown_table(figure_rows(each.methods)))
        for heading, lines in each.evidence.items():
            # A list, since a block of code would not wrap to the page.
            items = (f"{'  ' * line.startswith(' ')}- {markdown_text(line)}" for line in lines)
            blocks += [f"**{heading}**", "\n".join(items)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[markdown_text(str(cell)) for cell in row] for row in rows]
    ruled = [cells[0], ["---"] * len(cells[0]), *cells[1:]] if cells else []
    return "\n".join(f"| {' | '.join(row)} |" for row in ruled)


def _overview(verdict: Verdict) -> tuple[object, ...]:
    main = figure_rows([row for row in verdict.methods if row["is_main"]])
    return (verdict.entry, verdict.headline, *(main[1][1:5] if main else [""] * 4))


def _facts(verdict: Verdict) -> Iterator[str]:
    for side, tag, run_id, model in (
        ("Base", verdict.baseline_tag, verdict.baseline_run_id, verdict.baseline_model),
        ("New", verdict.tag, verdict.run_id, verdict.model),
    ):
        if model:
            yield f"{side}: {', '.join(map(one_line, filter(None, (tag, run_id, model))))}"
    if verdict.coverage:
        yield verdict.coverage
    if verdict.methods and verdict.margin:
        yield (
            f"A pass rules out a drop of {100 * verdict.margin:g} points, or breaks nothing; a "
            f"regression needs p < {verdict.methods[0]['level']:.2g}."
        )


def _checks(verdict: Verdict) -> Iterator[tuple[str, str | None, str]]:
    """Each check's name, its JUnit element if it did not pass, and its sentence."""
    if verdict.message:
        other = "error" if verdict.status in ("outage", "failure") else "skipped"
        yield "accuracy", _GATE_IN_JUNIT.get(str(verdict.gate), other), one_line(verdict.message)
    if verdict.drift_message:
        tag = "failure" if verdict.is_drift_gated else "skipped"
        yield "drift", None if verdict.drift == "unchanged" else tag, verdict.drift_message


def markdown_text(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], one_line(text))


_FORMATS = {".xml": junit, ".md": markdown}
