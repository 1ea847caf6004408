"""The last check before any model call: could a right answer be told from these golds?"""

import re

import polars as pl

from ppcv.core.answers import ANY_OF, plain_form
from ppcv.core.answers.comparison import compare_as_text
from ppcv.core.answers.maths import extract_maths, is_plain_phrase
from ppcv.core.datasets.golds import LONGEST_USUAL_GOLD
from ppcv.core.datasets.table import Table, counted, quoted

_PLAIN_NUMBER = r"^-?[0-9]+(?:\.[0-9]+)?$"
_FORMULA = re.compile(r"[\\^_=$]|^(?!.*[^\W\d]{2}).*[a-zA-Z]")
_TOO_MANY_FOR_CHANCE = 20


def check_golds(questions: pl.DataFrame, table: Table) -> None:
    """Note whatever would make the accuracy of these questions misleading."""
    scored = questions.filter(pl.col("gold").is_not_null())
    if scored.height < questions.height:
        missing = f"{questions.height - scored.height:,} of {questions.height:,} questions"
        table.note(f"no gold for {missing}, which accuracy leaves out.")
    labels = scored.filter(pl.col("choices").is_not_null())["gold"]
    if labels.len() >= _TOO_MANY_FOR_CHANCE and labels.n_unique() == 1:
        table.note(
            f"the right option is always {labels[0]}, so a model that favours that place scores "
            "well. Shuffle the options in the file."
        )
    open_ones = scored.filter(pl.col("choices").is_null())
    if (
        scored.height > 1
        and open_ones["gold"].str.contains(r"^\(?[A-E]\)?$").sum() == scored.height
    ):
        table.note(
            "every gold is a letter, but no options were found. "
            "If columns have them, pass --column choices=NAME, or NAME+NAME for several."
        )
    _check_gradable(open_ones, scored.height, table)


def _check_gradable(questions: pl.DataFrame, total: int, table: Table) -> None:
    gold = pl.col("gold")
    # Longer ones have been noted as worked solutions.
    is_short = gold.str.len_chars() <= LONGEST_USUAL_GOLD
    doubtful = questions.filter(is_short & ~gold.str.contains(_PLAIN_NUMBER)).with_columns(
        # Which digits a gold has makes no difference, so a large set has few shapes to try.
        shape=gold.str.replace_all("[1-9]", "1")
    )
    samples = doubtful.unique("shape", keep="first")["shape", "gold"].rows()
    failing = [shape for shape, text in samples if not any(map(_is_gradable, text.split(ANY_OF)))]
    if failing:
        failed = doubtful.filter(pl.col("shape").is_in(failing))
        question_id, example = failed["question_id", "gold"].row(0)
        found = _read_back(example.split(ANY_OF)[0])
        table.note(
            f"a right answer, stated plainly, would be graded wrong against {failed.height:,} of "
            f"{counted(total, 'gold')}. The gold of {quoted(question_id)} is {quoted(example)}, "
            f"which in a response reads as {quoted(found) if found else 'no answer'}. Cut each to "
            f"the answer alone, in the file or with --corrections{_or_another_column(table)}."
        )


def _or_another_column(table: Table) -> str:
    return table.reading.or_pass("--column answer=NAME if another column has the answers")


def _is_gradable(gold: str) -> bool:
    """Formulas are not sent to Math-Verify: one that is read back whole equals itself."""
    if is_plain_phrase(gold):
        return True
    found, plain = _read_back(gold), plain_form(gold)
    return bool(found and (found == plain or compare_as_text(found, plain)))


def _read_back(gold: str) -> str | None:
    stated = rf"\boxed{{{gold}}}" if _FORMULA.search(gold) else gold.removesuffix(".")
    found = extract_maths(f"The answer is {stated}.", is_truncated=False)
    return found.answer if found else None
