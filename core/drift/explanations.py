"""The tokens at which broken answers turn, as data and in words."""

from collections import Counter
from dataclasses import dataclass

from ppcv.core.model.text import one_line
from ppcv.core.store import Database
from ppcv.core.store.tables import Row

_CHARACTERS_BEFORE = 50
_KINDS = {
    "digit": "a digit",
    "operator": "an operator",
    "end": "the end of the response",
    "word": "a word",
    "other": "punctuation or space",
}
_ROWS = """
select breaking_tokens.* from breaking_tokens inner join questions using (run_id, question_id)
where base_run_id = ? and run_id = ? order by is_noise, ordinal
"""


@dataclass(frozen=True)
class Explanations:
    # Rows of the view breaking_tokens, each with its `sentence`. Noise comes last.
    rows: list[Row]
    # Why a question that was just tried has no row, by its id.
    unexplained: dict[str, str]

    def __bool__(self) -> bool:
        return bool(self.rows or self.unexplained)

    @property
    def summary(self) -> str:
        found = [row for row in self.rows if not row["is_noise"]]
        tried = len(self.rows) + len(self.unexplained)
        parts = [f"A breaking token was found in {len(found)} of {tried} broken answers tried."]
        if found:
            kinds = Counter(_KINDS[row["token_kind"]] for row in found).most_common()
            places = Counter(row["place"] for row in found).most_common()
            parts += [
                f"It is {', '.join(f'{kind} in {count}' for kind, count in kinds)}.",
                f"Its place is {', '.join(f'{place} in {count}' for place, count in places)}.",
                f"In {sum(not row['is_first_parting'] for row in found)} it is not where the two "
                "responses first part. An answer may have several such tokens; each here is one.",
            ]
        if noisy := len(self.rows) - len(found):
            parts.append(f"In {noisy} the turn is the server's noise.")
        return " ".join(parts)

    def lines(self, limit: int | None = None) -> list[str]:
        said = [(row["question_id"], row["sentence"]) for row in self.rows]
        said += [(name, f"Not explained. {why}") for name, why in self.unexplained.items()]
        lines = [f"  {one_line(name)}: {text}" for name, text in said[:limit]]
        return [self.summary, *lines] if self else []

    def to_dict(self) -> Row:
        return {"summary": self.summary, "explained": self.rows, "unexplained": self.unexplained}


def explanations_of(database: Database, base_run_id: str, run_id: str) -> Explanations:
    rows = database.query(_ROWS, [base_run_id, run_id]).to_dicts()
    return Explanations([row | {"sentence": _sentence(row)} for row in rows], {})


def _sentence(row: Row) -> str:
    before, old, new = row["text_before"], row["base_token"], row["new_token"]
    shown = before if len(before) <= _CHARACTERS_BEFORE else "..." + before[-_CHARACTERS_BEFORE:]
    given = f"the base's words up to {shown!r}" if before else "none of the base's words"
    if row["is_noise"]:
        return f"Noise. Given {given}, the answer varies: the turn there did not repeat."
    wrong, right = _ending(row["wrong_answer"]), _ending(row["right_answer"])
    chances = _chances(then=row["base_probability"], now=row["base_probability_now"])
    return (
        f"Given {given}, the new model {f'writes {new!r}' if new else 'stops'}"
        f"{_chances(now=row['new_probability']).replace(' now', '')} and ends {wrong}. "
        f"Given the base's next token too, {repr(old) if old else 'its end'}{chances}, "
        f"it ends {right}."
    )


def _ending(answer: str | None) -> str:
    return "with no answer" if answer is None else f"at {one_line(answer, 60)}"


def _chances(**chances: float | None) -> str:
    known = [f"{p:.2g} {when}" for when, p in chances.items() if p is not None]
    return f" (p {', '.join(known)})" if known else ""
