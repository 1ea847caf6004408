"""The model that grades a set of the kind `judged`, and its rubric."""

from pydantic import Field, field_validator

from ppcv.core.model.keys import content_key
from ppcv.core.model.settings.served import ModelSettings

# A rubric's lowest and highest mark.
Scale = tuple[int, int]

DEFAULT_RUBRIC = (
    "A response is correct if its final answer means the same as the reference. Wording does "
    "not matter. It is incorrect if it contradicts the reference, hedges or gives no answer."
)


class GraderSettings(ModelSettings):
    rubric: str = Field(default=DEFAULT_RUBRIC, min_length=1)
    # None: the grader says correct or incorrect.
    scale: Scale | None = None
    # The verdict is one word, but a model may think first.
    max_tokens: int = Field(default=1024, ge=1)

    @field_validator("scale")
    @classmethod
    def _check_ascending(cls, scale: Scale | None) -> Scale | None:
        if scale and scale[0] >= scale[1]:
            raise ValueError("should be the lowest mark and then the highest, as in [1, 5]")
        return scale

    @property
    def has_own_rubric(self) -> bool:
        """Whether the user wrote the rubric. The default one cannot do without a gold."""
        return self.rubric != DEFAULT_RUBRIC

    @property
    def digest(self) -> str:
        """A hash of the rubric and its scale."""
        return content_key(self.rubric, self.scale)[:12]
