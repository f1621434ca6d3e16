"""A report's files. A list of their digests tells them from the user's, which are never touched."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from smc_agents.storage.files import atomic_write

_LIST = "report-files.json"
# How the pictures, tables and pages of release 0.1.0 begin, which kept no such list.
_RELEASED_START = re.compile(
    rb"\x89PNG|GIF|task,learner,(steps|threshold)|source,claim,paper,"
    rb"|\\begin{tabular}.{0,999}task & learner &|<!doctype html>.{0,999}<title>smc-envs ",
    re.DOTALL,
)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other commands out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(f"another command is writing to {folder}; wait for it") from None
    with lock:
        yield


@dataclass(frozen=True)
class Outputs:
    folder: Path
    patterns: Collection[str]  # all that the report may write
    released: Collection[str]  # what release 0.1.0 would have written for the folder's records

    def require_ours(self) -> None:
        """Refuse, before any work, a folder in which the report could replace a user's file."""
        self._refuse(self._present() - self._ours().keys())

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Write `files`, and remove what an earlier report wrote besides. The caller locks."""
        old = self._ours()
        self._refuse((self._present() & files.keys()) - old.keys())
        new = {name: _digest(content) for name, content in files.items()}
        # Both versions are listed meanwhile, so that an interruption disowns no file.
        self._write_list([*old.items(), *new.items()])
        for name in old.keys() - new.keys():
            (self.folder / name).unlink()
        for name, _ in new.items() - old.items():
            with atomic_write(self.folder / name) as file:
                file.write(files[name])
        self._write_list([*new.items()])

    def _present(self) -> set[str]:
        paths = (path for pattern in self.patterns for path in self.folder.glob(pattern))
        return {path.relative_to(self.folder).as_posix() for path in paths}

    def _ours(self) -> dict[str, str]:
        """The digests of the files that are still as a report wrote them."""
        listed, ours = self._read_list(), {}
        for name in self._present():
            if (path := self.folder / name).is_file():
                content = path.read_bytes()
                digest = _digest(content)
                is_released = not listed and name in self.released
                if (name, digest) in listed or (is_released and _RELEASED_START.match(content)):
                    ours[name] = digest
        return ours

    def _refuse(self, names: set[str]) -> None:
        if names:
            raise ValueError(
                f"the report in {self.folder} could replace files that smc-bench did not write, "
                f"or that were edited since: {', '.join(sorted(names))}. Move them, or use "
                "another folder"
            )

    def _read_list(self) -> set[tuple[str, str]]:
        if not (path := self.folder / _LIST).exists():
            return set()
        try:
            return {(name, digest) for name, digest in json.loads(path.read_bytes())["sha256"]}
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"{path} is damaged; remove it and the report's files") from error

    def _write_list(self, entries: list[tuple[str, str]]) -> None:
        with atomic_write(self.folder / _LIST) as file:
            file.write(json.dumps({"sha256": entries}).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
