"""Makes sure, before any work is done, that a file may and can be written."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def checked_output(
    name: str | os.PathLike[str], is_ours: Callable[[Path], bool], overwrite: bool
) -> Path:
    """An absolute path. A file that is there must be one that the same command would write."""
    path = Path(name).expanduser().absolute()
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if path.exists() and not overwrite:
        replaceable = False
        with suppress(ValueError, OSError):
            replaceable = is_ours(path)
        if not replaceable:
            raise ValueError(
                f"{path} exists, and is not a file that this command wrote; name another, or "
                "pass --overwrite (overwrite=True)"
            )
    nearest = next(folder for folder in path.parents if folder.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error
    return path
