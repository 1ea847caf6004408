"""Checks that a paraphrase still asks the original question, and only asks it."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from ppcv.core.scoring import find_quantities

# Rejections that depend on more than a paraphrase's text.
CUT_OFF = "cut off"
REPEAT = "copy of another paraphrase"
SURPLUS = "more than --paraphrases"

NUMBERS_CHANGED = "numbers changed"

_SHORTEST_RATIO = 0.5
_LONGEST_RATIO = 2.0
# Ratios alone would be too strict with a question of a few words.
_LENGTH_SLACK = 30

_DIAGRAM = re.compile(r"(?s)\[asy\].*?(?:\[/asy\]|\Z)")
_MATHS = re.compile(
    r"(?s)\$\$(.+?)\$\$|\\\[(.{1,3000}?)\\\]|\\\((.{1,1000}?)\\\)"
    r"|\\begin\{(?:align|equation|eqnarray|tabular)\*?\}(.{1,3000}?)\\end\{"
    r"|(?<!\\)\$((?:\\\$|[^$])++)\$(?!\d)"
)
_IMPERATIVE = re.compile(
    r"(?i)(?:^|[.,:;!$\]\n]|\b(?:please|and|then|now|to|must|you))\s{0,4}"
    # "She needs to divide them" tells a story.
    r"(?!(?<=to )(?:give|add|subtract|multiply|divide|write|choose|pick|complete))"
    r"(?:find|compute|calculate|determine|evaluate|simplify|solve|express|convert|write|give|state"
    r"|identify|select|choose|name|list|count|estimate|work out|figure out|tell|factor|expand|enter"
    r"|rationalize|round|subtract|multiply|divide|add|provide|obtain|derive|rewrite|reduce|prove"
    r"|show|indicate|pick|describe|explain|complete|specify|transform)\b"
)
_ASKING = re.compile(
    r"(?i)(?:^|[.,;]\s)(?:what|which|who|how (?:many|much|long|far|old))\b[^.]{0,300}\.?$"
)
_OPEN_END = re.compile(
    r"___|(?:\.\.\.|[^.!]|\b(?:is|are|be|an?|the|to|of|by|as|because|called)\.)\Z"
)
_WORKING = re.compile(
    r"(?im)\\boxed|####|\b(?:answer|solution|result) ?(?::|is\b(?! \w+ed\b|[^.]{0,200}\?))"
    r"|\b(?:therefore|thus|hence|we get)\b(?=[^.?]{0,200}\d)"
    r"|\bto find\b[^.?]{0,200}\b(?:add|subtract|multiply|divide)\b"
    r"|\bstep \d|^(?:A|explanation):|\blet['’]s (?:solve|break|start)"
    r"|\d ?[-+*/x×÷] ?\$?\d[\d.,]{0,20} ?= ?\$?\d"
)
_OPTION_LABEL = re.compile(r"(?m)(?:^|(?<=\s))\(?([A-Ja-j])\)|^([A-J])[.:] |\s([A-J])\. ")
_QUOTE_OR_DIAGRAM = re.compile(r"(?s)\[asy\].{0,9999}?\[/asy\]|``|''|[\"“”]")
_NEXT_TURN = re.compile(r"(?i)\n *(?:paraphrase|question|original)(?: \d+)?:")


def clean_paraphrase(raw: str, original: str) -> str:
    """The paraphrase in what a model wrote after an opening quote."""
    raw = _NEXT_TURN.split(raw, maxsplit=1)[0]
    has_quotes = bool(re.search('["“”]', original))
    end, depth = len(raw), 0
    for quote in _QUOTE_OR_DIAGRAM.finditer(raw):
        if quote[0].startswith("["):
            continue
        before, after = raw[quote.start() - 1 : quote.start()], raw[quote.end() : quote.end() + 1]
        is_opening = quote[0] in ("“", "``") or (
            quote[0] == '"' and before in " \n([{=," and bool(after.strip())
        )
        if is_opening and not (depth and before in ",=" and quote[0] == '"'):
            depth += 1
        elif depth:
            depth -= 1
        elif quote[0] != "''" and not (
            has_quotes and before.isdigit() and f'{before}"' in original
        ):  # inches
            end = quote.start()
            break
    text = raw[:end].strip()
    if text[:1] in ('"', "“") and text[-1:] in ('"', "”") and not has_quotes:
        return text[1:-1].strip()  # The model opened the quote a second time.
    return text


def is_repeat(text: str, accepted: Sequence[str]) -> bool:
    """Whether the text equals an accepted paraphrase, but for case, spaces and punctuation."""
    return _letters_and_digits(text) in map(_letters_and_digits, accepted)


def find_rejection(text: str, original: str, *, choices: Sequence[str] = ()) -> str | None:
    """Why the text cannot serve as a paraphrase of the original, or None if it can."""
    wording = _letters_and_digits(text)
    if not wording:
        return "empty"
    if wording == _letters_and_digits(original):
        return "copy of the original"
    if _has_working(text, original):
        return "contains working or an answer"
    if choices and _reveals_options(text, original, choices):
        return "reveals options"
    if len(text) < _SHORTEST_RATIO * len(original) - _LENGTH_SLACK / 3:
        return "too short"
    if len(text) > _LONGEST_RATIO * len(original) + _LENGTH_SLACK:
        return "too long"
    if changes_numbers(text, original):
        return NUMBERS_CHANGED
    if _has_other_maths(text, original):
        return "maths changed"
    forms = (_is_question, _is_open_stem) if choices else (_is_question,)
    if any(has_form(original) for has_form in forms) and not any(
        has_form(text) for has_form in forms
    ):
        return "not a question"
    return None


def changes_numbers(text: str, original: str) -> bool:
    """Whether the text has other numbers than the original, however they are spelled."""
    return _has_other_numbers(text, original) and _has_other_numbers(
        *map(_with_numbers_respelled, (text, original))
    )


def _letters_and_digits(text: str) -> str:
    return "".join(re.findall(r"[^\W_]", text.casefold()))


def _is_question(text: str) -> bool:
    return bool(re.search("[?？]", text) or _IMPERATIVE.search(text) or _ASKING.search(text))


def _is_open_stem(text: str) -> bool:
    """Whether the text is an unfinished sentence for an option to complete."""
    return bool(_OPEN_END.search(text.rstrip()))


def _has_working(text: str, original: str) -> bool:
    """Whether the text adds steps of a solution, or an answer, to the original."""
    if len(_WORKING.findall(text)) > len(_WORKING.findall(original)):
        return True
    # A statement added after the question mark answers the question.
    _, mark, after = _DIAGRAM.sub("", text).rpartition("?")
    is_added = bool(mark and _letters_and_digits(after)) and original.rstrip().endswith("?")
    return (
        is_added and not _IMPERATIVE.search(after) and not re.match(r"(?i)\W*(assum|note)", after)
    )


def _reveals_options(text: str, original: str, choices: Sequence[str]) -> bool:
    """Whether the text adds an option's text, or a list of option labels, to the original."""
    if len(set(_OPTION_LABEL.findall(text)) - set(_OPTION_LABEL.findall(original))) > 1:
        return True
    new, old = _padded_words(text), _padded_words(original)
    options = [option for option in map(_padded_words, choices) if option.strip()]
    return any(option in new and option not in old for option in options)


