"""The model that grades a set of the kind `judged`."""

from pydantic import Field

from ppcv.core.model.settings.served import ModelSettings


class GraderSettings(ModelSettings):
    rubric: str = Field(
        "A response is correct if its final answer means the same as the reference. Wording does "
        "not matter. It is incorrect if it contradicts the reference, hedges or gives no answer.",
        min_length=1,
    )
    # The verdict is one word, but a model may think first.
    max_tokens: int = Field(1024, ge=1)
