"""A set's kind: the one given, or else what the whole set's golds suggest."""

import re
import unicodedata
from collections import Counter

import polars as pl

from ppcv.core.datasets.golds import ALL_OF, are_mostly_sums
from ppcv.core.datasets.table import Table, counted, listed
from ppcv.core.model.errors import InputError
from ppcv.core.model.kind import Kind
from ppcv.core.scoring import ANY_OF, doubt_about_dates, kind_of

_PAIRS = (("no", "yes"), ("false", "true"), ("negative", "positive"))
_THIRD_WAYS = {"maybe", "neutral", "unknown"}
_MOST_LABELS = 20
_MOST_GIVEN_LABELS = 200
_LONGEST_LABEL = 40
_FEWEST_FOR_LABELS = 6
_TOO_MANY_FOR_CHANCE = 20
_ASKS_A_SUM = re.compile(
    r"(?i)[\d$\\=]|\b(?:how (?:many|much|old|long|far)|sum|product|half|twice|plus|minus|times"
    r"|number|compute|calculate|solve|simplify)\b"
)


def with_kinds(questions: pl.DataFrame, given: Kind | None = None) -> tuple[pl.DataFrame, str]:
    """Rows of gold, choices and labels with `kind` and `is_multi_select`; and a line on why.

    A question with options is always `choice`. The others share one kind.
    """
    is_open = pl.col("choices").is_null()
    open_ones = questions.filter(is_open)
    with_options = questions.height - open_ones.height
    several = questions.filter(~is_open & pl.col("gold").str.contains(ALL_OF)).height
    kind, labels, reason = (
        _kind_of_set(open_ones, given) if open_ones.height else ("choice", [], "")
    )
    columns = {
        "kind": pl.when(is_open).then(pl.lit(kind)).otherwise(pl.lit("choice")),
        "is_multi_select": ~is_open & bool(several),
    }
    if labels:
        spelled = {label_key(label): label for label in labels}
        golds = {g: spelled.get(label_key(g), g) for g in open_ones["gold"].drop_nulls().unique()}
        columns["labels"] = pl.when(is_open).then(pl.lit(labels)).otherwise("labels")
        columns["gold"] = pl.when(is_open).then(pl.col("gold").replace(golds)).otherwise("gold")
    reasons = [f"{kind}, {reason}"] if open_ones.height else []
    if with_options:
        needs = f", {several:,} of which need several at once" if several else ""
        reasons.append(f"choice, for {counted(with_options, 'question')} with options{needs}")
    remedy = " --kind changes that." if open_ones.height and not given else ""
    return questions.with_columns(**columns), f"Kind: {'; '.join(reasons)}.{remedy}"


def _kind_of_set(questions: pl.DataFrame, given: Kind | None) -> tuple[Kind, list[str], str]:
    """The kind of questions without options, their fixed labels if any, and the reason."""
    # A question that is asked again says nothing new about its gold.
    asked = {"question", "passage", "earlier_turns"} & set(questions.columns)
    distinct = questions.unique([*asked, "gold"], maintain_order=True) if asked else questions
    golds = distinct["gold"].drop_nulls().to_list()
    labels = _labels(golds)
    if given == "choice":
        if not 2 <= len(labels) <= _MOST_GIVEN_LABELS:
            raise InputError(
                f"--kind choice needs options, or golds that are 2 to {_MOST_GIVEN_LABELS} fixed "
                f"labels; these have {len(labels):,}. Give the options, or leave out --kind."
            )
        return given, labels, f"as given, with the labels {listed(labels)}"
    if given:
        return given, [], "as given"
    if not golds:
        texts = questions["question"].to_list() if "question" in asked else []
        if sum(bool(_ASKS_A_SUM.search(text)) for text in texts) >= len(texts) / 2:
            return "math", [], "as there are no golds, and the questions read as sums"
        return "text", [], "as there are no golds, and most questions ask for no number"
    if _are_fixed(labels, golds):
        return "choice", labels, f"as every gold is one of the labels {listed(labels)}"
    forms = Counter(map(kind_of, golds))
    kind: Kind = "math" if are_mostly_sums(golds) else "text"
    kind = "json" if forms["json"] > len(golds) / 2 else kind
    form = {"math": "numbers or formulas", "text": "words or names", "json": "JSON"}[kind]
    return kind, [], f"as {forms[kind]:,} of {counted(len(golds), 'gold')} are {form}"


def label_key(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".!")


def _labels(golds: list[str]) -> list[str]:
    """Each distinct gold in its commonest spelling, in an order that tells nothing of the set."""
    spellings: dict[str, str] = {}
    for text, _ in Counter(part for gold in golds for part in gold.split(ANY_OF)).most_common():
        spellings.setdefault(label_key(text), text)
    for pair in _PAIRS:
        # Were every gold "yes", the prompt would offer nothing else.
        for seen, other in (pair, pair[::-1]):
            if seen in spellings and spellings.keys() <= {seen, *_THIRD_WAYS}:
                spellings[other] = other.title() if spellings[seen].istitle() else other
    return [spellings[key] for key in sorted(spellings)]


def _are_fixed(labels: list[str], golds: list[str]) -> bool:
    if any({*map(label_key, labels)} - _THIRD_WAYS == {*pair} for pair in _PAIRS):
        return True
    if (
        len(golds) < max(_FEWEST_FOR_LABELS, 2 * len(labels))
        or not 2 <= len(labels) <= _MOST_LABELS
    ):
        return False
    are_names = all(
        len(label) <= _LONGEST_LABEL
        and (kind_of(label) == "text" or re.fullmatch("[A-Za-z]", label))
        for label in labels
    )
    # The share of golds that occur once is the chance that a new question has a new answer.
    once = sum(count == 1 for count in Counter(map(label_key, golds)).values())
    return are_names and once <= len(golds) / 5 and not any(ANY_OF in gold for gold in golds)


def check_golds(questions: pl.DataFrame, table: Table) -> None:
    """Note whatever would make the accuracy of these questions misleading."""
    scored = questions.filter(pl.col("gold").is_not_null())
    if scored.height < questions.height:
        missing = f"{questions.height - scored.height:,} of {questions.height:,} questions"
        table.note(f"no gold for {missing}, which accuracy leaves out.")
    if doubt := doubt_about_dates(scored.filter(pl.col("labels").is_null())["gold"]):
        table.note(doubt)
    if 0 < (bare := questions["passage"].null_count()) < questions.height:
        table.note(f"{bare:,} of {questions.height:,} questions are asked with no context.")
    labels = scored.filter(pl.col("choices").is_not_null())["gold"]
    if labels.len() >= _TOO_MANY_FOR_CHANCE and labels.n_unique() == 1:
        table.note(
            f"the right option is always {labels[0]}, so a model that favours that place scores "
            "well. Shuffle the options in the file."
        )
    if (
        scored.height > 1
        and labels.is_empty()
        and scored["gold"].str.contains(r"^\(?[A-E]\)?$").all()
    ):
        table.note(
            "every gold is a letter, but no options were found. "
            "If columns have them, pass --column choices=NAME, or NAME+NAME for several."
        )
