"""Finding the answer in a response, and judging whether two answers are the same."""

from ppcv.core.answers.grader import ANY_OF, GRADER_VERSION, Grader
from ppcv.core.answers.plain import plain_form
from ppcv.core.answers.quantities import find_quantities
from ppcv.core.answers.statements import Extraction

__all__ = ["ANY_OF", "GRADER_VERSION", "Extraction", "Grader", "find_quantities", "plain_form"]
