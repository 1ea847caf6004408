"""Showing text that a user or a model wrote."""


def one_line(text: str, width: int | None = None) -> str:
    """Collapse whitespace, escape control characters, and cut the text to `width` characters."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
    return plain if width is None or len(plain) <= width else plain[: width - 3] + "..."
