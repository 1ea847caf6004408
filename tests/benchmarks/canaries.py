"""How small a change of weights the canary calls notice, and what such a change does to output."""

import argparse
import asyncio
from statistics import fmean

import torch

from ppcv.core.engines.identity import Identity, ask_canaries
from ppcv.core.engines.protocol import ModelInfo, Reply
from tests.standins import SMOL, TransformersModel, simulated_questions

SIZES = (0.00003, 0.0001, 0.0003, 0.001, 0.01, 0.02, 0.03, 0.05, 0.1)
PATH_TOKENS = 48


class Checkpoint:
    def __init__(self, name):
        loaded = TransformersModel(name)
        self.model, self.tokenizer = loaded.model.requires_grad_(False), loaded.tokenizer
        self._matrices = [
            (weight, weight.clone(), weight.std())
            for path, weight in self.model.named_parameters()
            if weight.dim() == 2 and ".layers." in path
        ]

    def perturb(self, size, seed):
        """Add Gaussian noise to each layer's matrices, as a share of their own deviation."""
        torch.manual_seed(seed)
        for weight, original, deviation in self._matrices:
            weight.normal_(std=size * deviation.item()).add_(original)

    async def top_tokens(self, prompt, prefix, *, count):
        logits = self.model(torch.tensor([prompt.token_ids + prefix]), logits_to_keep=1).logits
        top = logits[0, -1].float().softmax(-1).topk(count)
        return Reply(top.indices.tolist(), top.values.tolist())

    def canaries(self):
        return asyncio.run(ask_canaries(self, self.tokenizer))

    def paths(self, count):
        chats = [[{"role": "user", "content": q["question"]}] for q in simulated_questions(count)]
        prompts = torch.tensor([self.tokenizer.chat_prompt(chat).token_ids for chat in chats])
        lengths = {"min_new_tokens": PATH_TOKENS, "max_new_tokens": PATH_TOKENS}
        return self.model.generate(prompts, do_sample=False, **lengths)

    def choices(self, paths):
        return self.model(paths[:, :-1], logits_to_keep=PATH_TOKENS).logits.argmax(-1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMOL)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    checkpoint = Checkpoint(options.model)
    info = ModelInfo("tgi", options.model, None)
    original = Identity(info, None, checkpoint.canaries())
    paths = checkpoint.paths(2)
    choices = checkpoint.choices(paths)
    print("size | distance | top-1 tokens changed")
    for size in SIZES:
        distances, changed = [], []
        for seed in range(options.seeds):
            checkpoint.perturb(size, seed)
            distances.append(original.distance_to(checkpoint.canaries()))
            changed.append((checkpoint.choices(paths) != choices).float().mean().item())
        span = f"{min(distances):.2g} to {max(distances):.2g}"
        print(f"{size:.3%}", span, f"{fmean(changed):.1%}", sep=" | ", flush=True)
    checkpoint.perturb(0, 0)
    for dtype in (torch.float16, torch.bfloat16):
        with torch.autocast("cpu", dtype):
            print(f"the same weights in {dtype}: {original.distance_to(checkpoint.canaries()):.2g}")


if __name__ == "__main__":
    main()
