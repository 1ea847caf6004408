"""The LaTeX in a text, as MathML, which browsers draw with no font or script to fetch."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache
from xml.etree import ElementTree

from math_core import LatexError, LatexToMathML

from ppcv.core.model.gold import ANY_OF

_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
# An amount before a word, or a sum that runs into the next dollar sign.
_MONEY = r" ?[0-9.,]+ +[A-Za-z]{2}|[0-9][^$\n]*[=+*/(-]\$"
_INLINE = r"(?:\\.|[^\\$`\n])+"
_ENVIRONMENT = r"\{(?:align|equation|gather)\*?\}"
# text.js splits a text with this pattern too, so it keeps to what both languages read alike.
FORMULA = "|".join(
    (
        r"```[\s\S]*?```|`[^`\n]*`",  # Code, in which nothing is a formula.
        r"\$\$[^$]{1,2000}\$\$",
        r"\\\[[\s\S]{1,2000}?\\\]",
        r"\\\([\s\S]{1,500}?\\\)",
        rf"\\begin{_ENVIRONMENT}[\s\S]{{1,2000}}?\\end{_ENVIRONMENT}",
        # A dollar sign that clings to a number or a name outside is no delimiter.
        rf"(?<![\\0-9A-Za-z])\$(?!{_MONEY})(?:(?! ){_INLINE}(?<! )\$| {_INLINE} \$(?! [0-9]))"
        r"(?![0-9_{]|\.[0-9]|[A-Za-z]{3})",
        rf"\\boxed{_BRACED}",
    )
)
_FORMULA = re.compile(FORMULA)
_DELIMITERS = re.compile(r"\A(?:\$\$?|\\[\[(])|(?:(?<!\\)\$\$?|\\[\])])\Z")
_DISPLAYED = ("$$", r"\[", r"\begin")
# An answer has no delimiters: it is LaTeX if it has a command, and no word outside one.
_COMMAND, _WORD = re.compile(r"\\[A-Za-z$!%]|\^\{"), re.compile(r"(?<![\\A-Za-z])[^\W\d_]{3}")
_ARGUMENT = re.compile(r"\\(?:text\w*|math\w+|mbox|begin|end)\{[^{}]*\}")
_LONGEST_ANSWER = 300
# Every formula has one of these, and most texts have none.
_SIGN_OF_LATEX = re.compile(r"[$\\^]")
# math-core writes some of HTML's named characters, such as &ApplyFunction;, which XML lacks.
_HTML_ENTITY = re.compile(r"&(?!(?:lt|gt|amp|quot|apos);)\w+;")
_CONVERTER = LatexToMathML(macros={"mbox": r"\text{#1}"}, fancy_error=False)


def formulas_in(texts: Iterable[str | None]) -> dict[str, str]:
    """MathML for each formula, by its source. What is not valid LaTeX is left out, to stay text."""
    aliases = (alias for text in texts if text for alias in text.split(ANY_OF))
    sources = (source for alias in aliases for source in _sources(alias))
    return {source: mathml for source in sources if (mathml := _convert(source))}


def _sources(text: str) -> list[str]:
    """The formulas in a text, with their delimiters. A bare LaTeX answer is one formula."""
    if not _SIGN_OF_LATEX.search(text):
        return []
    if found := _FORMULA.findall(text):
        return [source for source in found if not source.startswith("`")]
    is_latex = len(text) <= _LONGEST_ANSWER and _COMMAND.search(text)
    return [text] if is_latex and not _WORD.search(_ARGUMENT.sub("", text)) else []


@lru_cache(4096)
def _convert(source: str) -> str | None:
    """One formula as MathML that is well-formed XML, or None if it is not valid LaTeX."""
    # A model means a percentage, where LaTeX would drop the rest of the line as a comment.
    latex = re.sub(r"(?<!\\)%", r"\\%", _DELIMITERS.sub("", source))
    if not latex.strip():
        return None
    try:
        mathml = _CONVERTER.convert_with_local_state(
            latex, displaystyle=source.startswith(_DISPLAYED)
        )
        root = ElementTree.fromstring(_HTML_ENTITY.sub(lambda name: html.unescape(name[0]), mathml))
    except (LatexError, ElementTree.ParseError):
        return None
    # The page's policy forbids inline styles, so formula.js turns those that matter into classes.
    for element in root.iterfind(".//*[@style]"):
        element.set("data-style", element.attrib.pop("style"))
    return ElementTree.tostring(root, encoding="unicode")
