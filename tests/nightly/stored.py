"""Runs written straight into a store, for tests that need exact results and no model."""

import json
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from operator import or_
from statistics import fmean as mean

from ppcv.core.gate import GatedSet, Reference, Rules, judge
from ppcv.core.model.keys import new_attempt_id, question_key
from ppcv.core.model.settings import Settings
from ppcv.core.store.tables import frame_of

_ANSWERS = {"correct": "1", "wrong": "2"}
_ASKED = ("passage", "labels", "choices", "kind", "scored_by", "is_excluded")
_MEASURED = ("generated_tokens", "finish_reason", "latency", "retries")


def flipping(*, both=0, broken=0, fixed=0, neither=0):
    """Questions for a base run and for a new one, with these counts of paired outcomes."""
    pairs = [("correct", "correct")] * both + [("correct", "wrong")] * broken
    pairs += [("wrong", "correct")] * fixed + [("wrong", "wrong")] * neither
    return [[{"cot": pair[side]} for pair in pairs] for side in (0, 1)]


def add_run(database, run_id, questions, **record):
    """A question may give id, text, gold, cot and the main method (verdicts), answer, path,
    score, scores (further ones, by name), attempt (to reuse), samples (whether each of the main
    method's is right), wordings (the same, the original first), columns (of its file),
    and any of _ASKED and _MEASURED.

    A path is a list of tokens, or of (token, probability). Returns the paths' attempt ids.
    """
    tables = defaultdict(list)
    _add_run(tables, run_id, questions, **record)
    _store(database, tables)
    return [call["attempt_id"] for call in tables["calls"]]


def add_runs(database, questions_by_run, **record):
    tables = defaultdict(list)
    for run_id, questions in questions_by_run.items():
        _add_run(tables, run_id, questions, **record)
    _store(database, tables)


def judge_sets(database, sets, *, name="a", margins=(), stopped=(), **rules):
    """Store each set's base and new questions as runs, and judge them as one model's."""
    runs = {}
    for entry, sides in sets.items():
        for side, questions in zip(("base", "new"), sides, strict=True):
            texts = ({"text": f"{entry} {number}?"} for number in range(len(questions)))
            runs[f"{name}-{side}-{entry}"] = list(map(or_, texts, questions))
    add_runs(database, runs, main="cot")
    gated = [GatedSet(f"s/{each}", f"{name}-new-{each}", dict(margins).get(each)) for each in sets]
    base = Reference("baseline", {f"s/{each}": [f"{name}-base-{each}"] for each in sets})
    return judge(database, "s", gated, [base], Rules(**rules), stopped=stopped)


def _store(database, tables):
    with database.write() as connection:
        for table, rows in tables.items():
            connection.register("arrivals", frame_of(table, rows).to_arrow())
            connection.execute(f"insert into store.{table} select * from arrivals")


def _add_run(tables, run_id, questions, *, main="ppcv", settings=None, days_old=0, **record):
    moment = datetime.now(UTC) - timedelta(days=days_old)
    run = {"run_id": run_id, "status": "complete", "model": "m", "model_id": "m1", "dataset": "d"}
    run |= {"question_count": len(questions), "fingerprint": run_id, "release": "0"}
    run |= {"rule_version": 1, "grader_version": "1", "started_at": moment, "finished_at": moment}
    run |= {"settings": json.dumps(Settings(**settings or {}).model_dump(mode="json")), **record}
    tables["runs"].append(run)
    budget = "samples" if any("samples" in question for question in questions) else None
    tables["methods"] += [
        {"run_id": run_id, "method": name, "stages": [], "stops_early": False}
        | {"is_plain": name == "cot", "is_main": name == main, "has_grid": name == "ppcv"}
        | {"rule": "likelihood" if name == "likelihood" else "path"}
        | {"budget": budget if name == main else None}
        for name in {"cot", main}
    ]
    for ordinal, question in enumerate(questions):
        _add_question(tables, run_id, ordinal, question, main)


def _add_question(tables, run_id, ordinal, question, main):
    own = {"run_id": run_id, "question_id": question.get("id", f"q{ordinal}")}
    text, gold = question.get("text", f"Question {ordinal}?"), question.get("gold", "1")
    key = question_key(text, None)
    tables["questions"].append(
        own
        | {"ordinal": ordinal, "question_key": key, "question": text, "gold": gold}
        | {"extra": json.dumps(question.get("columns", {}))}
        | {"is_excluded": False, "is_over_budget": False}
        | {name: question[name] for name in _ASKED if name in question}
    )
    costs = {"generated_tokens": 1, "prompt_tokens": 1, "is_retokenized": False, "seconds": 0}
    for method in {"cot", main}:
        verdict = question.get(method, question.get("cot", "correct"))
        tables["verdicts"].append(
            own
            | {"method": method, "verdict": verdict, **costs}
            | {"answer": question.get("answer", _ANSWERS.get(verdict))}
            | {
                "is_correct": (gold or question.get("score")) and verdict == "correct",
                "paraphrases": 0,
            }
            | {"score": _score(question, method), "scores": _named_scores(question, verdict)}
        )
    tables["responses"] += [
        own
        | {"method": main, "branch": number, "variant": 0, "text": "", "is_correct": is_right}
        | {"finish_reason": "eos", "prefix_tokens": 0, **costs}
        for number, is_right in enumerate(question.get("samples", ()))
    ]
    for variant, is_right in enumerate(question.get("wordings", ())):
        wording = {"variant": variant, "text": f"{text} {question.get('reworded', '')}{variant}"}
        tables["paraphrases"] += [own | wording | {"attempt": 0, "source": ""}] * (variant > 0)
        tables["responses"].append(
            own
            | {"method": main, "branch": 0, "variant": variant, "text": "", "is_correct": is_right}
            | costs
        )
    measured = {name: question[name] for name in _MEASURED if name in question}
    if "path" not in question and not measured:
        return
    path = [step if isinstance(step, tuple) else (step, 0.5) for step in question.get("path", "a")]
    tables["responses"].append(
        own
        | {"method": "cot", "branch": 0, "variant": 0, "text": "".join(token for token, _ in path)}
        | {"finish_reason": "eos", "prefix_tokens": 0, **costs, **measured}
        | {"answer": question.get("answer", _ANSWERS.get(question.get("cot", "correct")))}
    )
    attempt = {"attempt_id": question.get("attempt") or new_attempt_id(), "stage": "solve"}
    tables["calls"].append(own | attempt | costs | {"operation": "generate", "is_cached": False})
    if "attempt" not in question:
        names = {"cache_key": key, "question_key": key, "model_id": "m1"}
        tables["attempts"].append(own | attempt | costs | names | measured)
        tables["tokens"] += [
            attempt | {"token_index": index, "token_id": 0, "token": token, "probability": p}
            for index, (token, p) in enumerate(path)
        ]


def _score(question, method):
    return mean(question["wordings"]) if method == "all-wordings" else question.get("score")


def _named_scores(question, verdict):
    scores = {"correct": verdict == "correct", **question.get("scores", {})}
    named = [{"name": name, "value": float(value)} for name, value in scores.items()]
    return named if "scores" in question else None
