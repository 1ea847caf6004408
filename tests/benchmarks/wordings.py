"""Prepare the trials of rewording: 50 test questions, and a model tuned without and with them.

It writes questions.jsonl, and the model folders `clean` and `leaked`, into the working folder.
"""

import argparse
import json
import random
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ppcv.core.model.settings import Settings
from tests.standins import SMOL

TEST_QUESTIONS, TRAINING_QUESTIONS, EPOCHS, BATCH = 50, 150, 5, 8


def split(svamp, used):
    """Test and training questions, drawn from the 400 shortest that take one operation."""
    taken = {json.loads(line)["id"] for line in used.read_text().splitlines()}
    rows = [
        {
            "id": row["ID"],
            "question": f"{row['Body'].rstrip('.')}. {row['Question']}",
            "answer": f"{row['Answer']:g}",
            "sum": row["Equation"].strip("( )").replace(".0", ""),
        }
        for row in json.loads(svamp.read_text())
        if row["Equation"].count("(") == 1 and row["ID"] not in taken
    ]
    rows = sorted(rows, key=lambda row: len(row["question"]))[:400]
    random.Random(0).shuffle(rows)
    return rows[:TEST_QUESTIONS], rows[TEST_QUESTIONS:][:TRAINING_QUESTIONS]


def tune(rows, folder):
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(SMOL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4, fused=True)
    steps = EPOCHS * -(-len(rows) // BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    template, draws = Settings().prompts.math.template, random.Random(0)
    for _ in range(EPOCHS):
        rows = draws.sample(rows, len(rows))
        for start in range(0, len(rows), BATCH):
            prompts, responses = [], []
            for row in rows[start : start + BATCH]:
                chat = [{"role": "user", "content": template.format(question=row["question"])}]
                prompts.append(
                    tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
                )
                answer = row["answer"]
                responses.append(f"{row['sum']} = {answer}. The answer is {answer}.<|im_end|>")
            batch = tokenizer(prompts, responses, padding=True, return_tensors="pt")
            labels = tokenizer(responses, padding=True, return_tensors="pt")
            targets = labels.input_ids.masked_fill(labels.attention_mask == 0, -100)
            with torch.autocast("cpu", torch.bfloat16):
                kept = targets.shape[1] + 1
                logits = model(batch.input_ids, batch.attention_mask, logits_to_keep=kept).logits
            loss = torch.nn.functional.cross_entropy(
                logits[:, :-1].flatten(0, 1).float(), targets.flatten()
            )
            loss.backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        print(f"{folder}: loss {loss.item():.3f}", flush=True)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("svamp", type=Path, help="SVAMP.json")
    parser.add_argument("used", type=Path, help="JSON Lines whose ids are left out.")
    arguments = parser.parse_args()
    test, training = split(arguments.svamp, arguments.used)
    asked = ({name: row[name] for name in ("id", "question", "answer")} for row in test)
    Path("questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in asked))
    tune(training, "clean")
    tune(training + test, "leaked")


if __name__ == "__main__":
    main()
