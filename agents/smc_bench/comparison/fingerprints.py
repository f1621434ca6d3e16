"""Digests of all that a run's result depends on, so that a record is reused only for that run."""

import ast
import hashlib
import inspect
import platform
import sysconfig
import uuid
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

import smc_agents
import smc_envs

_LIBRARIES = (
    "smc-envs gymnasium numpy numba scipy scikit-learn pymunk cma "
    "stable-baselines3 sb3-contrib torch"
).split()
_HARNESS = ["comparison/runs.py", "tasks/episodes.py", "tasks/structure.py", "tasks/task.py"]
_LIBRARY_FOLDERS = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_OWN_PACKAGES = ("smc_agents", "smc_envs", "smc_bench")


def digest(parts: list[Any]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def versions() -> dict[str, str]:
    installed = {"python": platform.python_version()}
    for library in _LIBRARIES:
        for distribution in metadata.distributions(name=library):
            installed.setdefault(library, distribution.version)
    return installed


@cache
def product_digest() -> str:
    """The version number alone would miss changes between releases."""
    files = [Path(__file__).parents[1] / name for name in _HARNESS]
    for package in (smc_envs, smc_agents):
        files += sorted(Path(inspect.getfile(package)).parent.rglob("*.py"))
    return digest([versions(), [file.read_bytes() for file in files]])


def _value_digest(value: Any) -> str:
    """What cannot be hashed never matches anything."""
    try:
        return joblib.hash(value)
    except Exception:
        return uuid.uuid4().hex


def object_digest(thing: Any) -> str:
    """Of its class's code and its attributes."""
    state = _value_digest(getattr(thing, "__dict__", thing))
    return digest([state, type(thing).__qualname__, *map(source_digest, type(thing).__mro__)])


def env_digest(env: Any) -> str:
    """Of the code behind a made env and its wrappers."""
    layers = [env]
    while hasattr(layers[-1], "env"):
        layers.append(layers[-1].env)
    return digest([source_digest(type(layer)) for layer in layers])


def factory_digest(factory: Any) -> str:
    """Of a function's code, and of the values that it has captured."""
    if isinstance(factory, partial):
        return digest(
            [factory_digest(factory.func), _value_digest([factory.args, factory.keywords])]
        )
    if not inspect.isfunction(factory):
        return source_digest(factory) if inspect.isclass(factory) else object_digest(factory)
    captured = inspect.getclosurevars(factory)
    named = (captured.globals | captured.nonlocals).items()  # type: ignore[operator]
    values = {name: value for name, value in named if not inspect.ismodule(value)}
    codes = [source_digest(values.pop(name)) for name in list(values) if callable(values[name])]
    defaults = [factory.__defaults__, factory.__kwdefaults__]
    return digest([source_digest(factory), codes, _value_digest([values, defaults])])


def source_digest(code: Any) -> str:
    """Of the file that defines a class or function, and of the files beside it that it imports."""
    if isinstance(code, partial):
        return source_digest(code.func)
    package = getattr(code, "__module__", "").partition(".")[0]
    if package in ("builtins", *_OWN_PACKAGES):
        return package
    try:
        path = Path(inspect.getfile(code))
        is_installed = any(map(path.is_relative_to, _LIBRARY_FOLDERS))
        files = [path] if is_installed else sorted(with_local_imports(path))
    except (TypeError, OSError, SyntaxError, ValueError):  # as in a notebook
        return uuid.uuid4().hex
    # What is loaded counts too: a file may have been edited, and not yet imported again.
    functions = filter(inspect.isfunction, [code, *getattr(code, "__dict__", {}).values()])
    loaded = [_code_parts(function.__code__) for function in functions]
    return digest([[file.read_bytes() for file in files], loaded])


def _code_parts(value: Any) -> Any:
    if inspect.iscode(value):
        return value.co_code, value.co_names, [_code_parts(each) for each in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def with_local_imports(path: Path) -> set[Path]:
    return _follow_imports(path, path.parent, set())


def _follow_imports(path: Path, root: Path, found: set[Path]) -> set[Path]:
    found.add(path)
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            base, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1] if node.level else root
            module = node.module or ""
            names = [module, *(f"{module}.{alias.name}" for alias in node.names)]
        else:
            continue
        for name in names:
            stem = base.joinpath(*name.split("."))
            for file in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if file not in found and file.is_file() and name.split(".")[0] not in _OWN_PACKAGES:
                    _follow_imports(file, root, found)
    return found
