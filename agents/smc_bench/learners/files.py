"""A user's Python file, named on the command line."""

import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from smc_bench.comparison.fingerprints import digest, with_local_imports


class LearnerFile:
    """Its text travels with it, so workers run what was fingerprinted, even without the file."""

    def __init__(self, name: str) -> None:
        self._path = Path(name).expanduser().resolve()
        if not self._path.is_file():
            raise ValueError(f"the learner's file {name} does not exist")
        self._source = self._path.read_bytes()
        try:
            self._files = sorted(with_local_imports(self._path))
        except SyntaxError as error:
            raise ValueError(f"cannot import {name}: {error}") from error
        self.digest = digest([file.read_bytes() for file in self._files])

    def member(self, name: str) -> Any:
        members = vars(self._module())
        if name not in members:
            learners = ", ".join(key for key, value in members.items() if hasattr(value, "learn"))
            raise ValueError(f"{self._path} has no {name!r}; it has {learners or 'no learner'}")
        return members[name]

    def _module(self) -> ModuleType:
        name = f"smc_learner_{digest([self.digest, self._path])[:16]}"
        if name not in sys.modules:
            # A worker may outlive an edit, and still hold the old modules from beside the file.
            files = set(map(str, self._files))
            for key, loaded in sys.modules.copy().items():  # other threads may be importing
                if (
                    not key.startswith(("smc_", "__"))
                    and getattr(loaded, "__dict__", {}).get("__file__") in files
                ):
                    del sys.modules[key]
            if str(self._path.parent) not in sys.path:
                sys.path.append(str(self._path.parent))
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(self._path)
            try:
                exec(compile(self._source, self._path, "exec"), vars(module))
            except Exception as error:
                del sys.modules[name]
                line = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(line.filename).name}, line {line.lineno}"
                raise ValueError(f"cannot import {self._path}: {error!r} in {where}") from error
        return sys.modules[name]
