"""A set's kind: the one given, or else what the whole set's golds suggest."""

import re
import unicodedata
from collections import Counter

import polars as pl

from ppcv.core.datasets.golds import are_mostly_sums
from ppcv.core.datasets.table import ScoredBy, Table, counted, listed
from ppcv.core.model.errors import InputError
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.kind import KindName
from ppcv.core.scoring import doubt_about_dates, kind_of
from ppcv.core.scoring.numerals import NUMBER_WORDS

_OPPOSITES = (("no", "yes"), ("false", "true"), ("negative", "positive"))
_UNDECIDED = {"maybe", "neutral", "unknown"}
_FEW_LABELS = 20
_MOST_LABELS = 200
_LONGEST_LABEL = 40
_MIN_LABELLED_ROWS = 6
_MIN_FOR_PLACE_NOTE = 20
_ASKS_FOR_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|old|long|far|fast|tall)\b|\bwhat(?: is|['’]s| was| will be| percent)"
    r"|\b(?:compute|calculate|solve|simplify|evaluate|find the|determine the)\b"
)
_NUMBER = re.compile(rf"\d|{NUMBER_WORDS}|\b(?:half|twice)\b")
_FORMULA = re.compile(r"\d ?[+*×÷^=] ?\(?-?\d|\d [-/x] \d|\$[^$\n]*[\\^=][^$\n]*\$")
_WRITING_TASK = re.compile(r"(?im)```|^\s*(?:def|write|describe|explain|draft|summari[sz]e)\b")


def with_kinds(
    questions: pl.DataFrame, given: KindName | None = None, scored_by: ScoredBy | None = None
) -> tuple[pl.DataFrame, str]:
    """Add `kind`, `is_multi_select` and a set's fixed labels. Also returns a line that says why.

    A question with options is always `choice`. The others share one kind.
    """
    no_options = pl.col("choices").is_null()
    rest = questions.filter(no_options)
    with_options = questions.height - rest.height
    several = questions.filter(~no_options & pl.col("gold").str.contains(ALL_OF)).height
    kind, labels, reason = (
        _kind_of_set(rest, given, scored_by) if rest.height else ("choice", [], "")
    )
    columns = {
        "kind": pl.when(no_options).then(pl.lit(kind)).otherwise(pl.lit("choice")),
        "is_multi_select": ~no_options & bool(several),
    }
    if labels:
        spelled = {label_key(label): label for label in labels}
        golds = {g: spelled.get(label_key(g), g) for g in rest["gold"].drop_nulls().unique()}
        columns["labels"] = pl.when(no_options).then(pl.lit(labels)).otherwise("labels")
        columns["gold"] = pl.when(no_options).then(pl.col("gold").replace(golds)).otherwise("gold")
    needs = f", {several:,} of which need several at once" if several else ""
    said = []
    if with_options:
        said.append(f"Kind: choice, for {counted(with_options, 'question')} with options{needs}.")
    if rest.height:
        others = f" of the other {rest.height:,}" if with_options else ""
        said.append(f"Kind{others}: {kind}, {reason}.")
    if rest.height and not given:
        said.append("If that is wrong, set `kind` or --kind.")
    return questions.with_columns(**columns), " ".join(said)


def _kind_of_set(
    questions: pl.DataFrame, given: KindName | None, scored_by: ScoredBy | None
) -> tuple[KindName, list[str], str]:
    """The kind of questions without options, their fixed labels if any, and the reason."""
    # A question that is asked again says nothing new about its gold.
    asked = [name for name in ("question", "passage", "earlier_turns") if name in questions]
    rows = enumerate(zip(*(questions[name].to_list() for name in ("gold", *asked)), strict=True))
    distinct = {row if any(row[1:]) else position: row[0] for position, row in rows}
    golds = [gold for gold in distinct.values() if gold is not None]
    labels = _distinct_labels(golds)
    if given == "choice":
        if not 2 <= len(labels) <= _MOST_LABELS:
            raise InputError(
                f"--kind choice needs options, or golds that are 2 to {_MOST_LABELS} fixed "
                f"labels; these have {len(labels):,}. Give the options, or leave out --kind."
            )
        return given, labels, f"as given, with the labels {listed(labels)}"
    if given:
        return given, [], "as given"
    if "tools" in questions and questions["tools"].count():
        return "tool", [], "because the questions come with tools"
    if not golds:
        texts = questions["question"].drop_nulls().to_list() if "question" in asked else []
        return _kind_without_golds(texts, scored_by)
    if _are_closed_set(labels, golds):
        return "choice", labels, f"because every gold is one of the labels {listed(labels)}"
    forms = Counter(map(kind_of, golds))
    kind: KindName = "math" if are_mostly_sums(golds) else "text"
    kind = "json" if forms["json"] > len(golds) / 2 else kind
    form = {"math": "numbers or formulas", "text": "words or names", "json": "JSON"}[kind]
    return kind, [], f"because {forms[kind]:,} of {len(golds):,} golds are {form}"


def _kind_without_golds(
    questions: list[str], scored_by: ScoredBy | None
) -> tuple[KindName, list[str], str]:
    if not (any(questions) or scored_by):  # a file of responses alone
        return "math", [], "the default, as the file has no golds or questions"
    if scored_by == "scorer":
        return "open", [], "because there is a scorer and no golds; questions are sent as written"
    if sum(map(_is_sum, questions)) >= len(questions) * 2 / 3:
        return "math", [], "because there are no golds, and the questions look like maths"
    if scored_by == "rubric":
        return "judged", [], "because there is a rubric and no golds"
    return "open", [], "because there are no golds, so each question is sent as written"


def _is_sum(question: str) -> bool:
    """Whether it has a formula, or gives a number and asks for one."""
    asks = _ASKS_FOR_NUMBER.search(question)
    # "What is the status of order 9001?" has one number, and a sum has two.
    needed = 1 if asks and asks[0].lower().startswith("how") else 2
    is_word_problem = asks and len(_NUMBER.findall(re.sub(r"\d[\d.,-]*", "0", question))) >= needed
    return bool(is_word_problem or _FORMULA.search(question)) and not _WRITING_TASK.search(question)


def label_key(text: str) -> str:
    """A label without its case or final stop, so that "Spam." is "spam"."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".!")


def _distinct_labels(golds: list[str]) -> list[str]:
    """Each distinct gold in its commonest spelling, in an order that tells nothing of the set."""
    spellings: dict[str, str] = {}
    for text, _ in Counter(part for gold in golds for part in gold.split(ANY_OF)).most_common():
        spellings.setdefault(label_key(text), text)
    for pair in _OPPOSITES:
        # Were every gold "yes", the prompt would offer nothing else.
        for seen, other in (pair, pair[::-1]):
            if seen in spellings and spellings.keys() <= {seen, *_UNDECIDED}:
                spellings[other] = other.title() if spellings[seen].istitle() else other
    return [spellings[key] for key in sorted(spellings)]


def _are_closed_set(labels: list[str], golds: list[str]) -> bool:
    """Whether the golds are drawn from a closed set of labels, which the prompt can list."""
    if any({*map(label_key, labels)} - _UNDECIDED == {*pair} for pair in _OPPOSITES):
        return True
    if len(golds) < _MIN_LABELLED_ROWS or not 2 <= len(labels) <= min(_MOST_LABELS, len(golds) / 2):
        return False
    are_names = all(
        len(label) <= _LONGEST_LABEL
        and (kind_of(label) == "text" or re.fullmatch("[A-Za-z]", label))
        for label in labels
    )
    # The share of golds that occur once is the chance that a new question has a new answer.
    once = sum(count == 1 for count in Counter(map(label_key, golds)).values())
    # A quiz's answers may recur too, so many labels must be all but complete.
    is_closed = once <= len(golds) / (5 if len(labels) <= _FEW_LABELS else 50)
    return are_names and is_closed and not any(ANY_OF in gold for gold in golds)


def note_misleading_golds(questions: pl.DataFrame, table: Table) -> None:
    """Add a note for whatever would make the accuracy of these questions misleading."""
    scored = questions.filter(pl.col("gold").is_not_null())
    if scored.height < questions.height and not table.reading.scored_by:
        missing = f"{questions.height - scored.height:,} of {questions.height:,} questions"
        table.note(f"no gold for {missing}, which accuracy leaves out.")
    if doubt := doubt_about_dates(scored.filter(pl.col("labels").is_null())["gold"]):
        table.note(doubt)
    if 0 < (bare := questions["passage"].null_count()) < questions.height:
        table.note(f"{bare:,} of {questions.height:,} questions are asked with no context.")
    labels = scored.filter(pl.col("choices").is_not_null())["gold"]
    if labels.len() >= _MIN_FOR_PLACE_NOTE and labels.n_unique() == 1:
        table.note(
            f"the right option is always {labels[0]}, so a model that favours that place scores "
            "well. Shuffle the options in the file."
        )
    are_letters = scored.height > 1 and scored["gold"].str.contains(r"^\(?[A-E]\)?$").all()
    if are_letters and labels.is_empty():
        table.note(
            "every gold is a letter, but no options were found. "
            "If columns have them, pass --column choices=NAME, or NAME+NAME for several."
        )
