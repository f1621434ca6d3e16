"""A stream of transitions, kept so that passive learners can all see the same data."""

import copy
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike
from tqdm import tqdm

from smc_agents.core.actions import Labels
from smc_agents.core.arguments import whole_number
from smc_agents.core.batches import arrays_in, leading_shape
from smc_agents.core.learner import StreamLearner
from smc_agents.core.transitions import Transitions
from smc_agents.core.world import STEPS_PER_LANE, World, body_of
from smc_agents.storage.archive import blaming_file, read_archive, write_archive

Pupil = TypeVar("Pupil", bound=StreamLearner)


@dataclass(frozen=True, eq=False)
class Recording:
    """`batch_sizes` says how the stream was cut. Row i of each batch continues lane i."""

    observation_space: spaces.Space
    action_space: spaces.Space
    transitions: Transitions
    batch_sizes: np.ndarray
    trained_on: dict[str, Any] | None = None  # the body that it came from, which its pupils inherit

    def __post_init__(self) -> None:
        log, sizes = self.transitions, self.batch_sizes
        lengths = {len(array) for array in arrays_in(vars(log))} | {sum(sizes.tolist())}
        if lengths != {len(log)}:
            raise ValueError(f"the transitions and batch_sizes differ in length: {sorted(lengths)}")
        lanes = np.arange(len(log)) - np.repeat(sizes.cumsum() - sizes, sizes)
        previous = np.arange(len(log)) - np.repeat(np.append(0, sizes[:-1]), sizes)
        starts = log.start | (previous >= np.arange(len(log)) - lanes)  # the lane is new
        starts |= (log.terminated | log.truncated)[previous]
        for seen, reached in zip(
            *map(arrays_in, (log.observation, log.next_observation)), strict=True
        ):
            starts |= (seen != reached[previous]).any(axis=tuple(range(1, seen.ndim)))
        object.__setattr__(self, "transitions", replace(log, lane=lanes, start=starts))
        for array in arrays_in(vars(self.transitions)):
            array.flags.writeable = False  # one learner must not change what the next one sees

    def __len__(self) -> int:
        return len(self.transitions)

    def __iter__(self) -> Iterator[Transitions]:
        """The stream, as it was recorded."""
        for stop, size in zip(self.batch_sizes.cumsum(), self.batch_sizes, strict=True):
            yield self.transitions[stop - size : stop]

    @staticmethod
    def record(world: World, stream: Iterable[Transitions] | None = None) -> "Recording":
        """Keep `stream`, which by default is the world's random babbling."""
        if stream is None:
            stream = world.stream(num_envs=world.lanes_for(STEPS_PER_LANE))
        batches = list(stream)
        if not batches:
            raise ValueError("there is nothing to record: the stream is empty")
        sizes = np.array([len(batch) for batch in batches])
        transitions = Transitions.concatenate(batches)
        return Recording(
            world.observation_space, world.action_space, transitions, sizes, body_of(world)
        )

    @staticmethod
    def from_log(
        observations: Any,
        actions: ArrayLike,
        episodes: ArrayLike | None = None,
        rewards: ArrayLike | None = None,
        action_space: spaces.Space | None = None,
    ) -> "Recording":
        """As `Transitions.from_log`. By default, the actions are those that occur in the log."""
        from smc_agents.core import logs  # it loads pandas

        log = Transitions.from_log(observations, actions, episodes, rewards)
        if not len(log):
            raise ValueError("the log has no two consecutive rows in one episode")
        if action_space is None:
            action_space = logs.action_space_of(log.action)
        log = replace(log, action=logs.as_members(log.action, action_space))
        leading_shape(log.action, action_space, "actions")
        seen = logs.observation_space_of(log.observation)
        return Recording(seen, action_space, log, np.ones(len(log), int))

    def episodes(self) -> list[Transitions]:
        """Each lane's unbroken runs of steps, lane after lane, each as a stream of one lane."""
        log = self.transitions[np.argsort(self.transitions.lane, kind="stable")]
        log = replace(log, lane=np.zeros_like(log.lane))
        return [log[start:stop] for start, stop in pairwise([*np.flatnonzero(log.start), len(log)])]

    def teach(self, learner: Pupil, seed: int = 0, batch_size: int = 4096) -> Pupil:
        """Set `learner` up, and let it observe the whole recording in order."""
        action_space = copy.deepcopy(self.action_space)
        action_space.seed(seed)
        learner.setup(self.observation_space, action_space, np.random.default_rng(seed))
        starts = range(0, len(self), whole_number("batch_size", batch_size, 1))
        for start in tqdm(starts, "Replaying", unit="batch", delay=2, leave=False):
            try:
                learner.observe(self.transitions[start : start + batch_size])
            except ValueError as error:
                error.add_note(f"Row 0 of that batch is transition {start:,} of the recording.")
                raise
        learner.trained_on = copy.deepcopy(self.trained_on)
        return learner

    def save(self, path: str | os.PathLike[str]) -> None:
        write_archive(path, "recording", vars(self) | {"transitions": vars(self.transitions)})

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Recording":
        saved = read_archive(path, "recording")
        with blaming_file(path, "recording"):
            return Recording(transitions=Transitions(**saved.pop("transitions")), **saved)

    def to_minari(self, dataset_id: str, **metadata: Any) -> Any:
        """Write a local Minari dataset, and return it. `metadata` goes to Minari."""
        from smc_agents.storage.minari_data import write_dataset

        if isinstance(self.action_space, Labels):
            raise ValueError(
                f"Minari cannot store {self.action_space}: give from_log the actions as numbers, "
                "and a Discrete action_space"
            )
        kinds = {"observation_space": self.observation_space, "action_space": self.action_space}
        return write_dataset(dataset_id, self.episodes(), **kinds, **metadata)

    @staticmethod
    def from_minari(dataset: Any) -> "Recording":
        """Read a `MinariDataset`, or the local one with this id."""
        from smc_agents.storage.minari_data import read_dataset

        observation_space, action_space, log = read_dataset(dataset)
        return Recording(observation_space, action_space, log, np.ones(len(log), int))
