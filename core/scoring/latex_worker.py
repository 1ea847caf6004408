"""The child process behind latex.py: one JSON request a line in, one JSON reply a line out.

It ends when its input closes, so it does not outlive its parent by more than one time limit.
"""

import faulthandler
import json
import re
import sys
from functools import lru_cache
from typing import Any

import sympy
from math_verify import LatexExtractionConfig, LatexNormalizationConfig, parse, verify

_MEMORY_LIMIT_BYTES = 2 << 30
_MAX_BITS = 100_000
_DIGITS = 60
# Units are already gone, and Math-Verify would take the variable in "2t" for one.
_NORMALIZATION = LatexNormalizationConfig(
    basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="all", equations=False
)
_CONFIG = [LatexExtractionConfig(boxed_match_priority=0, normalization_config=_NORMALIZATION)]


@lru_cache(maxsize=4096)
def _parse(formula: str) -> Any:
    """A formula as SymPy, with decimals exact and a lone i imaginary. None if unreadable."""
    # Math-Verify rounds decimals to a fixed number of places, so it gets them as fractions.
    exact = re.sub(
        r"(\d*)\.(\d+)",
        lambda decimal: rf"\frac{{{int(decimal[1] + decimal[2])}}}{{{10 ** len(decimal[2])}}}",
        formula,
    )
    parsed = parse(
        rf"\boxed{{{exact}}}", _CONFIG, "no_fallback", "first_match", parsing_timeout=None
    )
    if not parsed:
        return None
    # The parser reads i as a variable, so that i^2 would not be -1.
    if isinstance(parsed[0], sympy.Expr) and {s.name for s in parsed[0].free_symbols} == {"i"}:
        return parsed[0].subs(*parsed[0].free_symbols, sympy.I).doit().expand(complex=True)
    return parsed[0]


def _evaluate(formula: str) -> list[str] | str:
    """A real constant as its numerator and denominator in hex, or "symbolic" or "unreadable"."""
    parsed = _parse(formula)
    if parsed is None:
        return "unreadable"
    if isinstance(parsed, sympy.FiniteSet) and len(parsed) == 1:
        parsed = parsed.args[0]
    if not isinstance(parsed, sympy.Expr) or parsed.is_Matrix or parsed.free_symbols:
        return "symbolic"
    value = parsed.doit()
    if not value.is_Rational:
        # Extra digits first, so that equal values round to the same ones.
        value = value.evalf(2 * _DIGITS)
        if not value.is_Float:
            return "symbolic"
        value = sympy.Rational(str(value.evalf(_DIGITS)))
    if max(value.p.bit_length(), value.q.bit_length()) > _MAX_BITS:
        return "symbolic"
    return [hex(value.p), hex(value.q)]


def _are_equivalent(first: str, second: str) -> bool:
    """Ask Math-Verify both ways round, since one way it takes "x + y = 0" for "0"."""
    left, right = _parse(first), _parse(second)
    return all(
        verify(a, b, numeric_precision=_DIGITS, allow_set_relation_comp=True, timeout_seconds=None)
        for a, b in ((left, right), (right, left))
    )


def main() -> None:
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        seconds, *formulas = json.loads(line)
        # This watchdog is a C thread: it fires even while a computation holds the interpreter.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            reply = _evaluate(*formulas) if len(formulas) == 1 else _are_equivalent(*formulas)
        except (ArithmeticError, AttributeError, MemoryError, RuntimeError, TypeError, ValueError):
            reply = "unreadable"
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
