"""The model that grades a set of the kind `judged`."""

from ppcv.core.model.settings.served import ModelSettings


class GraderSettings(ModelSettings):
    rubric: str | None = None
