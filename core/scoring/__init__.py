"""Finding the answer in a response, and judging whether two answers are the same."""

from ppcv.core.scoring.grader import GRADER_VERSION, Graded, Grader, asked_as, kind_of
from ppcv.core.scoring.judged import check_judged
from ppcv.core.scoring.plain import plain_form
from ppcv.core.scoring.quantities import find_quantities
from ppcv.core.scoring.spelling import doubt_about_dates
from ppcv.core.scoring.statements import ANY_OF, Extraction, find_boxes

__all__ = [
    "ANY_OF",
    "GRADER_VERSION",
    "Extraction",
    "Graded",
    "Grader",
    "asked_as",
    "check_judged",
    "doubt_about_dates",
    "find_boxes",
    "find_quantities",
    "kind_of",
    "plain_form",
]
