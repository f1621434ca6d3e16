"""Reads the columns of a robot's log, as arrays, lists or tables give them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from gymnasium import spaces

from smc_agents.core.actions import Labels
from smc_agents.core.batches import Batch, arrays_in, batch_size, rows


def read_log(observations: Any, actions: Any, episodes: Any, rewards: Any) -> tuple[Any, ...]:
    """The fields of `Transitions`. See `Transitions.from_log`."""
    observations = _readings(observations, "observations")
    count = batch_size(observations)
    labels = np.zeros(count) if episodes is None else _one_column(_cells(episodes), "episodes")
    rewards = np.zeros(count) if rewards is None else _one_column(_cells(rewards), "rewards")
    actions = _cells(actions)
    if any(len(array) != count for array in [*arrays_in(observations), labels]):
        raise ValueError(f"every observation key, and episodes, must have {count} rows")
    if {len(actions), len(rewards)} - {count, count - 1}:
        raise ValueError(f"{count} observations need {count} or {count - 1} actions and rewards")
    labels = _numbers_or_words(labels, np.arange(count), "episodes")
    continues = labels[1:] == labels[:-1]
    if (~continues).sum() >= max(len(np.unique(labels)), 1):
        # Flags could mark first rows or last ones, and a wrong guess would span a reset.
        raise ValueError(
            "episodes must give each episode a label of its own. From flags on each episode's "
            "first row, use np.cumsum(flags); on its last, np.cumsum(flags) - flags"
        )
    kept = np.flatnonzero(continues)
    actions = _numbers_or_words(actions, kept, "actions")
    if actions.shape[1:] == (1,) and _are_labels(actions):
        actions = actions[:, 0]
    return (
        rows(observations, kept),
        actions,
        rows(observations, kept + 1),
        _numbers(rewards, kept, "rewards").astype(float),
        np.zeros(len(kept), bool),
        ~np.append(continues, False)[kept + 1],
        np.zeros(len(kept), int),
        ~np.append(False, continues)[kept],
    )


def observation_space_of(observations: Batch) -> spaces.Space:
    if isinstance(observations, dict):  # as pairs, or Gymnasium would sort the keys
        return spaces.Dict([(k, observation_space_of(part)) for k, part in observations.items()])
    if isinstance(observations, tuple):
        return spaces.Tuple(map(observation_space_of, observations))
    dtype = np.result_type(np.float32, observations).type
    return spaces.Box(-np.inf, np.inf, observations.shape[1:], dtype)


def action_space_of(actions: np.ndarray) -> spaces.Space:
    """`Discrete` for an unbroken range of whole numbers, and `Labels` for others, or for words."""
    if actions.ndim != 1 or not _are_labels(actions):
        raise ValueError(
            "actions that are not one column of whole numbers or words need an action_space"
        )
    labels = np.unique(actions if actions.dtype.kind == "U" else actions.astype(np.int64))
    if labels.dtype.kind == "U" or labels[-1] - labels[0] >= len(labels):
        return Labels(labels)
    return spaces.Discrete(len(labels), start=labels[0])


def as_members(actions: np.ndarray, space: spaces.Space) -> np.ndarray:
    """A log's actions, in the shape and type that `space` has."""
    if actions.ndim == 1 and space.shape == (1,):
        actions = actions[:, None]
    if np.dtype(space.dtype).kind in "iu" and actions.dtype.kind != "U" and _are_labels(actions):
        actions = actions.astype(np.int64)
    return actions


def _are_labels(actions: np.ndarray) -> bool:
    return actions.dtype.kind != "f" or bool((actions == actions.round()).all())


def _readings(table: Any, name: str) -> Batch:
    if columns := getattr(getattr(table, "dtype", None), "names", None):  # as genfromtxt gives
        table = {column: table[column] for column in columns}
    if isinstance(table, Mapping) and table:
        return {key: _readings(part, f"{name}[{key!r}]") for key, part in table.items()}
    if isinstance(table, tuple):
        return tuple(_readings(part, name) for part in table)
    cells = _cells(table)
    return _numbers(cells, np.arange(len(cells)), name)


def _cells(column: Any) -> np.ndarray:
    if np.ma.is_masked(column):
        return np.where(column.mask, np.array(None), column.data)
    cells = np.asarray(column)
    if not cells.ndim:
        raise ValueError(f"a log's columns must have a row for each step; got {column!r}")
    # Among words, NumPy would turn a missing value into the word "nan".
    return np.asarray(column, object) if cells.dtype.kind in "SUT" else cells


def _one_column(cells: np.ndarray, name: str) -> np.ndarray:
    if cells.size != len(cells):
        raise ValueError(f"{name} must be one column; got the shape {cells.shape}")
    return cells.reshape(-1)


def _numbers(cells: np.ndarray, used: np.ndarray, name: str) -> np.ndarray:
    values = _parsed(cells[used])
    _refuse(~np.isfinite(values), cells, used, f"{name} must be finite numbers")
    return values


def _numbers_or_words(cells: np.ndarray, used: np.ndarray, name: str) -> np.ndarray:
    chosen = cells[used]
    if chosen.dtype != object:
        return chosen if chosen.dtype.kind in "mM" else _numbers(cells, used, name)
    words = np.strings.strip(chosen.astype(str))
    _refuse(pd.isna(chosen) | (words == ""), cells, used, f"{name} must not be missing")
    values = _parsed(chosen)
    return values if np.isfinite(values).all() else words


def _parsed(cells: np.ndarray) -> np.ndarray:
    """Numbers, with NaN for whatever is none."""
    if cells.dtype.kind in "biuf":
        return cells
    if cells.dtype != object:
        return np.full(cells.shape, np.nan)
    return pd.to_numeric(cells.ravel(), errors="coerce").reshape(cells.shape)


def _refuse(is_bad: np.ndarray, cells: np.ndarray, used: np.ndarray, rule: str) -> None:
    if is_bad.any():
        index, *column = np.argwhere(is_bad)[0].tolist()
        place = f"row {used[index]}" + "".join(f", column {each}" for each in column[:1])
        value = cells.item(used[index], *column)
        shown = "NaN" if isinstance(value, float) and np.isnan(value) else repr(value)
        raise ValueError(f"{rule}; {place} holds {shown} (counting from 0)")
