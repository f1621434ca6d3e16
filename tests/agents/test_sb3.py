import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from sb3_contrib import ARS, QRDQN, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3

from smc_agents import SB3Learner, World
from smc_agents.rl.bridge import Bridge
from smc_agents.rl.inputs import Inputs
from smc_bench.learners.presets import LEARNERS
from smc_bench.tasks.task import TASKS, Task
from support import ARM, CEILING, RETINA


@pytest.mark.parametrize("steps", [0, 1, 3, 131])
@pytest.mark.parametrize(
    ("algorithm", "env_id"),
    [
        (PPO, RETINA),
        (A2C, CEILING),
        (DQN, CEILING),
        (QRDQN, RETINA),
        (SAC, ARM),
        (TD3, ARM),
        (RecurrentPPO, ARM),
        (TRPO, ARM),
    ],
)
def test_fault_11_training_stops_at_the_budget(algorithm, env_id, steps):
    world = World(env_id, steps)
    learner = SB3Learner(algorithm, num_envs=8).learn(world)
    assert steps - 40 < world.steps_used == learner.model.num_timesteps <= steps
    assert learner.predict(world.make().reset()[0])[0] in world.action_space


def test_an_algorithm_that_counts_in_episodes_stops_at_the_budget_too():
    world = World("Pendulum-v1", 700)
    SB3Learner(ARS, n_delta=1).learn(world)
    assert world.steps_used == 700


def test_a_misspelt_setting_is_refused_at_once():
    with pytest.raises(ValueError, match="PPO has no 'gama'; accepted: learning_rate"):
        SB3Learner(PPO, gama=0)


def test_a2c_learns_cartpole():
    task = Task("cartpole", "CartPole-v1", episodes=20)
    world = task.world(30_000, seed=0)
    learner = SB3Learner(A2C, num_envs=8).learn(world)
    assert task.score(learner)["score"] > 100  # random play earns about 22
    assert world.steps_used <= 30_000


def test_the_ppo_preset_learns_to_search():
    task = TASKS["retina-search"]
    learner = LEARNERS["ppo"][1](task).learn(task.world(30_000, seed=0))
    assert task.score(learner)["score"] > 0.25


def test_training_is_repeatable_and_leaves_global_generators_alone():
    def weights(seed):
        learner = SB3Learner(DQN, learning_starts=10).learn(World(CEILING, 64, seed))
        return learner.model.policy.parameters_to_vector()

    before = np.random.get_state()[1].copy(), torch.get_rng_state()  # noqa: NPY002
    assert np.array_equal(weights(0), weights(0)) and not np.array_equal(weights(0), weights(1))
    assert np.array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[1])


@pytest.mark.parametrize(
    "learner", [SB3Learner(RecurrentPPO), SB3Learner(PPO, history=[1, 4], action_rate=0.1)]
)
def test_fault_12_an_episode_start_clears_the_memory(learner):
    learner.learn(World(ARM, 0))
    seen = np.full((2, 3), 0.5, np.float32)
    fresh, state = learner.predict(seen)
    for _ in range(5):
        _, state = learner.predict(seen, state)
    actions, _ = learner.predict(seen, state, np.array([True, False]))
    assert np.array_equal(actions[0], fresh[0]) and not np.array_equal(actions[1], fresh[1])


def test_the_bridge_shows_history_and_final_observations():
    envs = gym.make_vec(ARM, 1, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=3)
    bridge = Bridge(
        Inputs(envs.single_observation_space, envs.single_action_space, False, [2], 0.5), envs
    )
    bridge.reset()
    first, second, (after_end, _, done, infos) = (
        bridge.step(np.full((1, 2), 0.4)) for _ in range(3)
    )
    final = infos[0]["terminal_observation"]
    assert done[0] and infos[0]["TimeLimit.truncated"] and not after_end.any()
    np.testing.assert_allclose(second[0][0, 3:], [0, 0, 0, 0.2, 0.2])
    np.testing.assert_allclose(final[3:], [*first[0][0, :3], 0.4, 0.4])
    assert final[1] > second[0][0, 1] > first[0][0, 1] > 0
