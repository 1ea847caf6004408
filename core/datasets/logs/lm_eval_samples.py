"""The question, gold and answer in a line of lm-eval's log, which states none of them outright."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple, Self

from ppcv.core.datasets.cells import parse_collection
from ppcv.core.datasets.columns import GOLD_NAMES
from ppcv.core.datasets.logs.log import LoggedQuestion, Sample, Wording, gold_of, labels_of
from ppcv.core.model.gold import ALL_OF, ANY_OF
from ppcv.core.model.score import Score

# A shorter value, such as a subject or a number, may be in the prompt by chance.
_SHORTEST_QUESTION = 12
_GOLD_COLUMNS = {*GOLD_NAMES, "label", "labels", "answerkey", "solution"}
# What these metrics divide an option's log-likelihood by.
_SIZES: dict[str, Callable[[str], int]] = {"acc_norm": len, "acc_bytes": lambda t: len(t.encode())}
# Near ties can make our pick differ from lm-eval's, so a few scores may contradict a true gold.
_LEAST_AGREEMENT = 0.9


class Request(NamedTuple):
    """A prompt, with the text whose likelihood was asked for, or None if one was generated."""

    prompt: str
    continuation: str | None


@dataclass(frozen=True)
class Line:
    """One document under one filter. `results` has the filtered result of each request."""

    document_id: str
    document: dict[str, Any]
    target: str
    requests: list[Request]
    responses: list[str]
    results: list[Any]
    score: Score

    @classmethod
    def parse(cls, row: dict[str, Any], score: Score) -> Self:
        requests = [
            Request(_prompt_text(each["arg_0"]), text if isinstance(text, str) else None)
            for each in row["arguments"].values()
            for text in [each.get("arg_1")]
        ]
        if not requests:
            raise ValueError("it has no request")
        return cls(
            str(int(row["doc_id"])),
            dict(row["doc"]),
            str(row["target"]),
            requests,
            [str(response) for response in row["resps"][0]],
            list(row["filtered_resps"]),
            score,
        )

    @property
    def options(self) -> list[Request]:
        """The requests that score an option each; none unless the task is multiple choice."""
        if len(self.requests) < 2 or self.requests[0].continuation is None:
            return []
        # A request with no prompt asks for an option's prior.
        return [each for each in self.requests if each.prompt] or self.requests

    @property
    def varies_prompt(self) -> bool:
        """Whether the options are in the prompts, before one continuation, as in WinoGrande."""
        return len({each.continuation for each in self.options}) == 1

    @property
    def whole_choices(self) -> tuple[str, ...]:
        """Each option's continuation, or its whole prompt where that is what varies."""
        texts = (o.prompt if self.varies_prompt else o.continuation or "" for o in self.options)
        return tuple(text.strip() for text in texts)

    @property
    def choices(self) -> tuple[str, ...]:
        return _differing_parts(self.whole_choices) if self.varies_prompt else self.whole_choices


def read_samples(
    lines: Sequence[Line], metric: str, filter_name: str, config: Mapping[str, Any]
) -> list[Sample]:
    """A sample for each line of one task. `config` is the task's, from the results file."""
    if all(line.options for line in lines):
        return _choice_samples(lines, metric)
    steps = [
        step.get("function")
        for each in config.get("filter_list") or ()
        if each["name"] == filter_name
        for step in each["filter"]
    ]
    # A task that scores by its own code, such as IFEval, has the target 0 throughout.
    has_targets = any(
        line.target != "0" or "0" in _leaves(_gold_columns(line.document)) for line in lines
    )
    return [
        _generated_sample(
            line,
            _generated_gold(line, config.get("doc_to_choice")) if has_targets else None,
            is_vote="majority_vote" in steps,
        )
        if line.requests[0].continuation is None
        else _likelihood_sample(line, metric)
        for line in lines
    ]


def _prompt_text(prompt: str | list[str]) -> str:
    """A prompt as text. A chat is logged as a list that holds its messages in JSON."""
    if isinstance(prompt, str):
        return prompt
    return "\n".join(str(turn["content"]) for turn in json.loads(prompt[0]))


def _differing_parts(texts: Sequence[str]) -> tuple[str, ...]:
    """The texts without the words that all of them start and end with."""
    words = [re.findall(r"\w+|\W", text) for text in texts]
    start = min(_shared_length(words), min(map(len, words)) - 1)
    end = _shared_length([each[:start:-1] for each in words])
    return tuple("".join(each[start : len(each) - end]).strip() for each in words)


def _shared_length(lists: Sequence[Sequence[str]]) -> int:
    """The length of the start that all of the lists have in common."""
    return len([*takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))])


def _leaves(value: object) -> Iterator[str]:
    """Every text and number in a nested value, as text."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value).strip()


def _gold_columns(document: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in document.items() if name.lower() in _GOLD_COLUMNS}


def _shown_texts(line: Line, *, without: set[str]) -> list[str]:
    """The document's longer texts that are in the prompt, in the prompt's order."""
    prompt, values = line.requests[0].prompt, line.document.values()
    texts = {text.strip() for text in values if isinstance(text, str) and text != line.target}
    shown = [t for t in texts - without if len(t) >= _SHORTEST_QUESTION and t in prompt]
    whole = [text for text in shown if not any(text in other != text for other in shown)]
    return sorted(whole, key=lambda text: (prompt.rindex(text), text))


def _question(line: Line, gold: str | None) -> LoggedQuestion:
    """The question in the document's own words, so that runs pair whatever their prompts."""
    prompt, choices = line.requests[0].prompt, line.choices
    # An example's answer may be the same text as this question's.
    answers = {line.target.strip(), *choices}
    if texts := _shown_texts(line, without=answers):
        content = sorted(texts)
    else:
        golds = _gold_columns(line.document)
        asked = [value for name, value in line.document.items() if name not in golds]
        content = [text for text in _leaves(asked) if text and text not in choices] or [prompt]
        texts = [text for text in content if any(map(str.isalpha, text))] or [prompt]
    old_text = "\n".join(_shown_texts(line, without=set())) or prompt
    return LoggedQuestion(
        line.document_id,
        Wording("\n".join(texts), choices),
        gold,
        line.document,
        content=Wording("\n".join(content), tuple(sorted(choices))),
        old_content=Wording(old_text, line.whole_choices),
    )


