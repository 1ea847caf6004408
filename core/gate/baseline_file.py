"""Baselines in a JSON Lines file that can be committed, for a gate on another machine.

The first line has the format's version and the entries' names. Each entry then has a line for its
run, a line for each question, and a last line with its calls' costs and a checksum. Ids, times and
latencies are only in those two lines, so a question's line changes only when its results do.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ppcv.core.datasets.formats import read_bytes
from ppcv.core.model.errors import InputError
from ppcv.core.model.keys import new_attempt_id
from ppcv.core.model.run import RunInfo
from ppcv.core.model.score import CORRECT, Score
from ppcv.core.model.settings.hidden import hide_extra_bodies
from ppcv.core.model.settings.prompts import Prompts
from ppcv.core.model.stages import SOLVE
from ppcv.core.model.whole_files import replacing
from ppcv.core.store import Database
from ppcv.core.store.run_copies import Tables, add_run, read_gated_rows
from ppcv.core.store.runs import find_run
from ppcv.core.store.tables import frame_of

# Raise this when a line changes in a way that an earlier release would misread.
FORMAT = 1

Json = dict[str, Any]

_MARK = "ppcv_baseline"
_REMEDY = "Restore it from version control, or write it again with `ppcv baseline --out`."
_CONFLICT = re.compile(rb"^(?:<{7}|>{7})", re.MULTILINE)
_RUN_COLUMNS = (
    *("run_id", "tag", "model", "model_id", "dataset", "dataset_revision", "release", "served"),
    *("rule_version", "grader_version", "rule", "meta", "started_at", "finished_at"),
)
_MODEL_COLUMNS = ("model_id", "engine", "name", "revision", "adapter", "version")
_CALL_COLUMNS = (
    *("question_id", "branch", "variant", "is_cached", "prompt_tokens", "generated_tokens"),
    "seconds",
)
_ATTEMPT_COLUMNS = ("latency", "retries")
# Left out of a question's line: what no comparison reads, or what is noise from run to run.
_LEFT_OUT = {
    *("run_id", "ordinal", "fork_limit", "template_values", "example_turns", "probability"),
    *("agrees", "keeps_initial"),
}
# Columns that are written only where they differ from these values.
_DEFAULTS: dict[str, Json] = {
    "questions": {
        "is_excluded": False,
        "is_over_budget": False,
        "is_multi_select": False,
        "is_scored": True,
        "extra": "{}",
    },
    "verdicts": {"is_bound": False, "paraphrases": 0},
    "responses": {"variant": 0, "is_retokenized": False},
}
# Many questions may share one of these. Only the first has it, and the others name that question.
_SHARED_COLUMNS = ("passage", "system_turn", "earlier_turns", "tools", "labels")
# Longer values, such as worked solutions, are no slices.
_LONGEST_COLUMN = 200


class BaselineRun(NamedTuple):
    """A run, and the suite entry whose baseline it was when the file was written."""

    entry: str
    run: RunInfo


def write_baseline_file(database: Database, baselines: Sequence[BaselineRun], path: Path) -> None:
    """Write these runs to `path`, whole or not at all. Runs of one entry keep their order."""
    path = path.expanduser()
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"A baseline file is JSON Lines, so end {path} in .jsonl.")
    if not baselines:
        raise InputError("There is no baseline to write. Run a night first, or name a run.")
    if path.is_file() and path.stat().st_size and not is_baseline_file(path):
        raise InputError(f"{path} is not a baseline file, and would be lost. Choose another name.")
    ordered = sorted(baselines, key=lambda baseline: baseline.entry)
    lines = [_text({_MARK: FORMAT, "entries": [entry for entry, _ in ordered]})]
    for entry, run in ordered:
        if run.status != "complete" or run.is_mixed:
            fault = "mixes two models" if run.is_mixed else f"is {run.status}"
            raise InputError(f"Run {run.label} {fault}. Choose a complete run as the baseline.")
        records = list(_records(entry, run, read_gated_rows(database, run.run_id)))
        records[-1]["sha256"] = _checksum(records)
        lines += map(_text, records)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. It is as it was.") from error


def is_baseline_file(path: Path) -> bool:
    """Whether the file starts as a baseline file does, even if a merge conflict comes first."""
    try:
        with path.expanduser().open("rb") as file:
            return f'"{_MARK}"'.encode() in file.read(512).replace(b"\0", b"")
    except OSError:
        return False


def entries_in_baseline_file(path: Path) -> list[str]:
    """The entries that a file has baselines of. Empty if it is missing or damaged."""
    try:
        return [entry for entry, _ in _read_entries(path)]
    except InputError:
        return []


def import_baseline_file(
    database: Database,
    path: Path,
    *,
    tag: str | None = None,
    meta: Mapping[str, str] | None = None,
) -> list[BaselineRun]:
    """Store the file's runs, unless they are stored already, and return them.

    Each is tagged FILE:ENTRY. With `tag`, a lone run has that tag, and several have TAG:ENTRY.
    """
    tables = []
    for entry, records in _read_entries(path):
        try:
            tables.append((entry, _tables(records, path, meta or {})))
        except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
            cause = f"{path} has rows of {entry} that ppcv did not write."
            raise InputError(f"{cause} {_REMEDY}") from error
    baselines = []
    for entry, rows in tables:
        added = add_run(database, rows, tag=f"{tag}:{entry}" if tag and len(tables) > 1 else tag)
        baselines.append(BaselineRun(entry, find_run(database, added.run_id)))
    return baselines


def _text(record: Json) -> str:
    """A record as one line. Python's splitlines and some editors also break at these characters."""
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _checksum(records: Sequence[Json]) -> str:
    """A digest of the records' content, whatever the file's line ends, spacing and key order."""
    return hashlib.sha256(json.dumps(records, sort_keys=True).encode()).hexdigest()


