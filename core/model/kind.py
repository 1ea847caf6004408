"""The names of the kinds of question. core/scoring/kinds has what each one does."""

KindName = str

# `core.scoring.kinds.register` adds to these.
KIND_NAMES = ["math", "choice", "text", "json", "tool", "open", "judged"]


def known_kind(name: str) -> KindName:
    """Return `name`, or raise the ValueError that pydantic reports if no kind has it."""
    if name not in KIND_NAMES:
        raise ValueError(f"should be one of {', '.join(KIND_NAMES)}")
    return name
