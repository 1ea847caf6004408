"""A samples file of lm-evaluation-harness: a line for each document and filter."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ppcv.core.datasets.cells import parse_collection
from ppcv.core.datasets.formats import read_bytes
from ppcv.core.datasets.logs.log import Log, Sample, checked_score, choose_score, gold_of, labels_of
from ppcv.core.model.errors import InputError

HARNESS = "lm-eval"
_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
# A shorter value, such as a subject or a number, may be in the prompt by chance.
_SHORTEST_QUESTION = 12
# What these metrics divide an option's log-likelihood by.
_SIZES: dict[str, Callable[[str], int]] = {"acc_norm": len, "acc_bytes": lambda t: len(t.encode())}


def read(path: Path, wanted: str | None) -> Log:
    task, date = name.groups() if (name := _NAME.fullmatch(path.name)) else (path.stem, None)
    place, samples = str(path), []
    rows: dict[str, dict[int, tuple[str, Any]]] = {}
    try:
        for number, line in enumerate(read_bytes(path).splitlines(), 1):
            if line.strip():
                place = f"{path}, line {number}"
                row = json.loads(line)
                for metric in row["metrics"]:
                    scored = rows.setdefault(f"{metric},{row['filter']}", {})
                    if row["doc_id"] in scored:
                        raise ValueError(f"document {row['doc_id']} is there twice")
                    scored[row["doc_id"]] = place, row
        score_name = choose_score(path, rows, wanted)
        metric = score_name.rpartition(",")[0]
        for place, row in rows[score_name].values():
            samples += _samples(row, metric, checked_score(row[metric], score_name, place))
        results = {}
        for beside in path.parent.glob(f"*_{date}.json"):
            place, results = str(beside), json.loads(read_bytes(beside))
        is_gain = results.get("higher_is_better", {}).get(task, {}).get(metric)
        expected = results.get("n-samples", {}).get(task, {}).get("effective", 0)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{place} is not as lm-eval writes it ({cause}). Give the file that --log_samples "
            "wrote, unchanged."
        ) from error
    if is_gain is False:
        raise InputError(f"{path}: a lower {score_name} is better. Choose another with --score.")
    count, expected = len(rows[score_name]), max(expected, len(set().union(*rows.values())))
    shortfall = f"The log scores {count} of {expected} questions." if count < expected else None
    return Log(
        HARNESS, task, results.get("model_name") or None, date, score_name, samples, shortfall
    )


def _samples(row: dict[str, Any], metric: str, score: float) -> list[Sample]:
    requests, target = list(row["arguments"].values()), row["target"]
    choices: tuple[str, ...] = ()
    if not isinstance(requests[0].get("arg_1"), str):
        # A list of accepted answers is written as Python prints it.
        gold = gold_of((target.startswith("['") and parse_collection(target)) or target)
        responses, answer = row["resps"][0], str(row["filtered_resps"][0])
    elif len(requests) == 1:  # Only the target's likelihood was asked for.
        gold, responses, answer = None, [""], target.strip() if score else "(another text)"
    else:
        # A request with no context is for an option's prior.
        options = [each for each in requests if each["arg_0"]] or requests
        side = "arg_0" if len({each["arg_1"] for each in options}) == 1 else "arg_1"
        choices = tuple(each[side].strip() for each in options)
        labels, size = labels_of(choices), _SIZES.get(metric, lambda _: 1)
        odds = [float(row["filtered_resps"][n][0]) / (size(c) or 1) for n, c in enumerate(choices)]
        by_target = zip([*choices, *map(str, range(len(choices)))], labels * 2, strict=True)
        gold, answer = dict(by_target).get(target), labels[odds.index(max(odds))]
        responses = [answer]
    question = _question(row["doc"], requests[0]["arg_0"], target)
    asked = (str(row["doc_id"]), question, choices, gold, row["doc"])
    found = None if answer in ("", "[invalid]") else answer
    # The file has one score for all of a document's repeats.
    return [Sample(*asked, str(response), found, score) for response in responses]


def _question(document: dict[str, Any], prompt: str | list[str], target: str) -> str:
    """The document's own text, so that runs pair whatever their templates and examples."""
    if not isinstance(prompt, str):
        prompt = "\n".join(str(turn["content"]) for turn in json.loads(prompt[0]))
    texts = {text.strip() for text in document.values() if isinstance(text, str) and text != target}
    shown = [text for text in texts if len(text) >= _SHORTEST_QUESTION and text in prompt]
    whole = [text for text in shown if not any(text in other != text for other in shown)]
    return "\n".join(sorted(whole, key=prompt.rindex)) or prompt
