from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import expit

from smc_agents import CTRNNLearner, World, pretrained
from smc_agents.core.world import pause_at
from smc_agents.ctrnn.network import Networks, gene_count
from smc_agents.ctrnn.searches import CMAES, MicrobialGA
from smc_agents.ctrnn.trials import Arena
from smc_bench.tasks.episodes import play
from smc_bench.tasks.suite import PAPER_SURFACES, TASKS
from smc_bench.tasks.testbed import Testbed
from support import ARM, RETINA


class Mirror(gym.Env):
    """Rewards an action for being minus the observation. Episodes differ in length."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Box(-2, 2, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        self.left = self.np_random.integers(10, 13)
        return self.seen, {}

    def step(self, action):
        self.left -= 1
        return (
            self.seen,
            -float(abs(action + self.seen)[0]) * (self.left < 1),
            False,
            self.left < 1,
            {},
        )


@pytest.mark.parametrize("hidden", [3, 8])
def test_networks_integrate_the_papers_equation(hidden):
    env, rng = gym.make(ARM), np.random.default_rng(0)
    spaces = env.observation_space, env.action_space
    networks = Networks(rng.uniform(0.3, 0.7, (19, gene_count(hidden, *spaces))), hidden, *spaces)
    activations, inputs = networks.rest(), rng.uniform(-1, 1, (30, 19, 3))
    actions = np.array([networks.step(activations, batch) for batch in inputs])
    for lane in range(19):
        bias, tau = networks.biases[:, lane], networks.time_constants[:, lane]
        inner, outer, expected = np.zeros(hidden), np.zeros(2), []
        for seen in inputs[:, lane]:
            drive = networks.hidden_weights[..., lane] @ [*seen, *expit(inner + bias[:-2])]
            inner += 0.05 / tau[:-2] * (drive - inner)
            drive = networks.output_weights[..., lane] @ expit(inner + bias[:-2])
            outer += 0.05 / tau[-2:] * (drive - outer)
            expected.append(2 * expit(outer + bias[-2:]) - 1)
        np.testing.assert_allclose(actions[:, lane], expected, atol=1e-4)


def test_genes_span_the_papers_ranges():
    env = gym.make(ARM)
    networks = Networks(np.linspace([-1.0] * 124, 2, 7), 8, env.observation_space, env.action_space)
    assert networks.hidden_weights[0, 0].tolist() == [-10, -10, -10, 0, 10, 10, 10]
    np.testing.assert_allclose(networks.time_constants[0, 2:5], [0.05, 0.2**0.5, 4], rtol=1e-6)


@pytest.mark.parametrize("kind", [MicrobialGA, CMAES])
def test_searches_find_a_known_optimum(kind):
    search, target = kind(6, 40, np.random.default_rng(0)), np.linspace(0.1, 0.9, 6)
    errors = []
    for _ in range(150):
        search.tell(-((search.ask() - target) ** 2).sum(axis=1))
        errors.append(abs(search.best - target).max())
    assert min(errors) < 0.03 < errors[0]


@pytest.mark.parametrize("search", ["ga", "cma"])
def test_evolution_learns_on_anybodys_env(search):
    world = World(Mirror, 120_000)
    learner = CTRNNLearner(hidden=2, search=search, population=20, trials=6).learn(world)
    envs = gym.vector.SyncVectorEnv([Mirror] * 100)
    assert play(learner, Testbed(envs), seed=0).returns.mean() > -0.2  # doing nothing earns -0.5
    assert 110_000 < world.steps_used <= 120_000
    assert learner.history[:, 1].max() > learner.history[0, 1]


@pytest.mark.parametrize("steps", [1, 100, 2400, 20_000])
def test_a_small_budget_is_not_overrun(steps):
    world = World(ARM, steps, physics="fast")
    learner = CTRNNLearner().learn(world)
    assert world.steps_used <= steps
    assert learner.predict(np.zeros(3))[0] in world.action_space


def test_an_episode_start_clears_the_neurons():
    agent, seen = pretrained("touch-arm"), np.full((2, 3), 0.3, np.float32)
    fresh, state = agent.predict(seen)
    for _ in range(20):
        _, state = agent.predict(seen, state)
    kept = state.copy()
    actions, _ = agent.predict(seen, state, np.array([True, False]))
    assert np.array_equal(actions[0], fresh[0]) and not np.allclose(actions[1], fresh[1])
    assert np.array_equal(state, kept)


@pytest.mark.parametrize("search", ["ga", "cma"])
def test_an_interrupted_evolution_resumes_to_the_same_result(search, monkeypatch):
    def evolve(checkpoint, seed=0):
        world = World(ARM, 500_000, seed, physics="fast")
        learner = CTRNNLearner(3, search, 8, trials=4, checkpoint=checkpoint)
        return learner.learn(world).genome, world.steps_used

    def counted(*arguments):
        calls.append(1)
        if len(calls) == stop_at:
            raise KeyboardInterrupt
        return returns(*arguments)

    returns, calls, stop_at = Arena.returns, [], None
    monkeypatch.setattr(Arena, "returns", counted)
    genome, used = evolve(None)
    total, calls, stop_at = len(calls), [], 40
    with pytest.raises(KeyboardInterrupt):
        evolve("saved")
    calls, stop_at = [], None
    resumed, resumed_used = evolve("saved")
    assert np.array_equal(resumed, genome) and resumed_used == used
    assert len(calls) == total - 38
    with pytest.raises(ValueError, match="another env, budget, seed or settings"):
        evolve("saved", seed=1)


def test_the_shipped_agent_beats_the_paper():
    agent, task = pretrained("touch-arm"), TASKS["arm-follow"]
    measures = task.score(agent)
    assert measures["score"] >= 0.91 and measures["blackout_score"] >= 0.70
    assert replace(task, test={"substeps": 20}).score(agent)["score"] >= measures["score"] - 0.03
    distances, tilts = np.meshgrid(np.linspace(0.44, 0.56, 30), np.linspace(-15, 15, 30))
    grid = [{"distance": d, "tilt": t} for d, t in zip(distances.flat, tilts.flat, strict=True)]
    assert play(agent, Testbed(gym.make_vec(ARM, 900), grid), 0).returns.mean() >= 0.90


def test_the_champion_so_far_acts_while_evolution_goes_on():
    world, learner = World(ARM, 600_000, physics="fast"), CTRNNLearner(3, population=8, trials=2)
    genomes, actions = [], []

    def look(at):
        genomes.append(learner.genome)
        actions.append(learner.predict(np.full(3, 0.3))[0])

    pause_at(world, [0, 599_000 // 2], look)
    learner.learn(world)
    assert not actions[0].any() and actions[1].any() and genomes[1].std() > 0
    untouched = CTRNNLearner(3, population=8, trials=2).learn(World(ARM, 600_000, physics="fast"))
    assert np.array_equal(learner.genome, untouched.genome)


def test_a_champion_of_an_earlier_body_gives_way():
    class Dial(gym.Env):
        observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

        def __init__(self, best=0.5, pay=1.0):
            self.best, self.pay = best, pay

        def reset(self, *, seed=None, options=None):
            self.steps = 0
            return np.zeros(1, "f"), {}

        def step(self, action):
            self.steps += 1
            return (
                np.zeros(1, "f"),
                self.pay - abs(action[0] - self.best),
                self.steps > 9,
                False,
                {},
            )

    # No return after the change can reach the record from before it.
    world = World(Dial, 16_000, changes={2_004: {"best": -0.5, "pay": 0.0}})
    learner = CTRNNLearner(1, population=8, trials=1).learn(world)
    assert learner.predict(np.zeros(1))[0] == pytest.approx(-0.5, abs=0.15)


@pytest.mark.parametrize(
    ("settings", "is_moved"), [({"mutation": 0, "recombination": 0}, False), ({"deme": 2}, True)]
)
def test_the_gas_settings_reach_it(settings, is_moved):
    world = World(ARM, 100_000, physics="fast")
    fitness = CTRNNLearner(2, "ga", 4, [PAPER_SURFACES[0]], **settings).learn(world).history[:, 1]
    assert (np.ptp(fitness) > 0) == is_moved
    with pytest.raises(ValueError, match="only search='ga' takes"):
        CTRNNLearner(**settings)


def test_discrete_actions_are_refused():
    with pytest.raises(ValueError, match="needs bounded continuous actions"):
        CTRNNLearner().learn(World(RETINA, 10))
