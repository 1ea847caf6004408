"""The English words that the checks of meaning know."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[list[str]]:
    """Split a text into groups at commas, and each group into words."""
    return [group.split() for group in text.split(",")]


FUNCTION_WORDS = _words(
    """a an the this that these those some any such certain i me my we us our you your he him his
    she her it its they them their s there here is are was were be been being am has have had having
    do does did will would shall should can could may might must of to in on at by for from with
    into onto as about up out over and or but so then if when while also now just which what who
    whose whom how why where many much given suppose consider please"""
)

# Each spelling, with its unit's first.
UNITS = {
    spelling: group[0]
    for group in _groups(
        """seconds sec secs, minute minutes min mins, hour hours hr hrs hourly, day days daily,
        week weeks weekly, month months monthly, year years yr yrs yearly annual annually annum,
        millimetre millimetres millimeter millimeters mm,
        centimetre centimetres centimeter centimeters cm cms, metre metres meter meters m,
        kilometre kilometres kilometer kilometers km kms kmph kph, inch inches, foot feet ft,
        yard yards yd, mile miles mph, acre acres, hectare hectares, milligram milligrams mg,
        gram grams g gm, kilogram kilograms kilo kilos kg kgs, ounce ounces oz,
        pound pounds lb lbs £, ton tons tonne tonnes,
        millilitre millilitres milliliter milliliters ml, litre litres liter liters,
        gallon gallons gal, quart quarts, pint pints, dollar dollars buck bucks usd $,
        cent cents, euro euros €, rupee rupees rs, percent percentage %, degree degrees °"""
    )
    for spelling in group
}

# Within a line, a word of one group cannot stand for a word of another.
OPPOSITES = [
    _groups(line)
    for line in (
        "more greater higher larger bigger longer taller older heavier faster farther above,"
        " less fewer lower smaller shorter younger lighter slower below",
        "most maximum greatest highest largest biggest longest oldest,"
        " least minimum fewest lowest smallest shortest youngest",
        "increase increases increased rise rises rose raised,"
        " decrease decreases decreased reduce reduces reduced fall falls fell",
        "add adds added plus sum, subtract subtracts subtracted minus difference,"
        " multiply multiplied product, divide divided quotient",
        "buy buys bought purchase purchases purchased, sell sells sold",
        "get gets got receive receives received gain gains gained win wins won earn earns earned,"
        " give gives gave lose loses lost spend spends spent",
        "lend lends lent, borrow borrows borrowed",
        "before earlier ago, after later",
        "first, last",
        "left, right",
        "north, south, east, west",
        "odd, even",
        "positive, negative",
        "profit, loss",
        "simple, compound",
        "area, perimeter circumference, volume, radius, diameter",
        "length, width breadth, height",
        "mean average, median, mode",
    )
]

# Small words on which an answer turns.
NEGATIONS = _words("not no never none neither nor without except")
QUALIFIERS = _words(
    "least most maximum minimum more less fewer than times each every per remaining rest"
)
VAGUE = _words("several some few unknown unspecified undisclosed certain various")
AT_THE_START = _words("initially originally initial beginning begins began start starts started")
# No sentence ends with one of these.
DANGLING = _words("the an and or if than whose")

TIMES = _groups(
    """monday tuesday wednesday thursday friday saturday sunday, morning afternoon evening night,
    yesterday today tomorrow, breakfast lunch dinner"""
)

# Words that say which quantity is asked for, and others by which a rewording may say the same.
ASKED_FOR = [
    (_words(marks), _words(allowances))
    for marks, allowances in (
        ("each apiece", "per every one a an single individual average"),
        (
            "than difference",
            "more fewer less exceed exceeds outnumber ahead compared between separate separates "
            "gap extra instead surpass additional older younger longer shorter taller",
        ),
        (
            "left remain remains remained remaining",
            "have has now still after back change end more need needs not rest other leftover "
            "stay stays stayed currently free empty",
        ),
        (
            "initially originally",
            "initial original first start started begin began beginning before",
        ),
    )
]
