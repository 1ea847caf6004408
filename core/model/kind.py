"""The kinds of question. A kind decides the prompt, and how answers are found and compared."""

from typing import Literal

Kind = Literal["math", "choice", "text", "json", "judged"]