def _padded_words(text: str) -> str:
    """The words in lower case without articles, with a space at both ends for matching."""
    words = re.findall(r"\w+", text.casefold())
    return f" {' '.join(word for word in words if word not in ('a', 'an', 'the'))} "


def _has_other_numbers(text: str, original: str) -> bool:
    """Whether either text has a number that the other lacks. How often it occurs is ignored."""
    new, new_implied = _quantities(text)
    old, old_implied = _quantities(original)
    return bool(old - new - new_implied or new - old - old_implied)


def _with_numbers_respelled(text: str) -> str:
    """Rewrite phrases such as "half an hour" and "threefold" as numbers, for a second try."""
    text = re.sub(r"(?i)\b(?:a )?half(?: an |[ -])hour", "30 minutes", text)
    text = re.sub(r"(?i)\b(?:an|one) hour\b", "60 minutes", text)
    text = re.sub(r"(?i)\ban? (?=(?:third|fourth|fifth|sixth|eighth|tenth)\b)", "one-", text)
    text = re.sub(r"(?i)\b(?:the|these|those) two\b", "both", text)
    return re.sub(r"(?i)(?<=\w)-?fold\b", " times", text)


@lru_cache(64)  # The original is read again for each of its paraphrases.
def _quantities(text: str) -> tuple[set[Fraction], set[Fraction]]:
    """The numbers that the text states, and those that it only implies."""
    return find_quantities(_DIAGRAM.sub("", text))


def _has_other_maths(text: str, original: str) -> bool:
    """Whether a formula or diagram was changed, beyond its delimiters and spacing."""
    if [*map(_without_spacing, _DIAGRAM.findall(text))] != [
        *map(_without_spacing, _DIAGRAM.findall(original))
    ]:
        return True
    old, new = _formulas(original), _formulas(text)
    return bool(old) and not (
        _contains_formulas(text, old - new) and _contains_formulas(original, new - old)
    )


def _contains_formulas(text: str, formulas: set[str]) -> bool:
    squeezed = _without_spacing(text)
    return all(
        re.search(rf"(?<![-+^]){re.escape(formula)}(?![+^])", squeezed) for formula in formulas
    )


def _formulas(text: str) -> set[str]:
    """The text's LaTeX formulas, without spacing. Lone numbers and letters are left out."""
    spans = ["".join(groups) for groups in _MATHS.findall(_DIAGRAM.sub("", text))]
    return {
        formula
        for span in spans
        # Words between two dollar signs lie between two prices.
        if "\\" in span or not re.search(r"[a-z]{2} | [a-z]{2}", span)
        # A lone number has its own check, and a lone name may be put into words.
        if not re.fullmatch(r"[\d.,]*|[a-zA-Z]", formula := _without_spacing(span))
    }


def _without_spacing(text: str) -> str:
    """A formula without spaces, braces and commands that only affect its looks."""
    text = re.sub(r"\\[dt]frac", r"\\frac", text)
    return re.sub(r"\s|\\(?:left|right|displaystyle|[,;!])|[{}]", "", text).rstrip(".,?")
