"""Options written inside a question's text."""

import re
import string
from typing import NamedTuple


class OptionList(NamedTuple):
    texts: list[str]
    labels: list[str]


class Split(NamedTuple):
    """A question's stem, and the list of options that ends it, if any."""

    stem: str
    options: OptionList | None = None
    # Only A, B, C are sure. Other lists are options only in a set that is mostly multiple choice.
    is_sure: bool = False
    # The list does not read as conditions, facts or the parts of a problem.
    reads_as_choice: bool = False


_MARKER = re.compile(r"(?<!\S)([(\[]?)([A-Za-z]|[0-9]{1,2})([)\].:])(?:\s+|(?<=[)\]])(?=\S))")
# Straight after a label inside a question's line, these continue a formula: (x - A)(x - B).
_OPERATORS = tuple("()=+*/^,.;:?")
_FIRST_MARKER = re.compile(r"[Aa1][)\].:]")
_HEADING = re.compile(r"(?:^|(?<=[\s]))(?:answer choices|choices|options):\Z", re.IGNORECASE)
_ANSWER_CUE = re.compile(r"\n[ \t]*answer:\Z", re.IGNORECASE)
_ASKS_TO_PICK = re.compile(r"(?i)\b(?:which (?:one|of)|choose|select|pick|options|choices)\b")
_CONDITIONS = re.compile(
    r"(?i)\b(?:these|conditions?|constraints?|clues|rules|satisf|such that|how many of)"
)
_SENTENCE = re.compile(r"[=<>≤≥?]|\\[lg]eq?\b|[.;]$|\b(?:is|are|has|have)\b")
_SEQUENCES = {
    "A": list(string.ascii_uppercase),
    "a": list(string.ascii_lowercase),
    "1": [str(number) for number in range(1, 100)],
}


def split_question(text: str) -> Split:
    """The stem and the options that end the text, or the text alone.

    Numbered facts, equations and the parts of a problem look much like options, so the
    weaker the sign, the more is asked of it.
    """
    if not _FIRST_MARKER.search(text):
        return Split(text)
    body = _ANSWER_CUE.sub("", text).rstrip()
    candidates = [
        marker
        for marker in _MARKER.finditer(body)
        if not body.startswith(_OPERATORS, marker.end(3)) or _starts_line(body, marker)
    ]
    for markers in _marker_runs(body, candidates):
        stem = body[: markers[0].start()].rstrip()
        options = _options_at(body, markers)
        first, on_own_lines = markers[0][2], all(_starts_line(body, each) for each in markers)
        is_set_off = first == "A" or on_own_lines or stem.endswith(("?", ":"))
        if stem and is_set_off and _may_be_options(stem, options.texts, on_own_lines):
            is_sure = first == "A" or bool(_HEADING.search(stem))
            reads_as_choice = is_sure or _asks_to_pick(stem, options)
            return Split(_HEADING.sub("", stem).rstrip() or stem, options, is_sure, reads_as_choice)
    return Split(text)


def split_labelled(text: str) -> OptionList | None:
    """The options of a text that holds nothing else, as in "A) red B) blue"."""
    if text.startswith("a ) "):
        text = re.sub(r"(?<!\S)([a-z]) \) ", r"\1) ", text)
    markers = list(_MARKER.finditer(text))
    # An option may mention a label itself, as in "D) A) and B)", so the first run counts.
    first_only = markers[:1] + [marker for marker in markers[1:] if marker[2] != markers[0][2]]
    runs = [run for run in _marker_runs(text, first_only) if run[0].start() == 0]
    return _options_at(text, max(runs, key=len)) if runs else None


def _marker_runs(text: str, markers: list[re.Match[str]]) -> list[list[re.Match[str]]]:
    """The last sequence of labels (A, B, C) in each style, those that start lines first."""
    found = []
    for pool in ([marker for marker in markers if _starts_line(text, marker)], markers):
        runs: dict[tuple[str, str, str], list[re.Match[str]]] = {}
        for marker in pool:
            opening, label, closing = marker.groups()
            first = "1" if label.isdigit() else "A" if label.isupper() else "a"
            run = runs.setdefault((opening, first, closing), [])
            if label == first:
                run[:] = [marker]
            elif run and [label] == _SEQUENCES[first][len(run) : len(run) + 1]:
                run.append(marker)
        found += sorted((run for run in runs.values() if len(run) > 1), key=len, reverse=True)
    return found


def _starts_line(text: str, marker: re.Match[str]) -> bool:
    before = text[max(0, marker.start() - 20) : marker.start()].rstrip(" \t")
    return not before or before.endswith("\n")


def _options_at(text: str, markers: list[re.Match[str]]) -> OptionList:
    """The options that follow these label markers, without the separators between them."""
    ends = [marker.start() for marker in markers[1:]] + [len(text)]
    texts = [text[marker.end() : end].strip() for marker, end in zip(markers, ends, strict=True)]
    if all(option.endswith((",", ";")) for option in texts[:-1]):
        texts = [option.rstrip(",;").rstrip() for option in texts]
    elif all(option.endswith("|") and option.count("|") % 2 for option in texts[:-1]):
        texts[:-1] = [option[:-1].rstrip() for option in texts[:-1]]
    return OptionList(texts, [marker[2].upper() for marker in markers])


def _may_be_options(stem: str, texts: list[str], on_own_lines: bool) -> bool:
    """Whether labelled texts could be options: none is empty, and the question does not go on."""
    # "A: ... B: ... Who is right?" states facts; a set of options that are questions is fine.
    asks_last = "?" in texts[-1] and not all("?" in text for text in texts)
    if not all(texts) or "\n" in texts[-1] or (asks_last and not stem.endswith("?")):
        return False
    goes_on = re.search(r"[.!] +[A-Z]|^(?:Find|Compute|Calculate|Determine) ", texts[-1])
    return on_own_lines or stem.endswith("?") or (len(texts) > 2 and not goes_on)


def _asks_to_pick(stem: str, options: OptionList) -> bool:
    """Whether the stem asks for one of the items, and does not merely list facts or conditions."""
    is_mere_list = options.labels[0] == "1" and not stem.endswith("?")
    are_conditions = _CONDITIONS.search(stem) or all(map(_SENTENCE.search, options.texts))
    return bool(_ASKS_TO_PICK.search(stem)) or not (is_mere_list or are_conditions)
