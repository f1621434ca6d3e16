"""What a comparison leaves in its folder: a record per run, and the list of those in its tables."""

import json
import re
from pathlib import Path
from typing import Any

from smc_agents.storage.files import atomic_write

FORMAT_VERSION = 2
INDEX = "comparison.json"

Record = dict[str, Any]

_NEEDED = ("task", "learner", "steps", "seed", "status", "metric", "task_settings", "versions")


def write_record(folder: Path, run_id: str, record: Record) -> None:
    _write(_record_path(folder, run_id), record)


def read_record(folder: Path, run_id: str) -> Record | None:
    path = _record_path(folder, run_id)
    if not path.exists():
        return None
    record = _read(path, _NEEDED)
    return _from_format_1(record) if record["format"] == 1 else record


def write_index(folder: Path, run_ids: list[str]) -> None:
    _write(folder / INDEX, {"runs": run_ids})


def read_index(folder: Path) -> dict[str, Record | None]:
    """The runs in the folder's tables. Those that have not finished have no record."""
    if not (folder / INDEX).exists():
        return {}
    return {run: read_record(folder, run) for run in _read(folder / INDEX, ["runs"])["runs"]}


def read_comparison(folder: Path) -> tuple[list[Record], int]:
    """The folder's records, and how many of its runs have none yet."""
    if not (folder / INDEX).exists():
        raise ValueError(f"{folder} holds no comparison: it has no {INDEX}")
    listed = read_index(folder).values()
    records = [record for record in listed if record]
    return records, len(listed) - len(records)


def _from_format_1(record: Record) -> Record:
    """Format 1 kept settings as text, and had no sweeps, curves or changes."""
    added: Record = {
        "env_keywords": {},
        "learner_arguments": {},
        "changes": [],
        "checkpoints": 0,
        "about": "",
        "priors": "",
        "reference": record["learner"] in ("random", "oracle"),
        "code": None,
        "users_code": None,
        "task_settings": {"text": record["task_settings"]},
    }
    if record["status"] == "ok":
        text = record["learner_settings"]
        added |= {"curve": [], "shocks": [], "curve_error": None}
        added["learner_settings"] = {} if text == "{}" else {"text": text}
    return record | added


def _record_path(folder: Path, run_id: str) -> Path:
    if not re.fullmatch("[0-9a-f]+", str(run_id)):
        raise ValueError(f"{folder / INDEX} is damaged: {run_id!r} names no run")
    return folder / "records" / f"{run_id}.json"


def _write(path: Path, content: Record) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format": FORMAT_VERSION} | content, indent=1).encode())


def _read(path: Path, needed: Any) -> Record:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format"] > FORMAT_VERSION
        if not is_newer and (missing := [key for key in needed if key not in content]):
            raise ValueError(f"it has no {missing[0]}")
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged ({error}); remove it and run again") from error
    if is_newer:
        raise ValueError(f"{path} has format {content['format']}, from a newer release of smc-envs")
    return content
