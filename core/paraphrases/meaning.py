"""Rules for the changes of meaning that an entailment model tends to miss."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import combinations, pairwise, takewhile

from ppcv.core.paraphrases.lexicon import (
    ASKED_FOR,
    AT_THE_START,
    DANGLING,
    NEGATIONS,
    OPPOSITES,
    QUALIFIERS,
    TIMES,
    VAGUE,
)
from ppcv.core.paraphrases.words import Rewording, Word, Words

# From this share of copied words, a paraphrase is an edit of its question, and each edit can be
# judged by itself. In a freer one, what is removed in one place is often said in another.
_CLOSE_COPY = 0.8
# This many words in a row say something of their own.
_CLAUSE = 6
# A price or an age is understood without its unit.
_UNSAID_UNITS = frozenset(("dollar", "rupee", "euro", "year"))
_RATES = ("each", "per", "every", "apiece")
_CONDITIONS = ("if", "knowing", "given", "considering", "assuming", "when", "who", "that")
_PRONOUNS = ("he", "she", "it")
_ASKING = ("how", "what", "find", "calculate", "compute", "determine")


def find_change(pair: Rewording) -> str | None:
    """How the paraphrase departs from its question, if a rule can tell."""
    rules = {
        "unfinished": _is_unfinished,
        "units changed": _has_other_units,
        "numbers swapped": _has_swapped_numbers,
        "number misplaced": _has_a_misplaced_number,
        "states what is asked": _states_what_is_asked,
        "sense reversed": _is_reversed,
        "asks something else": _asks_something_else,
        "fact dropped": _drops_a_fact,
    }
    return next((change for change, applies in rules.items() if applies(pair)), None)


def _is_unfinished(pair: Rewording) -> bool:
    """Whether the paraphrase breaks off in the middle of a sentence."""
    if not pair.old or not pair.new or pair.old[-1] == pair.new[-1]:
        return False
    is_cut = pair.text[-1].isalnum() and not pair.original.rstrip()[-1].isalnum()
    last = pair.edits[-1]
    return pair.new[-1].lower in DANGLING or (is_cut and not last.added and last.margin >= 3)


def _has_other_units(pair: Rewording) -> bool:
    """Whether a number has another unit than in the question, or has lost its unit."""
    old, new = _units_by_number(pair.old), _units_by_number(pair.new)
    for number in old.keys() & new.keys():
        if new[number] - old[number] and old[number] - new[number]:
            return True
    kept = {word.number for word in pair.new}
    measures = {unit for number in old.keys() & kept for unit in old[number]}
    missing = measures - _UNSAID_UNITS - {word.unit for word in pair.new}
    return bool(missing) and pair.copied_share >= _CLOSE_COPY


def _units_by_number(words: Words) -> dict[Fraction, set[str]]:
    units = defaultdict(set)
    for at, word in enumerate(words):
        if word.number is not None:
            signs = [w for w in words[max(at - 1, 0) : at] if w.lower in ("$", "€", "£", "rs")]
            after = [w for w in words[at + 1 : at + 3] if w.clause == word.clause]
            after = [w for w in after if w.lower not in ("more", "square", "sq", "cubic")][:1]
            if unit := next((w.unit for w in (*signs, *after) if w.unit), None):
                units[word.number].add(unit)
    return units


def _has_swapped_numbers(pair: Rewording) -> bool:
    """Whether a number stands in another's place, or two have exchanged the words near them."""
    for edit in pair.edits:
        words = (*edit.removed, *edit.added)
        is_in_place = len(edit.removed) == len(edit.added) == 1 and edit.margin >= 2
        if is_in_place and all(
            w.number is not None and w in pair.old and w in pair.new for w in words
        ):
            return True
    for words_by_number in (_nouns_by_number, _clause_words_by_number):
        old, new = words_by_number(pair.old), words_by_number(pair.new)
        for one, other in combinations(old.keys() & new.keys(), 2):
            its, others = old[one] - old[other], old[other] - old[one]
            crossed = len(new[one] & others), len(new[other] & its)
            kept = bool(new[one] & its) + bool(new[other] & others)
            if min(crossed) > 0 and (kept == 0 or (kept == 1 and sum(crossed) > 2)):
                return True
    return False