def _generated_gold(line: Line, choices: object) -> str | None:
    """The accepted answers of a generation task. `choices` is its `doc_to_choice`."""
    target, answer = line.target, line.document.get("answer")
    if isinstance(choices, list) and target.isdecimal() and int(target) < len(choices):
        return gold_of(choices[int(target)])
    # DROP's target is the keys of a dict, by mistake. It scores by `answers`, each a list of spans.
    if isinstance(answer, dict) and target == ",".join(answer):
        return gold_of([ALL_OF.join(_leaves(each)) for each in line.document.get("answers", ())])
    # A list of aliases is logged as Python prints it, which JSON's double quotes are not.
    aliases = parse_collection(target)
    return gold_of(aliases if aliases and str(aliases) == target and target[0] == "[" else target)


def _generated_sample(line: Line, gold: str | None, *, is_vote: bool) -> Sample:
    """The response that the filter's answer came from, with the document's score."""
    result, responses = line.results[0], list(line.responses)
    while isinstance(result, list):
        result = result[0] if result else ""
    answer = None if result in ("", "[invalid]") else str(result)
    source = 0
    if answer and len(responses) > 1:
        stated = re.compile(rf"(?s).*(?<!\w){re.escape(answer)}(?!\w)")
        tails = {
            index: len(response) - found.end()
            for index, response in enumerate(responses)
            if (found := stated.match(response))
        }
        # Other filters take the first response. A vote's winner ends one of those that gave it.
        if tails and (is_vote or 0 not in tails):
            source = min(tails, key=tails.__getitem__)
    response = responses.pop(source)
    return Sample(_question(line, gold), response, answer, line.score, repeats=tuple(responses))


def _likelihood_sample(line: Line, metric: str) -> Sample:
    """A sample for which nothing was generated, as when only the target's likelihood is asked."""
    if line.options:
        return _choice_samples([line], metric)[0]
    answer = line.target.strip() if line.score.value else "(another text)"
    return Sample(_question(line, None), "", answer, line.score)


def _choice_samples(lines: Sequence[Line], metric: str) -> list[Sample]:
    """Multiple-choice samples, whose response is the label of the likeliest option."""
    picks = [_pick(line, metric) for line in lines]
    samples = []
    for line, pick, right in zip(lines, picks, _right_options(lines, picks), strict=True):
        labels = labels_of(line.choices)
        gold = ANY_OF.join(labels[index] for index in right) or None
        samples.append(Sample(_question(line, gold), labels[pick], labels[pick], line.score))
    return samples


def _pick(line: Line, metric: str) -> int:
    """The index of the option that the metric takes for the model's answer."""
    choices, size = line.whole_choices, _SIZES.get(metric, lambda _: 1)
    logprobs = [float(result[0]) for result in line.results]
    priors = logprobs[len(choices) :] if metric == "acc_mutual_info" else [0.0] * len(choices)
    odds = [(logprobs[n] - priors[n]) / (size(choice) or 1) for n, choice in enumerate(choices)]
    return odds.index(max(odds))


def _right_options(lines: Sequence[Line], picks: Sequence[int]) -> list[list[int]]:
    """The indexes of each line's right options; none where they cannot be told.

    A target may be an index, an option's text or a placeholder. The log's scores show which.
    """
    if all(marked := [_marked_options(line) for line in lines]):
        return marked
    values = [line.score.value for line in lines]

    def agreement(golds: list[list[int]]) -> float:
        scored = zip(golds, picks, values, strict=True)
        return sum(bool(gold) and (pick in gold) == value for gold, pick, value in scored)

    by_index = [_indexes(line.target, len(line.options)) for line in lines]
    by_text = [[n for n, c in enumerate(x.choices) if c == x.target.strip()][:1] for x in lines]
    best = max(by_index, by_text, key=agreement)
    if agreement(best) >= _LEAST_AGREEMENT * len(lines):
        return best
    if not set(values) <= {0, 1}:
        return [[] for _ in lines]
    return [
        [pick] if value else [1 - pick] * (len(line.options) == 2)
        for line, pick, value in zip(lines, picks, values, strict=True)
    ]


def _marked_options(line: Line) -> list[int]:
    """The options that the document marks with 1 in a list beside them, as TruthfulQA does."""
    for value in line.document.values():
        if isinstance(value, dict) and tuple(_leaves(value.get("choices"))) == line.choices:
            labels = value.get("labels") or ()
            if len(labels) == len(line.choices) and set(labels) <= {0, 1}:
                return [index for index, label in enumerate(labels) if label]
    return []


def _indexes(target: str, count: int) -> list[int]:
    """The index, or list of indexes, that a target spells, where below `count`."""
    if not re.fullmatch(r"\s*\[?\d{1,4}(?:, \d{1,4})*\]?", target):
        return []
    return [index for index in map(int, re.findall(r"\d+", target)) if index < count]
