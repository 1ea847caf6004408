"""Stand-in servers that say what a test tells them to."""

import json
import re

from tests.conftest import write_questions
from tests.standins import ScriptedModel, StandIn, smol_tokenizer


def saying(reply_to, **options):
    """A server whose model answers each prompt with this function's text."""
    tokenizer = smol_tokenizer()

    # Not a ReplyingModel, which keeps its first reply to a prompt: a `Judge` changes its mind.
    def next_tokens(prompt, response):
        rest = tokenizer.encode((reply_to(prompt) or "Hello.").removeprefix(response))
        return {rest[0]: 0.9} if rest else None

    return StandIn(ScriptedModel(tokenizer, next_tokens), **options)


def replying(rows, **options):
    """A server whose model answers each row's question with its `says`."""

    def reply_to(prompt):
        return next((row["says"] for row in rows if row["question"] in prompt), None)

    return saying(reply_to, **options)


def rows_of(*pairs):
    return [
        {
            "id": f"q{n}",
            "question": f"What is behind door {'ABCDEFGH'[n]}?",
            "answer": gold,
            "says": says,
        }
        for n, (gold, says) in enumerate(pairs)
    ]


def run_cot(ppcv, folder, rows, *flags):
    with replying(rows) as solver:
        file = write_questions(folder / "q.jsonl", rows)
        return ppcv("run", file, "--server", solver.url, "--method", "cot", *flags)


def grade_file(ppcv, folder, rows, *flags):
    outcome = ppcv("grade", write_questions(folder / "r.jsonl", rows), "--format", "json", *flags)
    return outcome.code, [(row["answer"], row["is_correct"]) for row in json.loads(outcome.out)]


class Judge:
    """Passes a response that holds the reference. With none, it repeats its last word."""

    def __init__(self):
        self.mumbles_at = self.always_says = None

    def __call__(self, prompt):
        case = prompt.rpartition("Question: ")[2]
        gold, response = (
            json.loads((re.findall(rf"\n{name}: (\".*\")", case) or ["null"])[0])
            for name in ("Reference", "Response")
        )
        if response is None or self.always_says:
            return self.always_says
        if gold is None:
            return response.split()[-1]
        if gold == self.mumbles_at:
            return "Hard to say."
        wrong, right = "15" if "(best)" in case else ("Incorrect", "Correct")
        return right if gold in response else wrong
