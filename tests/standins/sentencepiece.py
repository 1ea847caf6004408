"""A tiny tokenizer in the style of Llama 2: a BOS, ▁ for spaces, and bytes as a fallback."""

import json
import string

from tokenizers import Tokenizer, decoders, models, normalizers, processors

CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}"
    "<|{{ m.role }}|>\n{{ m.content }}<|end|>{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{{ '\\n' }}{% endif %}"
)
_WORDS = ("▁the", "▁cat", "▁sat", "▁on", "▁mat", "▁down", "at", "the")


def save_sentencepiece(
    folder, *, chat_template=CHAT_TEMPLATE, adds_bos=True, controls=(), lead="▁"
):
    specials = ["<unk>", "<s>", "</s>", "<|system|>", "<|user|>", "<|assistant|>", "<|end|>"]
    characters = "▁\n" + string.ascii_letters + string.digits + string.punctuation
    merges = [(word[:end], word[end]) for word in _WORDS for end in range(1, len(word))]
    merges = list(dict.fromkeys(merges))
    pieces = [*specials, *(f"<0x{byte:02X}>" for byte in range(256)), *characters]
    pieces += map("".join, merges)
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.add_special_tokens([*specials, *controls])
    tokenizer.normalizer = normalizers.Sequence(
        [*map(normalizers.Prepend, lead), normalizers.Replace(" ", "▁")]
    )
    tokenizer.decoder = decoders.Sequence(
        [
            decoders.Replace("▁", " "),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Strip(" ", 1, 0),
        ]
    )
    if adds_bos:
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 1)])
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "bos_token": "<s>",
        "eos_token": "</s>",
        "chat_template": chat_template,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return str(folder)
