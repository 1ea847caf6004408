"""The paper as one would first write it: transformers' generate, one batch per stage and question.

It shares only prompts and answer extraction with the product.
"""

from typing import NamedTuple

import torch

from ppcv.core.engines.hub import import_transformers
from ppcv.core.engines.tokenizer import Tokenizer
from ppcv.core.runtime.prompts import paraphrase_prompt, solve_prompt
from tests.grading import TextGrader


class Result(NamedTuple):
    position: int | None
    answer: str | None
    generated_tokens: int


class PlainPaper:
    def __init__(self, settings):
        self.settings = settings
        self.tokenizer = Tokenizer(settings.embedded_name)
        self.model = import_transformers().AutoModelForCausalLM.from_pretrained(
            settings.embedded_name, dtype="float32"
        )
        self.grader = TextGrader()
        self.eos = self.tokenizer.eos_token_id
        self.generated_tokens = 0

    def write_paraphrases(self, question):
        """One batch with no retries, which is less than the job does."""
        prompt = paraphrase_prompt(self.tokenizer, self.settings.prompts, question).token_ids
        return self._generate(
            [prompt] * self.settings.paraphrases,
            len(self.tokenizer.encode(question.text)) * 3 // 2 + 24,
            do_sample=True,
            temperature=self.settings.paraphrase_temperature,
        )

    @torch.inference_mode()
    def answer(self, question, paraphrases, weights):
        settings, before = self.settings, self.generated_tokens
        prompts = [
            solve_prompt(self.tokenizer, settings.prompts, question, text).token_ids
            for text in (question.text, *paraphrases)
        ]
        [path] = self._generate(prompts[:1], settings.max_tokens)
        position = self._critical_position(prompts[1:], path) if paraphrases else None
        answer = self._extract(question, path)
        if position is not None:
            grid = self._roll_out(prompts, path, position)
            answer = self._decide([[self._extract(question, r) for r in b] for b in grid], weights)
        return Result(position, answer, self.generated_tokens - before)

    def _critical_position(self, prompts, path):
        logits = self._forward([(*prompt, *path[:-1]) for prompt in prompts], len(path))
        probabilities = logits.softmax(-1)
        deltas = probabilities.max(-1).values - probabilities[:, range(len(path)), path]
        strongest = deltas.max(0).values
        return int(strongest.argmax()) if strongest.max() > 0 else None

    def _roll_out(self, prompts, path, position):
        """Each branch's whole response under each variant."""
        ranked = self._forward([(*prompts[0], *path[:position])], 1)[0, 0].argsort(descending=True)
        others = [token for token in ranked[: self.settings.top_k] if token != path[position]]
        tokens = [path[position], *map(int, others)][: self.settings.top_k]
        grid = [[[*path[:position], token] for _ in prompts] for token in tokens]
        grid[0][0] = path
        room = self.settings.max_tokens - position - 1
        going = [
            (prompt, response)
            for branch in grid
            for prompt, response in zip(prompts, branch, strict=True)
            if room and response is not path and response[-1] != self.eos
        ]
        if going:
            endings = self._generate([(*prompt, *start) for prompt, start in going], room)
            for (_, response), ending in zip(going, endings, strict=True):
                response.extend(ending)
        return grid

    def _decide(self, grid, weights):
        def score(answers):
            agree = [self.grader.are_equal(answers[0], other) for other in answers[1:]]
            return sum(agree), sum(w for w, agrees in zip(weights, agree, strict=True) if agrees)

        return max((a for a in grid if a[0] is not None), key=score, default=[None])[0]

    def _extract(self, question, response):
        has_ended = response[-1] == self.eos
        found = self.grader.extract(
            self.tokenizer.response_text(response, has_ended=has_ended),
            choices=question.choices,
            labels=question.labels,
            is_truncated=not has_ended,
        )
        return found and found.answer

    def _forward(self, rows, keep):
        batch = self._pad(rows)
        positions = (batch["attention_mask"].cumsum(-1) - 1).clamp(min=0)
        return self.model(**batch, position_ids=positions, logits_to_keep=keep).logits

    def _generate(self, rows, max_tokens, *, do_sample=False, **sampling):
        batch = self._pad(rows)
        output = self.model.generate(
            **batch,
            max_new_tokens=max_tokens,
            do_sample=do_sample,
            pad_token_id=self.eos,
            **sampling,
        )
        endings = output[:, batch["input_ids"].shape[1] :].tolist()
        endings = [row[: row.index(self.eos) + 1] if self.eos in row else row for row in endings]
        self.generated_tokens += sum(map(len, endings))
        return endings

    def _pad(self, rows):
        width = max(map(len, rows))
        return {
            "input_ids": torch.tensor([[self.eos] * (width - len(r)) + list(r) for r in rows]),
            "attention_mask": torch.tensor([[0] * (width - len(r)) + [1] * len(r) for r in rows]),
        }
