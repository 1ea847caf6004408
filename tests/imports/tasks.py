"""Run as a script, this has inspect_ai write its logs, a folder for each, with its mock model."""

import re
from collections import Counter

from inspect_ai import Task, eval, eval_set
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, choice, includes, match, mean, scorer
from inspect_ai.solver import multiple_choice

SUMS = [Sample(f"What is {n} plus 10?", target=str(n + 10), metadata={"n": n}) for n in range(1, 5)]
PICKS = [Sample(f"Is it {t}?", choices=["cork", "lead"], target=t) for t in "AAB"]
asked = Counter()


def reply(messages, *_):
    question = messages[-1].text
    asked[question] += 1
    if "Which is" in question:
        text = "ANSWER: " + re.search(r"(\w)\) red", question)[1]
    elif "cork" in question:
        text = "ANSWER: A"
    elif "plus" not in question:
        text = "Done."
    else:
        n = int(question.split()[2])
        is_wrong = n == 4 or (n == 3 and asked[question] == 2)
        text = f"The answer is {n + 10 + is_wrong}" + ", from 2 numbers." * (n == 2)
    output = ModelOutput.from_content("model", text)
    output.usage = ModelUsage(input_tokens=7, output_tokens=3, total_tokens=10)
    return output


@scorer(metrics={"*": [mean()]})
def checks():
    async def score(state, target):
        odd = state.sample_id % 2
        return Score(value={"passes": odd, "part": "P", "steps": 5, "mood": "fine"})

    return score


@scorer(metrics=[mean()])
def fragile():
    async def score(state, target):
        if state.sample_id == 2:
            raise RuntimeError("the sandbox died")
        return Score.unscored() if state.sample_id == 3 else Score(value="C")

    return score


def shuffled(seed):
    options = ["red", "tall", "slow", "wet"]
    asks = MemoryDataset([Sample(f"Which is hue {n}?", options[:], "A") for n in range(6)])
    asks.shuffle_choices(seed)
    return Task(asks, solver=multiple_choice(), scorer=choice())


model = get_model("mockllm/model", custom_outputs=reply)
for name, task, options in (
    ("sums", Task(SUMS, scorer=[match(numeric=True), includes()]), {"log_format": "json"}),
    ("epochs", Task(SUMS, scorer=match(numeric=True), epochs=3), {}),
    ("picks", Task(PICKS, solver=multiple_choice(), scorer=choice()), {}),
    ("shuffled-1", shuffled(1), {}),
    ("shuffled-2", shuffled(2), {"metadata": {"step": 1000, "api_key": "hush"}}),
    ("agent", Task([Sample("Find the flag.") for _ in range(4)], scorer=checks()), {}),
    ("fragile", Task(SUMS, scorer=fragile(), fail_on_error=False), {}),
    ("bare", Task(SUMS, scorer=match()), {"log_samples": False}),
):
    asked.clear()
    eval(task, model, log_dir=name, display="none", **options)

tasks = [
    Task(SUMS, scorer=match(numeric=True), name="sums"),
    Task(PICKS, solver=multiple_choice(), scorer=choice(), name="picks"),
]
asked.clear()
eval_set(tasks, "set", model=model, display="none")