def _has_a_misplaced_number(pair: Rewording) -> bool:
    """Whether a number now counts another thing, or belongs to another day or person."""
    old, new = _nouns_by_number(pair.old), _nouns_by_number(pair.new)
    counted = set().union(*old.values())
    for number in old.keys() & new.keys():
        own = old[number]
        if new[number] & counted and not new[number] & own and not own & pair.lost:
            return True
        # "54 guests need 54 tables": said again, of something else.
        before, after = _words_after(number, pair.old), _words_after(number, pair.new)
        others = {word for word in pair.old if word.is_content} - own - set(before)
        if len(after) > len(before) and own & new[number] and others & set(after):
            return True
    old, new = _clause_words_by_number(pair.old), _clause_words_by_number(pair.new)
    times = [{word for word in pair.old if word.lower in kind} for kind in TIMES]
    owners = set(_shared_names(pair.old, pair.new)).difference(*times) & set().union(*old.values())
    for kind in (owners, *times):
        for number in old.keys() & new.keys():
            was, now = old[number] & kind, new[number] & kind
            if was and now and not was & now:
                return True
    return False


def _states_what_is_asked(pair: Rewording) -> bool:
    """Whether a number now counts the very thing that is asked for, or gives the first amount."""
    asked = _question_part(pair.old)
    # "Rows of 4" became "4 rows".
    for thing, link, size in zip(pair.old, pair.old[1:], pair.old[2:], strict=False):
        is_asked_size = link.lower == "of" and size.number is not None and thing in asked
        if is_asked_size and (size, thing) in set(pairwise(pair.new)) - set(pairwise(pair.old)):
            return True
    is_start_asked = any(word.lower in (*AT_THE_START, "first", "before") for word in asked)
    return is_start_asked and _states_a_start(pair.new) and not _states_a_start(pair.old)


def _states_a_start(words: Words) -> bool:
    """Whether a clause outside the question gives a number as the amount at the start."""
    asked = {word.clause for word in _question_part(words)}
    starts = {word.clause for word in words if word.lower in AT_THE_START} - asked
    return any(word.number is not None and word.clause in starts for word in words)


def _words_after(number: Fraction, words: Words) -> list[Word]:
    """The word that follows each mention of this number."""
    return [after for word, after in pairwise(words) if word.number == number]


def _singulars(words: Sequence[Word]) -> set[Word]:
    """The words that follow "a", "an" or "one", with at most one word between."""
    starts = (at for at, word in enumerate(words) if word.lower in ("a", "an", "one", "1"))
    return {word for at in starts for word in words[at + 1 : at + 3]}


def _nouns_by_number(words: Words) -> dict[Fraction, set[Word]]:
    """For each number, the words right after it, which say what it counts."""
    nouns = defaultdict(set)
    for at, word in enumerate(words):
        if word.number is not None:
            for after in words[at + 1 : at + 4]:
                is_noun = after.is_content and after.number is None and after.lower not in _RATES
                if after.clause != word.clause or not is_noun:
                    break
                nouns[word.number].add(after)
    return nouns


def _clause_words_by_number(words: Words) -> dict[Fraction, set[Word]]:
    """For each number, the content words of the clauses in which it stands."""
    clauses = defaultdict(set)
    for word in words:
        if word.is_content and word.number is None:
            clauses[word.clause].add(word)
    mates: dict[Fraction, set[Word]] = defaultdict(set)
    for word in words:
        if word.number is not None:
            mates[word.number] |= clauses[word.clause]
    return mates


def _is_reversed(pair: Rewording) -> bool:
    """Whether an edit puts a word's opposite in its place, or adds or removes a negation."""
    if _has_opposite_verb(pair):
        return True
    # "Al has more than Bo" may become "Bo has less than Al".
    if _shared_names(pair.old, pair.new) != _shared_names(pair.new, pair.old):
        return False
    for edit in pair.edits:
        if edit.margin and max(len(edit.removed), len(edit.added)) <= 3:
            if _are_opposites(edit.removed, edit.added):
                return True
            is_bare = not any(
                word.is_content and word.lower not in NEGATIONS
                for word in (*edit.removed, *edit.added)
            )
            if is_bare and _count_negations(edit.removed) != _count_negations(edit.added):
                return _count_negations(pair.old) != _count_negations(pair.new)
    return False


