"""Which cells of the branch-by-variant grid to roll out next.

This only saves work. The winner is chosen in sql/rules/consistency.sql, which would report a
question as undecided if a skipped cell could have changed it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

Cell = tuple[int, int]


@dataclass
class Branch:
    number: int
    # None until variant 0 is rolled out.
    has_answer: bool | None = None
    # For each paraphrase rolled out: whether its answer equals variant 0's.
    agreements: dict[int, bool] = field(default_factory=dict)

    def open_variants(self, weights: Mapping[int, int]) -> list[int]:
        """The variants not yet rolled out, heaviest first: a miss there lowers the bound most."""
        unknown = [variant for variant in weights if variant not in self.agreements]
        return sorted(unknown, key=lambda variant: (-weights[variant], variant))

    def bound(self, weights: Mapping[int, int], misses: Sequence[int] = ()) -> tuple[int, int, int]:
        """The best consistency and weight that the branch can reach, if `misses` disagree too."""
        hopes = [w for v, w in weights.items() if self.agreements.get(v, v not in misses)]
        return len(hopes), sum(hopes), -self.number

    def cells(self, paraphrases: Sequence[int]) -> list[Cell]:
        """This branch's cells for these paraphrases, and for the original if that is unknown."""
        variants = [0, *paraphrases] if self.has_answer is None else paraphrases
        return [(self.number, variant) for variant in variants]


def full_search(branches: Sequence[Branch], weights: Mapping[int, int]) -> list[Cell]:
    """Every cell that has not been rolled out."""
    return [cell for branch in branches for cell in branch.cells(branch.open_variants(weights))]


def pruned_search(branches: Sequence[Branch], weights: Mapping[int, int]) -> list[Cell]:
    """Cells of the branch with the best bound; none once that branch is finished."""
    if branches[0].has_answer is None:
        return branches[0].cells([])
    contenders = [branch for branch in branches if branch.has_answer is not False]
    if not contenders:
        return []
    best, *rivals = sorted(contenders, key=lambda branch: branch.bound(weights), reverse=True)
    unknown = best.open_variants(weights)
    if best is branches[0]:
        return best.cells(unknown)
    # Cells that would be needed even if all before them disagreed can go out together.
    count = 1
    while count < len(unknown) and (
        not rivals or best.bound(weights, unknown[:count]) > rivals[0].bound(weights)
    ):
        count += 1
    return best.cells(unknown[:count])


def spare_cells(
    branches: Sequence[Branch], weights: Mapping[int, int], needed: Sequence[Cell], *, width: int
) -> list[Cell]:
    """What the search may need next, to fill its wave to `width` where slots would stand idle."""
    # A strong model's own branch usually holds, and then nothing more is needed.
    if needed[0][0] == 0:
        return []
    contenders = [branch for branch in branches if branch.has_answer is not False]
    ranked = sorted(contenders, key=lambda branch: branch.bound(weights), reverse=True)
    # No branch behind a finished one can win.
    hopeful = list(takewhile(lambda branch: branch.open_variants(weights), ranked))
    cells = [cell for cell in full_search(hopeful, weights) if cell not in needed]
    return cells[: max(0, width - len(needed))]
