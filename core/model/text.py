"""Showing text that a user or a model wrote."""

# The `verdict` of a response that states no answer, where messages have another word for it.
MISSES = {"unparsed": "no answer", "truncated": "cut off", "error": "failed"}


def one_line(text: str, width: int | None = None) -> str:
    """Collapse whitespace, escape control characters, and cut the text to `width` characters."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in " ".join(text.split()))
    return plain if width is None or len(plain) <= width else plain[: width - 3] + "..."


def answer_text(answer: str) -> str:
    """An answer to show inside a sentence: cut short, and quoted if it is a word or a phrase."""
    short = one_line(answer, 50)
    return f'"{short}"' if " " in short or (short[1:] and short.isalpha()) else short
