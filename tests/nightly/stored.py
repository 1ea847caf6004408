"""Runs written straight into a store, for tests that need exact results and no model."""

import json
from datetime import UTC, datetime, timedelta

from ppcv.core.model.keys import new_attempt_id, question_key
from ppcv.core.model.settings import Settings
from ppcv.core.store.tables import frame_of

_ANSWERS = {"correct": "1", "wrong": "2"}


def flipping(*, both=0, broken=0, fixed=0, neither=0):
    """Questions for a base run and for a new one, with these counts of paired outcomes."""
    pairs = [("correct", "correct")] * both + [("correct", "wrong")] * broken
    pairs += [("wrong", "correct")] * fixed + [("wrong", "wrong")] * neither
    return [[{"cot": pair[side]} for pair in pairs] for side in (0, 1)]


def add_run(database, run_id, questions, *, main="ppcv", settings=None, days_old=0, **record):
    """A question may give id, text, gold, cot and the main method (verdicts), answer, path,
    score, attempt (to reuse), and samples (whether each of the main method's is right).

    A path is a list of tokens, or of (token, probability). Returns the paths' attempt ids.
    """
    moment = datetime.now(UTC) - timedelta(days=days_old)
    run = {"run_id": run_id, "status": "complete", "model": "m", "model_id": "m1", "dataset": "d"}
    run |= {"question_count": len(questions), "fingerprint": run_id, "release": "0"}
    run |= {"rule_version": 1, "grader_version": "1", "started_at": moment, "finished_at": moment}
    run |= {"settings": json.dumps(Settings(**settings or {}).model_dump(mode="json")), **record}
    tables = {t: [] for t in ("questions", "verdicts", "responses", "calls", "attempts", "tokens")}
    budget = "samples" if any("samples" in question for question in questions) else None
    tables["methods"] = [
        {"run_id": run_id, "method": name, "rule": "path", "stages": [], "stops_early": False}
        | {"is_plain": name == "cot", "is_main": name == main, "has_grid": name == "ppcv"}
        | {"budget": budget if name == main else None}
        for name in {"cot", main}
    ]
    for ordinal, question in enumerate(questions):
        _add_question(tables, run_id, ordinal, question, main)
    with database.write() as connection:
        for table, rows in {"runs": [run], **tables}.items():
            connection.register("arrivals", frame_of(table, rows).to_arrow())
            connection.execute(f"insert into store.{table} select * from arrivals")
    return [call["attempt_id"] for call in tables["calls"]]


def _add_question(tables, run_id, ordinal, question, main):
    own = {"run_id": run_id, "question_id": question.get("id", f"q{ordinal}")}
    text, gold = question.get("text", f"Question {ordinal}?"), question.get("gold", "1")
    key = question_key(text, None)
    tables["questions"].append(
        own
        | {"ordinal": ordinal, "question_key": key, "question": text, "gold": gold, "extra": "{}"}
        | {"is_excluded": False, "is_over_budget": False}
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
            | {"score": question.get("score")}
        )
    tables["responses"] += [
        own
        | {"method": main, "branch": number, "variant": 0, "text": "", "is_correct": is_right}
        | {"finish_reason": "eos", "prefix_tokens": 0, **costs}
        for number, is_right in enumerate(question.get("samples", ()))
    ]
    if "path" not in question:
        return
    path = [step if isinstance(step, tuple) else (step, 0.5) for step in question["path"]]
    tables["responses"].append(
        own
        | {"method": "cot", "branch": 0, "variant": 0, "text": "".join(token for token, _ in path)}
        | {"finish_reason": "eos", "prefix_tokens": 0, **costs}
    )
    attempt = {"attempt_id": question.get("attempt") or new_attempt_id(), "stage": "solve"}
    tables["calls"].append(own | attempt | costs | {"operation": "generate", "is_cached": False})
    if "attempt" not in question:
        names = {"cache_key": key, "question_key": key, "model_id": "m1"}
        tables["attempts"].append(own | attempt | costs | names)
        tables["tokens"] += [
            attempt | {"token_index": index, "token_id": 0, "token": token, "probability": p}
            for index, (token, p) in enumerate(path)
        ]