def _has_opposite_verb(pair: Rewording) -> bool:
    """Whether someone now does the opposite, as when "Al lent" becomes "Al borrowed"."""
    return any(
        _are_opposites([verb], [new_verb]) and _are_opposites(pair.old, [new_verb])
        for subject, verb in pairwise(pair.old)
        if subject.is_content and subject.number is None
        for new_subject, new_verb in pairwise(pair.new)
        if new_subject == subject or new_subject.lower in _PRONOUNS
    )


def _shared_names(words: Words, others: Words) -> list[Word]:
    """The capitalised names in `words` that `others` has too, in their order."""
    names = (word for word in words if word.text.istitle() and word.is_content and word in others)
    return [name for name in dict.fromkeys(names) if name.number is None]


def _count_negations(words: Words) -> int:
    return sum(word.lower in NEGATIONS for word in words)


def _are_opposites(old: Iterable[Word], new: Iterable[Word]) -> bool:
    """Whether `new` has a word that excludes one of `old`, as "less" excludes "more"."""
    sides = [{word.lower for word in words} for words in (old, new)]
    for groups in OPPOSITES:
        was, now = ({at for at, group in enumerate(groups) if side & {*group}} for side in sides)
        if was and now and not was & now:
            return True
    return False


def _asks_something_else(pair: Rewording) -> bool:
    """Whether the paraphrase asks for another unit, person, thing or quantity."""
    old, new = _question_part(pair.old), _question_part(pair.new)
    if not old or not new:
        return False
    old_units, new_units = ({word.unit for word in asked[:6]} - {None} for asked in (old, new))
    is_shared = old_units & {word.unit for word in new} or new_units & {word.unit for word in old}
    if old_units and new_units and not is_shared:
        return True
    # "How many are in 4 boxes?" became "How many are in a box?"
    if set().union(*_nouns_by_number(old).values()) & _singulars(new) - _singulars(old) and all(
        word.number is None for word in new
    ):
        return True
    # One person or counted thing of the story is asked about instead of another.
    for kind in (
        set(_shared_names(pair.old, pair.new)),
        set().union(*_nouns_by_number(pair.old).values()),
    ):
        if (kind - pair.lost) & (set(old) - set(new)) and kind & (set(new) - set(old)):
            return True
    return (
        _are_opposites(old[:6], new[:6])
        or _asks_for_extra_quantity(
            old, [word for word in pair.new if word.sentence >= new[0].sentence]
        )
        or _asks_for_extra_quantity(
            new, [word for word in pair.old if word.sentence >= old[0].sentence]
        )
    )


def _asks_for_extra_quantity(asked: Words, other_sentence: Iterable[Word]) -> bool:
    """Whether `asked` has a word such as "each" or "left" that the other has no match for."""
    own = set(takewhile(lambda word: word not in _CONDITIONS, (word.lower for word in asked)))
    other = {word.lower for word in other_sentence}
    return any(own & marks and not other & (marks | allowances) for marks, allowances in ASKED_FOR)


def _question_part(words: Words) -> Words:
    """The words from the last one that opens a question to the end of its sentence."""
    starts = [at for at, word in enumerate(words) if word.lower in _ASKING]
    if not starts:
        return ()
    return tuple(w for w in words[starts[-1] :] if w.sentence == words[starts[-1]].sentence)


def _drops_a_fact(pair: Rewording) -> bool:
    """Whether a near copy loses a clause, a mention of a number, a unit or a qualifier."""
    fewer = Counter(pair.old) - Counter(pair.new)
    is_trimmed = pair.copied_share >= _CLOSE_COPY and not pair.gained
    for edit in pair.edits:
        gone = [word for word in edit.removed if word in fewer]
        has_number = any(word.number is not None for word in gone)
        if has_number and any(word.lower in VAGUE for word in edit.added):
            return True
        is_telling = any(
            word.unit not in (None, *_UNSAID_UNITS)
            or (word.lower in QUALIFIERS and word in pair.lost)
            for word in gone
        )
        is_clause = len(gone) >= _CLAUSE and not pair.lost.isdisjoint(gone)
        is_replaced = any(word.is_content for word in edit.added)
        if is_trimmed and not is_replaced and (has_number or is_telling or is_clause):
            return True
    return False
