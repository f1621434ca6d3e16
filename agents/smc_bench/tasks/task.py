"""What a learner trains on, what it is tested on, and what is measured."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import gymnasium as gym

from smc_agents.core.arguments import whole_number
from smc_agents.core.fair_play import Outcome, play_fairly
from smc_agents.core.source import EnvSource, require_time_limit
from smc_agents.core.world import World
from smc_bench.tasks.episodes import Policy, play
from smc_bench.tasks.measures import DEFAULT_MEASURES, evaluate, truth_quantities
from smc_bench.tasks.oracles import Oracle
from smc_bench.tasks.testbed import Testbed, truth_of, wrappers_over_truth

# Above every seed that a World hands out, and far enough apart for any number of episodes.
_FIRST_TEST_SEED, _TEST_SEED_GAP = 2**62 + 2**40, 2**32
_ANY_BUDGET = 10**6
_MODE = gym.vector.AutoresetMode.NEXT_STEP


class Traits(NamedTuple):
    """What a task's env brings along."""

    family: str | None
    metric: str
    measures: dict[str, str]
    has_oracle: bool
    shows_structure: bool
    body: dict[str, Any]
    observation_space: gym.Space
    action_space: gym.Space
    spec: Any


@dataclass(frozen=True)
class Task:
    """Any Gymnasium env as a task: plain data that says how to train, test and score.

    Args:
        name: What tables call it.
        env: A Gymnasium id, or a function that takes the keywords and makes an env.
        keywords: Go to the env always.
        train: Go to the env while the learner trains.
        test: Go to the env while it is scored.
        episodes: How many test episodes there are.
        threshold: The score whose cost in steps the report gives.
        metric: The score's label. By default, the env's.
        measures: By name, a statistic (`mean`, `min`, `max`) and a quantity (`return`, `length`,
            `reward` per step, or a per-lane attribute of the env's `truth`). One must be named
            `score`. By default they are the env's, or else `{"score": "mean return"}`.
        seeded: The keywords that take the run's seed, such as `scramble`.
        options: Reset options for the test episodes, which take them in turn.
        changes: From each share of the budget on, the env has these keywords. The task's score
            is then the mean over the checkpoints after the first change.
        checkpoints: At how many evenly spaced points of its life a learner is scored.
        about: A sentence for the report.
    """

    name: str
    env: str | Callable[..., gym.Env]
    keywords: dict[str, Any] = field(default_factory=dict)
    train: dict[str, Any] = field(default_factory=dict)
    test: dict[str, Any] = field(default_factory=dict)
    episodes: int = 100
    threshold: float | None = None
    metric: str | None = None
    measures: dict[str, str] | None = None
    seeded: Sequence[str] = ()
    options: Sequence[Mapping[str, Any]] = ()
    changes: dict[float, dict[str, Any]] = field(default_factory=dict)
    checkpoints: int = 0
    about: str = ""

    def __post_init__(self) -> None:
        whole_number("episodes", self.episodes, 1, _TEST_SEED_GAP)
        whole_number("checkpoints", self.checkpoints, 0)
        if not all(0 < share < 1 for share in self.changes):
            raise ValueError(
                f"changes go by shares of the budget, between 0 and 1; got {list(self.changes)}"
            )

    def world(self, steps: int, seed: int, progress: bool = True) -> World:
        """What a learner trains in, with a budget of `steps`."""
        keywords = self._keywords(seed) | self.train
        if self.changes:
            keywords["changes"] = self.changes_in(steps)
        return World(self.env, steps, seed, progress=progress, **keywords)

    def score(self, policy: Policy, seed: int | None = None) -> dict[str, float]:
        """`score`, and any other measures, on the test episodes that all learners get for `seed`.

        The policy has the body and the scenes that it learned on, except where the task's own
        keywords say otherwise. If it does not know them, it gets the body of `seed`.

        Raises:
            ValueError: If neither says which body it is, or the policy learns on the test.
        """
        task, seed = self.suited_to(policy, seed)
        return task.grade(policy, seed)

    def structure(self, learner: Any, seed: int | None = None) -> dict[str, float]:
        """How much of its body's true structure the learner shows. See `score` for the body."""
        task, seed = self.suited_to(learner, seed)
        return task.inspect(learner, seed)

    def with_keywords(self, keywords: Mapping[str, Any]) -> Self:
        """This task, with these keywords in training and in the test."""
        train, test = (
            {key: value for key, value in part.items() if key not in keywords}
            for part in (self.train, self.test)
        )
        return replace(self, keywords={**self.keywords, **keywords}, train=train, test=test)

    def suited_to(self, policy: Policy, seed: int | None) -> tuple[Self, int]:
        """This task in the policy's own body, and the seed of its test episodes."""
        seed = getattr(policy, "trained_with_seed", None) if seed is None else seed
        body = getattr(policy, "trained_on", None) or {}
        unknown = [key for key in self.seeded if key not in {**body, **self.keywords, **self.test}]
        if unknown and seed is None and not isinstance(policy, Oracle):
            raise ValueError(
                f"this {type(policy).__name__} does not say which body it learned on: give as "
                f"the seed the {' and '.join(unknown)} that it was trained with"
            )
        seed = whole_number("seed", seed or 0, 0)
        usual = self.traits.body | dict.fromkeys(self.seeded, seed)
        own = {
            key: value
            for key, value in body.items()
            if usual.get(key, value) != value and key not in self.train
        }
        return replace(self, keywords=own | self.keywords), seed

    def grade(self, policy: Policy, seed: int) -> dict[str, float]:
        """`score`, in the body of `seed` whatever the policy learned on."""
        source, measures = self._source(seed, self.test), self.traits.measures

        def perform(player: Policy, episodes: list[int]) -> Outcome:
            seeds = [self.test_seed(seed) + episode for episode in episodes]
            testbed = Testbed(source.batch(len(episodes), _MODE), self._options_of(episodes))
            with closing(testbed):
                return play(player, testbed, seeds, truth_quantities(measures))

        return evaluate(measures, play_fairly(policy, perform, self.episodes, seed))

    def inspect(self, learner: Any, seed: int) -> dict[str, float]:
        """`structure`, in the body of `seed` whatever the learner learned on."""
        if not self.traits.shows_structure:
            return {}
        with closing(self._source(seed, self.test).single()) as env:
            return {name: float(value) for name, value in truth_of(env).structure(learner).items()}

    def testbed(self, seed: int, lanes: int, training: bool = False, **keywords: Any) -> Testbed:
        source = self._source(seed, self.train if training else self.test)
        return Testbed(source.batch(lanes, _MODE, **keywords))

    def body(self, seed: int) -> dict[str, Any]:
        """The keywords that make the body that a learner trains in, as far as the env tells."""
        with closing(self._source(seed, self.train).single()) as env:
            return dict(getattr(truth_of(env), "body", {}))

    def test_seed(self, seed: int) -> int:
        return _FIRST_TEST_SEED + seed * _TEST_SEED_GAP

    def changes_in(self, steps: int) -> dict[int, dict[str, Any]]:
        """The changes by step, in a life of `steps`."""
        return {round(share * steps): self.changes[share] for share in sorted(self.changes)}

    def check(self) -> None:
        """Raises, within about a second, if the env refuses its keywords or has no time limit."""
        self.world(_ANY_BUDGET, seed=0, progress=False)
        require_time_limit(self._source(0, self.test))
        self.traits  # noqa: B018 - it checks the measures

    def scenes_digest(self) -> str | None:
        digests = []
        for part in (self.train, self.test) if "scenes" in self.traits.body else ():
            with closing(self._source(0, part).single()) as env:
                digests.append(truth_of(env).scenes.digest[:16])
        return "-".join(digests) or None

    @cached_property
    def traits(self) -> Traits:
        with closing(self._source(0, self.test).single()) as env:
            truth, brought, layers = truth_of(env), env.metadata, list(wrappers_over_truth(env))
            inner = layers[-1].env if layers else env
            same_actions = env.action_space == inner.action_space and not any(
                isinstance(layer, gym.ActionWrapper) for layer in layers
            )
            same_senses = env.observation_space == inner.observation_space
            measures = dict(self.measures or brought.get("measures", DEFAULT_MEASURES))
            truth_quantities(measures)
            metric = self.metric or (None if self.measures else brought.get("metric"))
            return Traits(
                brought.get("family"),
                metric or measures["score"].replace("_", " "),
                measures,
                has_oracle=same_actions and hasattr(truth, "best_actions"),
                shows_structure=same_actions and same_senses and hasattr(truth, "structure"),
                body=dict(getattr(truth, "body", {})),
                observation_space=env.observation_space,
                action_space=env.action_space,
                spec=env.spec,
            )

    def _source(self, seed: int, part: dict[str, Any]) -> EnvSource:
        return EnvSource(self.env, self._keywords(seed) | part)

    def _keywords(self, seed: int) -> dict[str, Any]:
        return dict.fromkeys(self.seeded, seed) | self.keywords

    def _options_of(self, episodes: list[int]) -> list[Mapping[str, Any]]:
        return [self.options[each % len(self.options)] for each in episodes] if self.options else []
