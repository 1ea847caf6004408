"""The gate's and drift's verdicts for a CI system: as JUnit XML, or as Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ppcv.core.model.errors import InputError, PpcvError
from ppcv.core.monitoring.compare import Comparison
from ppcv.core.monitoring.compare.flip_wording import flip_lines
from ppcv.core.monitoring.compare.wording import figure_lines, gate_sentence, one_line
from ppcv.core.monitoring.drift import Drift

Outcome = Literal["passed", "changed", "skipped", "failure", "error"]

_QUESTIONS_SHOWN = 20
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$@#]|:(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Verdict:
    subject: str
    check: str
    outcome: Outcome
    sentence: str
    evidence: Sequence[str] = ()


def gate_verdict(subject: str, comparison: Comparison) -> Verdict:
    outcomes: dict[str, Outcome] = {"pass": "passed", "regression": "failure"}
    outcome = outcomes.get(comparison.gate, "error")
    if outcome == "passed" and not comparison.could_fail:
        outcome = "skipped"
    evidence = [
        *figure_lines(comparison),
        *flip_lines(comparison, "broken", limit=_QUESTIONS_SHOWN),
    ]
    return Verdict(subject, "accuracy", outcome, gate_sentence(comparison), evidence)


def drift_verdict(subject: str, drift: Drift, *, is_gated: bool) -> Verdict:
    outcome: Outcome = "passed" if drift.worst["is_settled"] else "skipped"
    if drift.is_changed is None:
        outcome = "error" if is_gated else "skipped"
    elif drift.is_changed:
        outcome = "failure" if is_gated else "changed"
    return Verdict(subject, "drift", outcome, drift.sentence, list(drift.evidence_lines()))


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


def _junit(verdicts: Sequence[Verdict]) -> str:
    outcomes: list[str] = [verdict.outcome for verdict in verdicts]
    counted = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {name: str(outcomes.count(outcome)) for name, outcome in counted.items()}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", counts, name="ppcv", tests=str(len(verdicts)))
    for verdict in verdicts:
        case = SubElement(
            suite, "testcase", classname=one_line(verdict.subject), name=verdict.check
        )
        sentence = one_line(verdict.sentence)
        if verdict.outcome in counted.values():
            SubElement(case, verdict.outcome, message=sentence)
        SubElement(case, "system-out").text = "\n".join([sentence, *verdict.evidence])
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _markdown(verdicts: Sequence[Verdict]) -> str:
    lines = ["| Subject | Check | Result | Verdict |", "|---|---|---|---|"]
    for each in verdicts:
        result = each.outcome if each.outcome == "passed" else f"**{each.outcome}**"
        lines.append(
            f"| {_text(each.subject)} | {each.check} | {result} | {_text(each.sentence)} |"
        )
    for each in verdicts:
        if each.evidence and each.outcome != "passed":
            # As an indented block, nothing in a question or a response is read as markup.
            lines += ["", f"### {_text(each.subject)}: {each.check}", ""]
            lines += [f"    {line}".rstrip() for line in each.evidence]
    return "\n".join(lines) + "\n"


def _text(text: str) -> str:
    return _MARKUP.sub(lambda found: "\\" + found[0], one_line(text))


_FORMATS = {".xml": _junit, ".md": _markdown}
