"""Episodes to and from Minari datasets."""

import warnings
from typing import Any

import numpy as np
from gymnasium import spaces

from smc_agents.core.batches import map_arrays, rows
from smc_agents.core.extras import require_extra
from smc_agents.core.transitions import Transitions

with require_extra("minari"):
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage
    from minari.storage import get_dataset_path


def write_dataset(dataset_id: str, episodes: list[Transitions], **metadata: Any) -> Any:
    """An episode that the recording cut short is marked as truncated, as Minari expects."""
    buffers = [_buffer(episode) for episode in episodes]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".* is (set to )?None")  # optional metadata
        return minari.create_dataset_from_buffers(
            dataset_id, buffers, jpeg_encoding=False, **metadata
        )


def read_dataset(dataset: Any) -> tuple[spaces.Space, spaces.Space, Transitions]:
    if isinstance(dataset, str):
        _require_stated_spaces(dataset)
        dataset = minari.load_dataset(dataset)
    episodes = [
        Transitions(
            rows(episode.observations, slice(-1)),
            episode.actions,
            rows(episode.observations, slice(1, None)),
            episode.rewards,
            episode.terminations,
            episode.truncations,
        )
        for episode in dataset.iterate_episodes()
    ]
    if not episodes:
        raise ValueError(f"the Minari dataset {dataset.id} has no episodes")
    return dataset.observation_space, dataset.action_space, Transitions.concatenate(episodes)


def _require_stated_spaces(dataset_id: str) -> None:
    """Minari would find missing spaces by running whatever env the dataset names."""
    folder = get_dataset_path(dataset_id) / "data"
    if not folder.is_dir():
        raise ValueError(f"there is no local Minari dataset {dataset_id!r} in {folder.parent}")
    if not {"observation_space", "action_space"} <= set(MinariStorage.read_raw_metadata(folder)):
        raise ValueError(
            f"{dataset_id} does not state its spaces, so opening it would run the env that it "
            "names. If you trust it, pass minari.load_dataset(id) instead of the id"
        )


def _buffer(episode: Transitions) -> EpisodeBuffer:
    truncated = episode.truncated.copy()
    truncated[-1] |= not episode.terminated[-1]
    observations = map_arrays(
        lambda seen, reached: np.concatenate([seen, reached[-1:]]),
        episode.observation,
        episode.next_observation,
    )
    return EpisodeBuffer(
        observations=observations,
        actions=episode.action,
        rewards=episode.reward.tolist(),
        terminations=episode.terminated.tolist(),
        truncations=truncated.tolist(),
    )
