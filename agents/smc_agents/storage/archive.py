"""The `.npz` format of saved learners, recordings and checkpoints: JSON and arrays, no pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.storage.files import atomic_write
from smc_agents.storage.migrations import migrated

FORMAT_VERSION = 2

# Each kind of space, and the attributes that its constructor takes.
_SPACES: dict[str, tuple[str, ...]] = {
    "Box": ("low", "high", "dtype"),
    "Discrete": ("n", "start"),
    "MultiDiscrete": ("nvec", "start", "dtype"),
    "MultiBinary": ("n",),
    "Dict": ("spaces",),
    "Tuple": ("spaces",),
}
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)


def write_archive(path: str | os.PathLike[str], kind: str, content: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}
    header = {"format": FORMAT_VERSION, "kind": kind, "content": _encode(content, arrays, kind)}
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def read_archive(path: str | os.PathLike[str], kind: str) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(arrays["header"].tobytes())
            if header["format"] <= FORMAT_VERSION and header["kind"] == kind:
                return migrated(_decode(header["content"], arrays), kind, header["format"])
        except (*_DAMAGE, NotImplementedError, OSError, RuntimeError) as error:
            raise ValueError(f"{path} is damaged, or is not a saved {kind}: {error}") from error
    if header["format"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format {header['format']}, from a newer release; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade smc-envs"
        )
    raise ValueError(f"{path} holds a {header['kind']}, not a {kind}")


def _encode(value: Any, arrays: dict[str, Any], name: str) -> Any:
    """JSON in which every object is one `{tag: content}`."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[key := f"array_{len(arrays)}"] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if type(value) in (list, tuple, set):
        return {type(value).__name__: [_encode(item, arrays, name) for item in value]}
    if type(value) is dict:
        items = value.items()
        return {"dict": [[_encode(part, arrays, str(item[0])) for part in item] for item in items]}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return {"generator": value.bit_generator.state}
    if isinstance(value, spaces.Space) and (kind := type(value).__name__) in _SPACES:
        parts = {field: getattr(value, field) for field in _SPACES[kind]}
        return {kind: _encode(parts, arrays, name)}
    raise TypeError(
        f"cannot save {name!r}, which holds a {type(value).__name__}. Files take only numbers, "
        "strings, arrays, spaces, NumPy generators, and lists, tuples, sets and dicts of them"
    )


def _decode(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    if not isinstance(node, dict):
        return node
    [(tag, content)] = node.items()
    match tag:
        case "array":
            return arrays[content]
        case "scalar":
            return arrays[content][()]
        case "list" | "tuple" | "set":
            collect = {"list": list, "tuple": tuple, "set": set}[tag]
            return collect(_decode(item, arrays) for item in content)
        case "dict":
            return {_decode(key, arrays): _decode(value, arrays) for key, value in content}
        case "dtype":
            return np.dtype(content)
        case "generator":
            generator = np.random.Generator(np.random.PCG64())
            generator.bit_generator.state = content
            return generator
        case "Dict":  # pairs keep their order, where a dict's keys would be sorted
            return spaces.Dict(list(_decode(content, arrays)["spaces"].items()))
    if tag not in _SPACES:
        raise ValueError(f"unknown entry {tag!r}")
    return getattr(spaces, tag)(**_decode(content, arrays))
