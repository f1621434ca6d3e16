"""What a comparison leaves in its folder: a record per run, and the list of its runs."""

import json
import re
from pathlib import Path
from typing import Any

from smc_agents.storage.files import atomic_write

FORMAT_VERSION = 1

Record = dict[str, Any]


def write_record(folder: Path, fingerprint: str, record: Record) -> None:
    _write(_record_path(folder, fingerprint), record)


def finished_record(folder: Path, fingerprint: str) -> Record | None:
    """The record that a run may reuse. Failed runs are tried again."""
    path = _record_path(folder, fingerprint)
    record = _read(path) if path.exists() else None
    return record if record and record["status"] == "ok" else None


def write_plan(folder: Path, fingerprints: list[str]) -> None:
    _write(folder / "comparison.json", {"runs": fingerprints})


def read_comparison(folder: Path) -> tuple[list[Record], int]:
    """The latest comparison's records, and how many of its runs have none yet."""
    if not (folder / "comparison.json").exists():
        raise ValueError(f"{folder} holds no comparison: it has no comparison.json")
    paths = [_record_path(folder, run) for run in _read(folder / "comparison.json")["runs"]]
    records = [_read(path) for path in paths if path.exists()]
    return records, len(paths) - len(records)


def _record_path(folder: Path, fingerprint: str) -> Path:
    if not re.fullmatch("[0-9a-f]+", fingerprint):
        raise ValueError(f"{folder / 'comparison.json'} is damaged: {fingerprint!r} names no run")
    return folder / "records" / f"{fingerprint}.json"


def _write(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format": FORMAT_VERSION} | content, indent=1).encode())


def _read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        is_newer = content["format"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{path} is damaged ({error}); remove it and run again") from error
    if is_newer:
        raise ValueError(f"{path} has format {content['format']}, from a newer release of smc-envs")
    return content