def _records(entry: str, run: RunInfo, tables: Tables) -> Iterator[Json]:
    """One entry's lines, without the checksum."""
    stored = tables["runs"].with_columns(pl.col(pl.Datetime).dt.convert_time_zone("UTC"))
    facts = stored.select(_RUN_COLUMNS).with_columns(pl.col(pl.Datetime).dt.to_string("%+"))
    yield {
        "entry": entry,
        "run": facts.row(0, named=True),
        "model": tables["models"].select(_MODEL_COLUMNS).row(0, named=True),
        "settings": _settings(run, set(tables["questions"]["kind"])),
        "methods": tables["methods"].drop("run_id").to_dicts(),
    }
    yield from _question_records(tables, has_scorer=bool(run.settings.get("scorer")))
    calls = tables["calls"].join(
        tables["attempts"].select("attempt_id", *_ATTEMPT_COLUMNS),
        on="attempt_id",
        how="left",
        maintain_order="left",
    )
    rounded = calls.select(*_CALL_COLUMNS, *_ATTEMPT_COLUMNS).with_columns(
        pl.col(pl.Float64).round(5)
    )
    yield {"calls": rounded.to_dict(as_series=False)}


def _settings(run: RunInfo, kinds: Collection[str]) -> Json:
    """The run's settings without secrets, the database's path, or default prompts it never used."""
    settings, defaults = hide_extra_bodies(run.settings), Prompts().model_dump(mode="json")
    prompts = {
        name: prompt
        for name, prompt in settings.get("prompts", {}).items()
        if name in kinds or prompt != defaults.get(name)
    }
    return {name: settings[name] for name in settings if name != "db"} | {"prompts": prompts}


def _question_records(tables: Tables, *, has_scorer: bool) -> Iterator[Json]:
    """A record for each question, with its verdicts and responses nested in it."""
    verdicts, responses = (_by_question(tables, name) for name in ("verdicts", "responses"))
    first_with: dict[tuple[str, str], str] = {}
    for question in tables["questions"].iter_rows(named=True):
        question_id = question["question_id"]
        # Only a scorer reads a question's whole row.
        if not has_scorer:
            columns = json.loads(question["extra"]).items()
            short = {name: value for name, value in columns if len(str(value)) <= _LONGEST_COLUMN}
            question |= {"extra": _text(short), "used_columns": None}
        record = _without_defaults(question, "questions")
        if record.pop("file_gold", None) != question["gold"]:
            record["file_gold"] = question["file_gold"]
        for name in _SHARED_COLUMNS:
            if len(value := str(record.get(name))) > _LONGEST_COLUMN:
                first = first_with.setdefault((name, value), question_id)
                record[name] = record[name] if first == question_id else {"same_as": first}
        yield record | {
            "verdicts": verdicts[question_id],
            "responses": _merge_equal(responses[question_id]),
        }


def _by_question(tables: Tables, table: str) -> dict[str, list[Json]]:
    """A table's rows as records, grouped by question id."""
    rows = defaultdict(list)
    for row in tables[table].iter_rows(named=True):
        rows[row.pop("question_id")].append(_without_defaults(row, table))
    return rows


def _defaults(row: Json, table: str) -> Json:
    """The values that a row has unless its record says otherwise."""
    if row.get("is_correct") is None:
        return _DEFAULTS[table]
    value = float(row["is_correct"])
    return _DEFAULTS[table] | {"score": value, "scores": [Score(CORRECT, value)._asdict()]}


def _without_defaults(row: Json, table: str) -> Json:
    defaults = _defaults(row, table)
    return {
        name: value
        for name, value in row.items()
        if name not in _LEFT_OUT and value != defaults.get(name)
    }


def _merge_equal(responses: list[Json]) -> list[Json]:
    """Samples that differ only in their `branch` as one record, with a list of `branches`."""
    merged: dict[str, Json] = {}
    for response in responses:
        branch = response.pop("branch")
        merged.setdefault(_text(response), response | {"branches": []})["branches"].append(branch)
    return list(merged.values())


