"""The `.npz` format of saved learners, recordings and checkpoints: JSON and arrays, no pickle."""

import json
import os
import zipfile
import zlib
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from smc_agents.core.actions import Labels
from smc_agents.core.transitions import Transitions
from smc_agents.storage.files import atomic_write
from smc_agents.storage.migrations import migrated

FORMAT_VERSION = 2
MAX_NESTING = 64
MAX_EXPANSION = 64 * 2**20  # bytes. Archives are written uncompressed, but may be zipped again

# Classes that are saved as the attributes which their constructors take.
_RECORDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "Box": (spaces.Box, ("low", "high", "dtype")),
    "Discrete": (spaces.Discrete, ("n", "start")),
    "MultiDiscrete": (spaces.MultiDiscrete, ("nvec", "start", "dtype")),
    "MultiBinary": (spaces.MultiBinary, ("n",)),
    # Pairs keep their order, where a dict's keys would be sorted.
    "Dict": (lambda **parts: spaces.Dict(list(parts["spaces"].items())), ("spaces",)),
    "Tuple": (spaces.Tuple, ("spaces",)),
    "Labels": (Labels, ("labels",)),
    "Transitions": (Transitions, tuple(Transitions.__annotations__)),
}
_SEQUENCES: dict[str, type] = {"list": list, "tuple": tuple, "set": set}
_MAPPINGS: dict[str, type] = {"dict": dict, "OrderedDict": OrderedDict}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError),
    *(ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError),
)


@dataclass(frozen=True)
class Unbuilt:
    """What a torch module or optimiser had learned. See `torch_parts`."""

    kind: str
    state: dict[str, Any]
    attributes: dict[str, dict[str, Any]]


def holds_unbuilt(value: Any) -> bool:
    if isinstance(value, dict | list | tuple | deque):
        return any(map(holds_unbuilt, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Unbuilt)


def write_archive(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    """Raises `TypeError`, and leaves any old file, if `content` is not plain data."""
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT_VERSION, "kind": kind, "content": _encode(content, arrays, kind, 0)}
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_archive(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    """The content, in the present format. Raises `ValueError` for a damaged or foreign file."""
    with Path(path).expanduser().open("rb") as file, blaming_file(path, kind):
        entries = _Entries(file)
        header = json.loads(entries.take("header").tobytes())
        version, found = header["format"], header.get("kind")
        if version <= FORMAT_VERSION and found == kind:
            return migrated(dict(_decode(header["content"], entries, 0)), kind, version)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {version}, from a newer release; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade smc-envs"
        )
    raise ValueError(f"{path} holds a {found}, not a {kind}")


@contextmanager
def blaming_file(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Wrap the code that makes sense of a file's content."""
    try:
        yield
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged, or is not a saved {kind}: {cause}") from error


class _Entries:
    """An archive's arrays. Together they cannot take much more memory than the file's size."""

    def __init__(self, file: Any) -> None:
        self._arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
        self._taken: set[str] = set()
        unpacked = sum(entry.file_size for entry in cast(Any, self._arrays.zip).infolist())
        if unpacked > os.fstat(file.fileno()).st_size + MAX_EXPANSION:
            raise ValueError(f"it would unpack to {unpacked:,} bytes, far more than its size")

    def take(self, name: str) -> np.ndarray:
        entry = name.removesuffix(".npy")  # NumPy takes either spelling
        if entry in self._taken:
            raise ValueError(f"it names the array {name!r} twice")
        self._taken.add(entry)
        array = self._arrays[name]
        if array.size and not array.itemsize:
            raise ValueError(f"the array {name!r} has items of no size")
        return array


def _encode(value: Any, arrays: dict[str, Any], name: str, depth: int) -> Any:
    """JSON in which every object is one `{tag: content}`. `name` is for messages."""

    def inner(part: Any, key: Any = None) -> Any:
        is_attribute = isinstance(key, str) and depth < 2
        return _encode(part, arrays, key if is_attribute else name, depth + 1)

    kind, tag = type(value), type(value).__name__
    if depth > MAX_NESTING:
        raise TypeError(f"cannot save {name!r}, which is nested more than {MAX_NESTING} deep")
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[key := f"array_{len(arrays)}"] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if _SEQUENCES.get(tag) is kind:
        return {tag: [inner(item) for item in value]}
    if _MAPPINGS.get(tag) is kind:
        return {tag: [[inner(key), inner(item, key)] for key, item in value.items()]}
    if kind is deque:
        return {tag: inner([list(value), value.maxlen])}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return {"generator": value.bit_generator.state}
    if isinstance(value, spaces.Space | Transitions) and tag in _RECORDS:
        fields = {field: getattr(value, field) for field in _RECORDS[tag][1]}
        whole = {field: int(part) for field, part in fields.items() if isinstance(part, np.integer)}
        return {tag: inner(fields | whole)}  # each array costs an entry, and so time
    if any(base.__module__.partition(".")[0] == "torch" for base in kind.__mro__):
        from smc_agents.storage.torch_parts import pack

        if (parts := pack(value)) is not None:
            return {"torch": inner(parts)}
    raise TypeError(
        f"cannot save {name!r}, which holds a {tag}. Files take only numbers, strings, arrays, "
        "spaces, generators, Transitions, torch's tensors, modules and optimisers, and lists, "
        "tuples, sets, deques and dicts of them"
    )


def _decode(node: Any, entries: _Entries, depth: int) -> Any:
    def inner(part: Any) -> Any:
        return _decode(part, entries, depth + 1)

    if depth > MAX_NESTING:
        raise ValueError(f"it is nested more than {MAX_NESTING} deep")
    if node is None or isinstance(node, bool | int | float | str):
        return node
    [(tag, content)] = node.items()
    if tag in _SEQUENCES:
        return _SEQUENCES[tag](map(inner, content))
    if tag in _MAPPINGS:
        return _MAPPINGS[tag]((inner(key), inner(value)) for key, value in content)
    if tag in _RECORDS:
        (build, fields), parts = _RECORDS[tag], inner(content)
        return build(**{field: parts[field] for field in fields})
    match tag:
        case "array":
            return entries.take(content)
        case "scalar":
            return entries.take(content)[()]
        case "deque":
            return deque(*inner(content))
        case "dtype":
            return np.dtype(content)
        case "generator":
            generator = np.random.Generator(np.random.PCG64())
            generator.bit_generator.state = content
            return generator
        case "torch":
            from smc_agents.storage.torch_parts import unpack

            return unpack(inner(content))
    raise ValueError(f"unknown entry {tag!r}")
