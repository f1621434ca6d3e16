"""A user's Python file, named as `file.py:NAME`, and where in a user's code an error arose."""

import hashlib
import pkgutil
import site
import sys
import sysconfig
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

_OURS = ("smc_envs", "smc_agents", "smc_bench")
_NOT_USERS: list[str | Path] = [
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
    *(Path(__file__).parents[1] / package for package in _OURS),
    Path(__file__).parents[2] / "smc_envs",  # in a checkout
]
# Even a checkout of these is a library: a second copy of their classes would match nothing.
_KEPT = ("__main__", "gymnasium", "torch", "stable_baselines3", "sb3_contrib")
_imported_by_files: set[str] = set()


class FileMember:
    """Its file's text travels with it, so that workers need no copy."""

    def __init__(self, reference: str) -> None:
        path, _, self.name = reference.rpartition(":")
        self.path = Path(path).expanduser().resolve()
        if not self.path.is_file():
            raise ValueError(f"the file {path} does not exist")
        self._source = self.path.read_bytes()

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def load(self) -> Any:
        """Run the file afresh, as Python would run a script, and give the member."""
        folder = self.path.parent
        _forget_modules_of_other_files(folder)
        sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
        name = f"user_file_{hashlib.sha256(bytes(self.path)).hexdigest()[:16]}"
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(self.path)
        cloudpickle.register_pickle_by_value(module)
        # Bytecode goes by the second and the size, so it can hide a quick edit.
        known, was_off, sys.dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode, True
        try:
            exec(compile(self._source, self.path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            raise ValueError(f"cannot import {self.path}: {described(error)}") from error
        finally:
            sys.dont_write_bytecode = was_off
            _imported_by_files.update(set(sys.modules) - known)
        if self.name not in vars(module):
            own = [k for k, v in vars(module).items() if getattr(v, "__module__", None) == name]
            raise ValueError(f"{self.path} has no {self.name!r}; it has {', '.join(own) or 'none'}")
        return vars(module)[self.name]


def names_a_file(text: str) -> bool:
    return text.rpartition(":")[0].endswith(".py")


def described(error: BaseException) -> str:
    """The error on one line, with the last place in a user's code that it passed through."""
    place = users_frame(error)
    where = f" ({Path(place.filename).name}, line {place.lineno})" if place else ""
    return printable(f"{type(error).__name__}: {error}{where}")


def printable(text: str) -> str:
    """A lone surrogate in a user's text would make printing it fail."""
    return text.encode(errors="backslashreplace").decode()


def users_frame(error: BaseException) -> traceback.FrameSummary | None:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return next((frame for frame in frames if _is_users(frame.filename)), None)


def _is_users(file: str) -> bool:
    path = Path(file)  # compiled modules and frozen ones give relative names
    return path.is_absolute() and not any(map(path.is_relative_to, _NOT_USERS))


def _forget_modules_of_other_files(folder: Path) -> None:
    """Two files may each have a `helper.py` beside them, and a helper may have been edited."""
    beside, stale = {module.name for module in pkgutil.iter_modules([str(folder)])}, []
    for name, module in sys.modules.copy().items():
        top = name.partition(".")[0]
        if top not in _KEPT and (top in beside or name in _imported_by_files):
            known = getattr(module, "__dict__", {})  # a package may be a bare folder, with no file
            if _is_users(known.get("__file__") or next(iter(known.get("__path__", ())), "")):
                stale.append(name)
    for name in stale:
        del sys.modules[name]
