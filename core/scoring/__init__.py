"""Finding the answer in a response, comparing answers, and scoring them."""

from ppcv.core.scoring.grader import GRADER_VERSION, Graded, Grader
from ppcv.core.scoring.json_values import canonical
from ppcv.core.scoring.kinds import check_kinds, kind_named, kind_of, scored_by, suit_to_kinds
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.quantities import find_quantities
from ppcv.core.scoring.spelling import doubt_about_dates
from ppcv.core.scoring.statements import Extraction, find_boxes

__all__ = [
    "GRADER_VERSION",
    "Extraction",
    "Graded",
    "Grader",
    "canonical",
    "check_kinds",
    "doubt_about_dates",
    "find_boxes",
    "find_quantities",
    "kind_named",
    "kind_of",
    "plain_form",
    "scored_by",
    "suit_to_kinds",
]
