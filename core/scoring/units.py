"""What a number counts or measures. A unit matters only where both sides state one."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from math import prod

from ppcv.core.scoring.numerals import FRACTION_WORDS, NUMBER_WORDS, SCALE, Number, are_close
from ppcv.core.scoring.plain import number_in, respell

# These take a prefix, as a symbol and as a word.
_METRIC = "m=meter m=metre g=gram s=second L=liter l=litre J=joule W=watt V=volt A=ampere N=newton"
_METRIC += (
    " Pa=pascal Hz=hertz B=byte mol=mole K=kelvin Ω=ohm Wh=watthour eV=electronvolt cal=calorie"
)
_PREFIXES = (
    "=1= n=1e-9=nano μ=1e-6=micro m=1e-3=milli c=1e-2=centi k=1e3=kilo M=1e6=mega G=1e9=giga"
)
# For each base unit, names with their size in it.
_OTHERS = {
    "m": "inch,inches=0.0254 foot,feet,ft=0.3048 yard,yd=0.9144 mile,mi=1609.344",
    "g": "gm=1 kilo=1000 ounce,oz=28.349523125 pound,lb=453.59237",
    "s": "sec=1 minute,min=60 hour,hr,h=3600 day=86400 week=604800 month=2628000 year,yr=31536000",
    "L": "cup=0.2365882365 pint=0.473176473 quart=0.946352946 gallon,gal=3.785411784",
    "A": "amp=1",
    "$": "$,dollar,usd,buck=1 cent,¢,penny,pennies=0.01",
    "£": "£,gbp,quid=1 pence=0.01",
    "€": "€,euro,eur=1 eurocent=0.01",
}
_UNRELATED = "¥,yen ₹,rupee %,percent °,degree,deg celsius fahrenheit radian,rad am pm"
_UNRELATED += " bc,bce ad,ce north south east west"
# Words that mean another unit when the other amount is in this currency.
_MONEY_WORDS = {
    "£": {"pounds?(?: sterling)?": "£", "penn(?:y|ies)": "pence"},
    "€": {"cents?": "eurocent"},
}
_MARKUP = re.compile(r"\\(?:text\w*|math\w+|mbox|boxed|cdot|[(),;])|\\(?=[%$ ])|[{}*~]")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\^ ?\{? ?\\circ|\\degree|º", "°"),
        (r"\\mu ?|µ", "μ"),
        (_MARKUP.pattern, ""),
        (r"(?i)\b([apb])\. ?([mcd])\b\.?", r"\1\2"),
        (r"(?:°|degrees?)? ?(?:(?<![a-zA-Z])C|[Cc]elsius)\b", " ° celsius"),
        (r"(?:°|degrees?)? ?(?:(?<![a-zA-Z])F|[Ff]ahrenheit)\b", " ° fahrenheit"),
        (r"(?i)(?<![a-z])mph\b", "mi/h"),
        (r"(?i)(?<![a-z])km?ph\b", "km/h"),
        (r"per cent\b", "%"),
        (r"(?<=\d) ?in(?=[.)^]|\s*$)", " inch"),
        (r"\b(?:square|sq\.?) (\w+)|\b(\w+) squared", r"\1\2^2"),
        (r"\bcubic (\w+)", r"\1^3"),
        (r" +", " "),
    ]
]
_VALUE = re.compile(
    rf"(?P<currency>[$€£¥₹])?(?P<value>[- ]{{0,2}}(?:{FRACTION_WORDS}|{NUMBER_WORDS}"
    r"|(?:\\frac)?\.?[\d¼½¾](?:[\d¼½¾]|[.,:/ ^e-]{1,2}(?=\d)| ?(?:\\times|\\frac|x) ?(?=\d))*)"
    rf"(?: (?:{SCALE})\b)?)\$? ?(?P<bracket>[(\[])?(?P<tail>(?:[^\W\d_]|[ /°%€£¥₹¢-]|\^-?\d)*)"
)
_DELIMITED = re.compile(r"^\$((?:\\\$|[^$\n]){1,60})\$(?!\d)")
_TOKEN = re.compile(r"(/| per | an? )?\s*([^\W\d_]+|[$€£¥₹°%¢])(?:\^(-?\d))?")
_END_OF_UNIT = re.compile(
    r" (?:of|for|in|on|at|to|by|and|or|but|as|so|if|is|was|has|the|this|his|that|which|from|with"
    r"|each|than|when|after|before|since|because|plus|means|times|remains?|left)\b.*"
)
_PART = r"(\d{1,9}) *([a-z]{1,9})\b"
_COMPOUND = re.compile(rf"(?<![\d.,/]){_PART}(?:,? *(?:and +)?{_PART}){{1,3}}")


def _known_units() -> dict[str, tuple[str, Fraction]]:
    """Each unit's name or symbol, with its base unit and its size in that."""
    known = {}
    for symbol, word in (unit.split("=") for unit in _METRIC.split()):
        for short, size, long in (prefix.split("=") for prefix in _PREFIXES.split()):
            known[short + symbol] = known[long + word] = (symbol.replace("l", "L"), Fraction(size))
    for base, units in (_OTHERS | {names: f"{names}=1" for names in _UNRELATED.split()}).items():
        for names, size in (unit.split("=") for unit in units.split()):
            known |= dict.fromkeys(names.split(","), (base, Fraction(size)))
    return known


_KNOWN = _known_units()
# A unit's base, its size in that base, and its power.
Measure = tuple[str, Fraction, int]


