"""Which of a folder's earlier runs stay in its tables, and which planned ones need to be run."""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from smc_bench.comparison.plan import Planned
from smc_bench.comparison.records import (
    Record,
    read_index,
    read_record,
    write_index,
    write_record,
)
from smc_bench.comparison.versions import digest
from smc_bench.reporting.outputs import exclusive
from smc_bench.reporting.report import require_report_room

_CELL = ("task", "env_keywords", "learner", "learner_arguments", "seed")
_CONDITIONS = ("env", "task_settings", "scenes_digest", "code", "users_code")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keeps other commands out of the folder. One that holds other people's files is refused."""
    if (folder / "claims.csv").exists():
        raise ValueError(f"{folder} holds a reproduction, whose report this would replace")
    require_report_room(folder)
    with exclusive(folder):
        yield


class Ledger:
    """A user's code is known only by a token, drawn anew for each command unless it resumes."""

    def __init__(self, folder: Path, planned: list[Planned], resume: bool) -> None:
        self._folder, self._planned, self._counts = folder, {}, Counter[str]()
        earlier = {run_id: record for run_id, record in read_index(folder).items() if record}
        tokens = {_series(r): r["users_code"] for r in earlier.values()} if resume else {}
        cells, new_token = {_cell(r): r["status"] for r in earlier.values()}, uuid.uuid4().hex
        self.due: list[str] = []
        for each in planned:
            token = (tokens.get(_series(each.header)) or new_token) if each.has_users_code else None
            header = each.header | {"users_code": token}
            run_id = digest(_cell(header), [header[key] for key in _CONDITIONS])
            self._planned[run_id] = each.run, header
            if "status" in header:
                continue
            if _serves(read_record(folder, run_id), header):
                self._counts["keep"] += 1
                continue
            self.due.append(run_id)
            self._counts["redo" if _cell(header) in cells else "do"] += 1
            self._counts["resumable"] += each.has_users_code and cells.get(_cell(header)) == "ok"
        self._sort_out(earlier)

    def __getitem__(self, run_id: str) -> tuple[Any, Record]:
        return self._planned[run_id]

    def open(self) -> None:
        """List the runs, and write the records that need no running."""
        for run_id, (_, header) in self._planned.items():
            if "status" in header:
                write_record(self._folder, run_id, header)
            elif run_id not in self.due and (record := read_record(self._folder, run_id)):
                labels = {key: header[key] for key in ("metric", "threshold", "about")}
                if labels.items() - {key: record[key] for key in labels}.items():
                    write_record(self._folder, run_id, record | labels)
        write_index(self._folder, self._listed)

    def write(self, run_id: str, outcome: Record) -> None:
        write_record(self._folder, run_id, self._planned[run_id][1] | outcome)

    def summary(self) -> list[str]:
        counts = self._counts
        lines = [f"Runs: {counts['do']} to do, {counts['keep']} to keep, {counts['redo']} to redo."]
        if counts["resumable"]:
            lines.append(
                f"{counts['resumable']} finished runs have code of yours, so they run again. "
                "If that code and its data are unchanged, --resume (resume=True) keeps them."
            )
        if counts["stay"]:
            lines.append(f"{counts['stay']} other runs in this folder stay in its tables.")
        if counts["outdated"]:
            lines.append(
                f"{counts['outdated']} other runs leave its tables, since their learner's code or "
                "their task may have changed. Their records stay."
            )
        return lines

    def _sort_out(self, earlier: dict[str, Record]) -> None:
        """No curve may mix two versions of a learner's code, nor a table two versions of a task."""
        headers = [header for _, header in self._planned.values()]
        codes = {_series(header): (header["code"], header["users_code"]) for header in headers}
        tasks = list({digest(h["task"], h["env_keywords"]): h for h in headers}.values())
        cells, staying = set(map(_cell, headers)), []
        for run_id, record in earlier.items():
            code = record["code"], record["users_code"]
            if run_id in self._planned:
                staying.append(run_id)
            elif _cell(record) not in cells:
                stays = codes.get(_series(record), code) == code and all(
                    _is_same_task(record, new) for new in tasks if new["task"] == record["task"]
                )
                self._counts["stay" if stays else "outdated"] += 1
                staying += [run_id] * stays
        self._listed = list(dict.fromkeys([*staying, *self._planned]))


def _series(record: Record) -> tuple[str, str]:
    return record["task"], record["learner"]


def _cell(record: Record) -> str:
    """A row of the results. A policy that does not learn scores the same under any budget."""
    return digest([record[key] for key in _CELL], record["reference"] or record["steps"])


def _serves(record: Record | None, header: Record) -> bool:
    """Failed runs are tried again, and so are those that lack the curve asked for."""
    if record is None or record["status"] != "ok":
        return False
    return header["checkpoints"] in (0, record["checkpoints"])


def _is_same_task(old: Record, new: Record) -> bool:
    """But for the keywords that the tables show in columns of their own."""
    swept = old["env_keywords"] | new["env_keywords"]

    def essence(record: Record) -> list[Any]:
        settings = {
            name: {k: v for k, v in value.items() if k not in swept}
            if type(value) is dict
            else value
            for name, value in record["task_settings"].items()
        }
        scenes_are_shown = {"scenes", "split"} & swept.keys() and (
            old["env_keywords"] != new["env_keywords"]
        )
        return [
            record["env"].rpartition(":")[2],
            record["metric"] if old["format"] == 1 else settings,  # whose settings are only text
            None if scenes_are_shown else record["scenes_digest"],
        ]

    return essence(old) == essence(new)
