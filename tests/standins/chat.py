"""Finding the assistant's last turn among token ids."""

from functools import cache


def response_start(tokenizer, token_ids):
    """The position after the last header of an assistant turn; None if the text is no chat."""
    header = _header(tokenizer)
    for start in range(len(token_ids) - len(header), -1, -1):
        if (
            token_ids[start] == header[0]
            and tuple(token_ids[start : start + len(header)]) == header
        ):
            return start + len(header)
    return None


@cache
def _header(tokenizer):
    token_ids = tokenizer.chat_prompt([{"role": "user", "content": "a"}]).token_ids
    return token_ids[max(i for i, each in enumerate(token_ids) if tokenizer.is_special(each)) :]