@dataclass(frozen=True)
class Quantity:
    number: Number
    unit: str
    # "7 (kites)" only notes what was counted, which a response may call otherwise.
    is_noted: bool = False

    @property
    def measures(self) -> list[Measure]:
        """The base, size and power of each known unit that it opens with."""
        found = []
        for per, name, power in _TOKEN.findall(self.unit):
            if (known := _find_unit(name)) is None:
                break
            found.append((*known, int(power or 1) * (-1 if per else 1)))
        return found


def unit_after(text: str) -> str:
    """The unit of the number with which this text opens."""
    found = _VALUE.search(_respell_units(_DELIMITED.sub(r"\1", text)))
    if found is None:
        return ""
    tail = _END_OF_UNIT.sub("", f" {found['tail']}").strip(" -/")
    tail = re.sub(r"^(?:more|fewer|less|extra|total) ", "", tail)
    if found["currency"]:  # "$5 dollars" names its currency twice.
        tail = re.sub(r"(?i)^(?:(?:US )?dollars?|euros?|pounds?|yen|usd|eur|gbp)\b ?", "", tail)
    return f"{found['currency'] or ''} {tail}".replace("$", "dollars").strip()


@lru_cache(maxsize=1 << 16)
def read_quantity(written: str) -> Quantity | None:
    """Parse text that is one number with its unit and nothing else."""
    text = _respell_units(_DELIMITED.sub(r"\1", written)).strip(" .")
    if (whole := _COMPOUND.fullmatch(text)) and (total := _sum_of_parts(whole[0])):
        return total
    found, number = _VALUE.fullmatch(text), number_in(written)
    if number is None and found and re.search(" |[gL]$", text):  # "2m" may be algebra.
        measured = Quantity(Number(Fraction()), found["tail"]).measures
        number = number_in(found["value"]) if measured else None
    return Quantity(number, unit_after(text), text.endswith((")", "]"))) if number else None


def compound_at(text: str, at: int) -> Quantity | None:
    """The sum of "2 hours 30 minutes" in its first unit, if the number at this offset is a part."""
    before = _MARKUP.sub("", text[max(0, at - 40) : at])
    for found in _COMPOUND.finditer(before + _MARKUP.sub("", text[at : at + 80])):
        if found.start() <= len(before) < found.end():
            return _sum_of_parts(found[0])
    return None


def in_unit(number: Number, unit: str) -> Quantity:
    """The quantity for a number and a unit column's text, which may hold a power of ten."""
    unit = _respell_units(unit.replace("$", "") or unit).strip()
    scale = re.match(r"(?:\\times )?10\^(-?\d{1,3}) ?", unit)
    value = number.value * Fraction(10) ** int(scale[1] if scale else 0)
    return Quantity(replace(number, value=value), unit[scale.end() if scale else 0 :], True)


def are_same_amount(first: Quantity, second: Quantity) -> bool:
    """Whether two quantities are equal, converting units if both have one."""
    ours, theirs = _measures_beside(first, second), _measures_beside(second, first)
    shorter, longer = sorted((ours, theirs), key=len)
    # "$5" may stand for "$5 an hour", and "20 degrees" for "20 °C".
    is_shortened = longer[: len(shorter)] == shorter and all(
        power < 0 or base in ("celsius", "fahrenheit") for base, _, power in longer[len(shorter) :]
    )
    if not shorter or is_shortened:
        return are_close(first.number, second.number)
    powers = Counter[str]()
    factors = [*ours, *((base, size, -power) for base, size, power in theirs)]
    for base, _, power in factors:
        powers[base] += power
    ratio = prod((size**power for _, size, power in factors), start=Fraction(1))
    return not any(powers.values()) and (
        are_close(Number(first.number.value * ratio), second.number)
        or are_close(first.number, Number(second.number.value / ratio))
    )


def count_other_things(answer: Quantity, gold: Quantity) -> bool:
    """Whether both name what they count, and share no word: "5 cats" and "5 dogs"."""
    measured = [bool(each.measures) for each in (answer, gold)]
    if all(measured) or (gold.is_noted and not measured[1]):
        return False
    words = [re.findall(r"[^\W\d_]+|[€£%]", each.unit.lower()) for each in (answer, gold)]
    is_named = measured[0] or any(w.endswith(("s", "men", "people")) for w in words[0])
    stems = [{word.removesuffix("s")[:4] for word in each} for each in words]
    return is_named and bool(stems[1]) and not stems[0] & stems[1]


def _measures_beside(quantity: Quantity, other: Quantity) -> list[Measure]:
    """The quantity's measures, with "pounds" and "cents" read in the other one's currency."""
    unit = quantity.unit
    for base, _, _ in other.measures:
        for word, meaning in _MONEY_WORDS.get(base, {}).items():
            unit = re.sub(rf"(?i)\b{word}\b", meaning, unit)
    return replace(quantity, unit=unit).measures


def _find_unit(name: str) -> tuple[str, Fraction] | None:
    """A unit's base unit and its size in that, or None if it is unknown."""
    spellings = (name, name.lower(), name.lower().removesuffix("s"))[
        : 3 if len(name) > 2 else len(name)
    ]
    return next((_KNOWN[each] for each in spellings if each in _KNOWN), None)


def _sum_of_parts(compound: str) -> Quantity | None:
    """An amount such as "2 hours 30 minutes" in its first unit. None if the parts do not fit."""
    (count, unit), *parts = re.findall(_PART, compound)
    total, first = Fraction(count), _find_unit(unit)
    for count, name in parts:
        part = _find_unit({("h", "m"): "min"}.get((unit, name), "inch" if name == "in" else name))
        if not (first and part and part[0] == first[0] and int(count) * part[1] < first[1]):
            return None
        total += int(count) * part[1] / first[1]
    return Quantity(Number(total), unit)


@lru_cache(maxsize=1 << 12)
def _respell_units(text: str) -> str:
    text = respell(text)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    return text