def _read_entries(path: Path) -> list[tuple[str, list[Json]]]:
    """Each run's entry and records, once they are known to be whole and unchanged."""
    header, *records = _read_records(path)
    if isinstance(header.get(_MARK), int) and header[_MARK] > FORMAT:
        raise InputError(
            f"{path} is of format {header[_MARK]}, and this release reads up to {FORMAT}. "
            "Upgrade ppcv."
        )
    entries = []
    start = 0
    for end, record in enumerate(records, 1):
        if "sha256" in record:
            checksum, own = record.pop("sha256"), records[start:end]
            if checksum != _checksum(own) or "entry" not in own[0]:
                name = own[0].get("entry", "an entry")
                raise InputError(
                    f"{path} was edited: {name} does not match its checksum. {_REMEDY}"
                )
            entries.append((own[0]["entry"], own))
            start = end
    if start < len(records) or not entries:
        raise InputError(f"{path} is cut short: its last entry has no end. {_REMEDY}")
    if header.get("entries") != [entry for entry, _ in entries] or header.get(_MARK) != FORMAT:
        raise InputError(
            f"{path} is cut short or was edited: it does not hold the entries that its first line "
            f"lists. {_REMEDY}"
        )
    return entries


def _read_records(path: Path) -> list[Json]:
    """The file's lines as JSON objects, or an InputError that says how it is damaged."""
    data = read_bytes(path)
    if conflict := _CONFLICT.search(data):
        number = data.count(b"\n", 0, conflict.start()) + 1
        raise InputError(
            f"{path} has a merge conflict at line {number}. Keep one side's whole file, as with "
            "`git checkout --theirs`, or write it again with `ppcv baseline --out`."
        )
    if data.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer, not the baseline. Run `git lfs pull`.")
    if not is_baseline_file(path):
        raise InputError(f"{path} is not a baseline file: its first line lacks {_MARK}. {_REMEDY}")
    records = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            records += [{**json.loads(line.decode("utf-8-sig"))}] if line.strip() else []
        except UnicodeDecodeError as error:
            raise InputError(
                f"{path}, line {number} is not UTF-8: it is cut short, or was saved in another "
                f"encoding. {_REMEDY}"
            ) from error
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number} is no JSON object: it is cut short or was edited. {_REMEDY}"
            ) from error
    return records


def _tables(records: Sequence[Json], path: Path, meta: Mapping[str, str]) -> Tables:
    """One entry's records as rows of the store."""
    head, *questions, tail = records
    now = datetime.now(UTC)
    run = head["run"] | {
        "status": "complete",
        "is_mixed": False,
        "tag": f"{path.name}:{head['entry']}",
        "meta": json.dumps({**json.loads(head["run"]["meta"] or "{}"), **meta}),
        "settings": json.dumps(head["settings"]),
        "question_count": len(questions),
        "fingerprint": _checksum(records),
        "baseline_file": path.name,
        "cost_stages": [SOLVE.name] if tail["calls"]["question_id"] else [],
        "started_at": datetime.fromisoformat(head["run"]["started_at"]),
        "finished_at": datetime.fromisoformat(head["run"]["finished_at"]),
        "tokens_dropped_at": now,
    }
    rows = _question_rows(questions)
    keys = {question["question_id"]: question["question_key"] for question in questions}
    # A row serves as both the call and its attempt, which has no cache key and so is never reused.
    calls = [
        call
        | {"attempt_id": new_attempt_id(), "stage": SOLVE.name, "operation": "generate"}
        | {"is_retokenized": False, "model_id": run["model_id"]}
        | {"question_key": keys[call["question_id"]]}
        for call in pl.DataFrame(tail["calls"], strict=False).iter_rows(named=True)
    ]
    rows |= {
        "runs": [run],
        "models": [head["model"] | {"canaries": "[]", "created_at": now}],
        "methods": head["methods"],
        "calls": calls,
        "attempts": calls,
    }
    return {table: frame_of(table, own) for table, own in rows.items()}


def _question_rows(records: Sequence[Json]) -> dict[str, list[Json]]:
    """The rows of questions, verdicts and responses that the questions' lines hold."""
    by_id = {record["question_id"]: record for record in records}
    rows: dict[str, list[Json]] = {table: [] for table in _DEFAULTS}
    for ordinal, record in enumerate(records):
        shared = {
            name: by_id[record[name]["same_as"]][name]
            for name in _SHARED_COLUMNS
            if isinstance(record.get(name), dict)
        }
        own = {"question_id": record["question_id"]}
        place = {"ordinal": ordinal, "file_gold": record.get("gold")}
        rows["questions"].append(_DEFAULTS["questions"] | place | record | shared)
        rows["verdicts"] += [
            _defaults(each, "verdicts") | own | each for each in record["verdicts"]
        ]
        rows["responses"] += [
            _defaults(each, "responses") | own | each | {"branch": branch}
            for each in record["responses"]
            for branch in each["branches"]
        ]
    return rows
