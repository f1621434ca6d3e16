import copy

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from scipy.signal import lfilter
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common import noise
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import ConstantSchedule

from smc_agents import SB3Learner, World, load
from smc_agents.rl.bridge import Bridge
from smc_agents.rl.inputs import Inputs
from smc_bench import TASKS, Task
from smc_bench.learners.baselines import baseline
from support import ARM, CEILING, RETINA, ROOT

ALL_INPUTS = {
    "history": [1, 4],
    "trends": [0.5],
    "cue": (0, 0.1),
    "cued_trends": [1],
    "clock": [0, 10],
    "normalise": True,
    "action_rate": 0.1,
    "action_smoothing": 0.5,
}


class Echo(gym.Env):
    """Shows a label, and pays for getting it back."""

    def __init__(self, space, key=None):
        self.action_space, self._key = space, key
        self.observation_space = spaces.Dict({key: space}) if key else space
        self._labels = copy.deepcopy(space)

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self._labels.seed(seed)
        self._label = self._labels.sample()
        return {self._key: self._label} if self._key else self._label, {}

    def step(self, action):
        assert action in self.action_space
        reward = float(np.mean(action == self._label))
        return self.reset()[0], reward, True, False, {}


class Witness(BaseCallback):
    def __init__(self):
        super().__init__()
        self.ends = 0

    def _on_step(self):
        return True

    def _on_training_end(self):
        self.ends += 1


def reloaded(learner):
    learner.save("agent.npz")
    return load("agent.npz")


def played(inputs, observations, outputs):
    """What one lane is shown at each step, and what it sends."""
    past, shown, sent = inputs.blank(1), [], []
    for observation, output in zip(observations[:, None], outputs[:, None], strict=True):
        shown.append(inputs.shown(observation, past)[0])
        action, past = inputs.sent(output, observation, past)
        sent.append(action[0])
    return np.array(shown), np.array(sent)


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
def test_training_stops_at_the_budget(algorithm, env_id, steps):
    world = World(env_id, steps)
    learner = SB3Learner(algorithm, num_envs=8).learn(world)
    assert steps - 40 < world.steps_used == learner.model.num_timesteps <= steps
    assert learner.predict(world.make().reset()[0])[0] in world.action_space


def test_an_algorithm_that_counts_in_episodes_stops_at_the_budget_too():
    world = World("Pendulum-v1", 700)
    SB3Learner(ARS, n_delta=1).learn(world)
    assert world.steps_used == 700


def test_settings_may_be_written_as_sb3s_users_write_them():
    settings = {"buffer_size": 1e6, "learning_starts": 1e3, "verbose": False}
    learner = SB3Learner(
        DQN, num_envs=4, train_freq=(1, "episode"), max_grad_norm=np.inf, **settings
    )
    assert learner.learn(World("CartPole-v1", 50)).model.num_timesteps == 50


def test_ars_updates_as_often_in_eight_lanes_as_in_one():
    learner = SB3Learner(ARS, num_envs=8, n_delta=1).learn(World("Pendulum-v1", 900))
    assert learner.model._n_updates == 2  # of two episodes of 200 steps each
    assert learner.model.policy.parameters_to_vector().any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"gama": 0}, "PPO has no 'gama'; accepted: learning_rate.*num_envs"),
        ({"gamma": "high"}, "gamma must be a number"),
        ({"learning_rate": "fast"}, "learning_rate must be a number"),
        ({"n_epochs": 2.5}, "n_epochs must be a whole number"),
        ({"policy_kwargs": 3}, "policy_kwargs must be a dict"),
        ({"env": "CartPole-v1"}, "PPO has no 'env'"),
        ({"callback": "log"}, "callback must be"),
        ({"use_sde": "no"}, "use_sde must be True or False"),
        ({"standardise": "no"}, "standardise must be True or False"),
        ({"history": [0]}, "history must be a whole number"),
        ({"trends": [2]}, "trends must be a finite number from 0 to 1"),
        ({"cue": (0, 1)}, "given together"),
        ({"clock": [5, 5]}, "rising"),
        ({"action_rate": 0.1}, "needs a history"),
        ({"action_smoothing": 0.5}, "needs an action_rate"),
    ],
)
def test_a_bad_setting_is_refused_at_once(settings, message):
    with pytest.raises(ValueError, match=message):
        SB3Learner(PPO, **settings)


@pytest.mark.parametrize(
    ("learner", "env_id", "reason"),
    [
        (SB3Learner(ARS), RETINA, "ARS has no policy for Dict"),
        (SB3Learner(ARS, policy="LinearPolicy"), RETINA, "ARS has no policy for Dict"),
        (SB3Learner(MaskablePPO), CEILING, "action masks"),
        (SB3Learner(DQN, replay_buffer_class=HerReplayBuffer), CEILING, "compute_reward"),
        (SB3Learner(DQN), ARM, "DQN: .*only supports"),
        (SB3Learner(PPO, bonus=[1, 0]), ARM, "bonus needs"),
        (SB3Learner(PPO, cue=(3, 0), cued_trends=[1]), ARM, "index must be 0 to 2"),
        (SB3Learner(PPO, history=1, action_rate=0.1), RETINA, "continuous actions"),
    ],
)
def test_a_pairing_that_cannot_work_is_refused_before_any_step(learner, env_id, reason):
    world = World(env_id, 100)
    with pytest.raises(ValueError, match=reason):
        learner.check_spaces(world.observation_space, world.action_space)
    with pytest.raises(ValueError, match=reason):
        learner.learn(world)
    assert world.steps_used == 0


@pytest.mark.parametrize(
    ("space", "key", "algorithm", "settings"),
    [
        (spaces.Discrete(3, start=-1), None, A2C, {}),
        (spaces.Discrete(3, start=5), "label", A2C, {}),
        (spaces.Discrete(3, start=-1), None, A2C, {"history": 1}),
        (spaces.Discrete(3, start=-1), None, DQN, {"train_freq": 1, "learning_starts": 0}),
        (spaces.MultiDiscrete([2, 3], start=[-4, 7]), None, A2C, {}),
    ],
)
def test_labels_need_not_start_at_zero(space, key, algorithm, settings):
    learner = SB3Learner(algorithm, num_envs=8, learning_rate=3e-3, **settings)
    learner = reloaded(learner.learn(World(lambda: Echo(space, key), 1200)))
    space.seed(0)
    labels = np.array([space.sample() for _ in range(20)])
    assert np.array_equal(learner.predict({key: labels} if key else labels)[0], labels)


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        (SB3Learner(PPO, num_envs=2, n_steps=25, batch_size=10), {"n_steps": 25, "n_envs": 2}),
        (SB3Learner(PPO, num_envs=10, n_steps=1, n_epochs=1), {"n_steps": 1, "n_envs": 10}),
        (SB3Learner(PPO, policy=ActorCriticPolicy, device=torch.device("cpu")), {"n_steps": 100}),
        (SB3Learner(DQN, buffer_size=77, replay_buffer_class=ReplayBuffer), {"buffer_size": 77}),
        (SB3Learner(DQN, learning_rate=ConstantSchedule(0.1)), {"buffer_size": 101}),
    ],
)
def test_a_loaded_model_has_the_settings_that_it_trained_with(learner, expected):
    world = World("CartPole-v1", 100)
    learner.check_spaces(world.observation_space, world.action_space)
    for model in (learner.learn(world).model, reloaded(learner).model):
        assert {name: getattr(model, name) for name in expected} == expected


@pytest.mark.parametrize("name", ["dqn", "recurrent-ppo"])
def test_format_1_files_keep_their_preprocessing_and_settings(name):
    folder = ROOT / "tests/fixtures/sb3-format-1"
    learner, expected = load(folder / f"{name}.npz"), np.load(folder / f"{name}-played.npz")
    for each in (learner, reloaded(learner)):
        state = None
        for seen, wanted in zip(expected["observations"], expected["actions"], strict=True):
            actions, state = each.predict(seen, state)
            np.testing.assert_allclose(actions, wanted, atol=1e-5)
    model = learner.model
    assert (model.buffer_size if name == "dqn" else model.n_steps) == 50 and model.n_envs == 2
    assert "past readings" in learner.priors
    learner.learn(World("CartPole-v1" if name == "dqn" else ARM, 20))
    assert learner.model.num_timesteps == 20


@pytest.mark.parametrize(
    "action_noise",
    [
        noise.NormalActionNoise(np.zeros(2), np.full(2, 0.3)),
        noise.OrnsteinUhlenbeckActionNoise(np.ones(2), np.full(2, 0.3), theta=0.5, dt=0.1),
        noise.VectorizedActionNoise(noise.NormalActionNoise(np.zeros(2), np.ones(2)), 2),
    ],
)
def test_action_noise_is_saved(action_noise):
    def trained(learner):
        return learner.learn(World(ARM, 12)).model.replay_buffer.actions

    learner = SB3Learner(TD3, num_envs=2, action_noise=action_noise, learning_starts=20)
    assert np.array_equal(trained(learner), trained(reloaded(learner)))
    assert not np.array_equal(trained(learner), trained(SB3Learner(TD3, num_envs=2)))


def test_the_callers_settings_and_the_presets_are_never_edited():
    mine = {"net_arch": [8]}
    learner = SB3Learner(A2C, policy_kwargs=mine).learn(World(ARM, 0))  # A2C adds its optimiser
    assert mine == learner.kwargs["policy_kwargs"] == {"net_arch": [8]}
    baseline("ppo", "retina", spaces.Discrete(8)).kwargs["policy_kwargs"]["net_arch"].clear()
    assert baseline("ppo", "retina", spaces.Discrete(8)).kwargs["policy_kwargs"]["net_arch"]


def test_the_log_shows_the_envs_own_returns(capsys):
    learner = SB3Learner(PPO, num_envs=2, n_steps=64, reward_scale=7, verbose=1, n_epochs=1)
    episodes = learner.learn(World("CartPole-v1", 256)).model.ep_info_buffer
    assert "ep_rew_mean" in capsys.readouterr().out
    assert all(7 < episode["r"] == episode["l"] for episode in episodes)  # it pays 1 a step
    assert 100 < sum(episode["l"] for episode in episodes) <= 256


@pytest.mark.parametrize("algorithm", [A2C, DQN, ARS])
def test_callbacks_see_every_step_and_the_end(algorithm):
    witness, calls = Witness(), []
    learner = SB3Learner(algorithm, callback=[witness, lambda *_: not calls.append(1)])
    world = World("CartPole-v1", 45)
    learner.learn(world)
    assert witness.n_calls == len(calls) == world.steps_used == 45 and witness.ends == 1
    assert reloaded(learner).callback is None


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, ALL_INPUTS | {"n_steps": 8, "batch_size": 8}),
        (RecurrentPPO, {"n_steps": 8, "batch_size": 8, "n_epochs": 1}),
        (SAC, {"normalise": True, "learning_starts": 28}),
    ],
)
def test_predicting_while_it_learns_changes_nothing(algorithm, settings):
    seen, actions = np.full((3, 3), 0.2, np.float32), []

    def predict(*_):
        actions.append(watched.predict(seen)[0])
        return True

    watched = SB3Learner(algorithm, num_envs=2, callback=predict, **settings)
    alone = SB3Learner(algorithm, num_envs=2, **settings).learn(World(ARM, 32))
    final = watched.learn(World(ARM, 32)).predict(seen)[0]
    assert len(actions) == 16 and not np.array_equal(actions[0], actions[-1])
    assert np.array_equal(final, alone.predict(seen)[0])
    assert np.array_equal(final, reloaded(watched).predict(seen)[0])


def test_priors_name_just_the_help_that_is_used():
    assert SB3Learner(PPO).priors.endswith("from the reward, with no other help.")
    retina, arm = spaces.Discrete(8), spaces.Box(-1, 1, (2,))
    assert "contrast" in baseline("ppo", "retina", retina).priors
    assert "shaped" not in baseline("ppo", "retina", retina).priors
    assert "reward='shaped'" in baseline("ppo", "retina", arm).priors
    assert "bonus" in baseline("ppo", "arm", arm).priors
    assert "bonus" not in baseline("ppo", "arm", arm, bonus=[]).priors


def test_trends_smoothing_and_the_clock_are_the_filters_that_they_claim_to_be():
    seen, outputs = np.random.default_rng(0).uniform(-1, 1, (2, 30, 1)).astype(np.float32)
    box = spaces.Box(-9, 9, (1,))
    inputs = Inputs(
        box, box, history=[1], trends=[0.2], clock=[0, 4, 20], action_rate=0.1, action_smoothing=0.7
    )
    shown, sent = played(inputs, seen, outputs)
    _, _, _, speed, trend, *clock = shown.T
    smooth = lfilter([0.3], [1, -0.7], outputs[:, 0])
    np.testing.assert_allclose(sent[:, 0], 0.1 * smooth.cumsum(), atol=1e-6)
    np.testing.assert_allclose(speed[1:], smooth[:-1], atol=1e-6)
    moved = seen[:, 0] - seen[0, 0]
    np.testing.assert_allclose(trend, moved - lfilter([0, 0.2], [1, -0.8], moved), atol=1e-6)
    np.testing.assert_allclose(np.dot([0, 4, 20], clock), np.arange(30).clip(max=20), atol=1e-5)


def test_a_cued_trend_holds_the_last_reading_with_the_cue_on():
    seen = np.float32([[0, 1], [0.5, 2], [0.5, 4], [0.05, 7], [0, 11], [1, 16], [0, 22]])
    inputs = Inputs(spaces.Box(0, 99, (2,)), spaces.Discrete(2), cue=(0, 0.1), cued_trends=[1])
    _, _, _, trend, is_on, since = played(inputs, seen, np.zeros(7, int))[0].T
    assert (seen[:, 1] - trend).tolist() == [1, 1, 2, 4, 4, 4, 16]
    assert since.tolist() == [1, 0, 0, 1, 2, 0, 1] and np.array_equal(is_on, since == 0)


def test_the_ppo_preset_learns_to_follow_the_surface():
    task = TASKS["arm-follow"]
    world = task.world(700_000, seed=100)
    learner = baseline("ppo", "arm", world.action_space, num_envs=64).learn(world)
    assert task.score(learner, 100)["mean_return"] > 0.55  # resting on the surface earns 0.5


def test_a2c_learns_cartpole():
    task = Task("cartpole", "CartPole-v1", episodes=20)
    world = task.world(30_000, seed=0)
    learner = SB3Learner(A2C, num_envs=8).learn(world)
    assert task.score(learner)["score"] > 100  # random play earns about 22
    assert world.steps_used <= 30_000


def test_the_ppo_preset_learns_to_search():
    task = TASKS["retina-search"]
    world = task.world(30_000, seed=0)
    learner = baseline("ppo", "retina", world.action_space).learn(world)
    assert task.score(learner)["score"] > 0.25


def test_training_is_repeatable_and_leaves_global_generators_alone():
    def weights(seed):
        learner = SB3Learner(DQN, learning_starts=10).learn(World(CEILING, 64, seed))
        return learner.model.policy.parameters_to_vector()

    before = np.random.get_state()[1].copy(), torch.get_rng_state()  # noqa: NPY002
    assert np.array_equal(weights(0), weights(0)) and not np.array_equal(weights(0), weights(1))
    assert np.array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[1])


@pytest.mark.parametrize("learner", [SB3Learner(RecurrentPPO), SB3Learner(PPO, **ALL_INPUTS)])
def test_an_episode_start_clears_the_memory(learner):
    learner.learn(World(ARM, 0))
    seen = np.full((2, 3), 0.5, np.float32)
    fresh, state = learner.predict(seen)
    for _ in range(5):
        _, state = learner.predict(seen, state)
    actions, _ = learner.predict(seen, state, np.array([True, False]))
    assert np.array_equal(actions[0], fresh[0]) and not np.array_equal(actions[1], fresh[1])


def test_the_bridge_shows_history_and_final_observations():
    envs = gym.make_vec(ARM, 1, autoreset_mode=AutoresetMode.DISABLED, max_episode_steps=3)
    both = envs.single_observation_space, envs.single_action_space
    bridge = Bridge(Inputs(*both, history=[2], action_rate=0.5), 1, envs)
    bridge.reset()
    first, second, (after_end, _, done, infos) = (
        bridge.step(np.full((1, 2), 0.4)) for _ in range(3)
    )
    final = infos[0]["terminal_observation"]
    assert done[0] and infos[0]["TimeLimit.truncated"] and not after_end.any()
    np.testing.assert_allclose(second[0][0, 3:], [0, 0, 0, 0.2, 0.2])
    np.testing.assert_allclose(final[3:], [*first[0][0, :3], 0.4, 0.4])
    assert final[1] > second[0][0, 1] > first[0][0, 1] > 0


@pytest.mark.parametrize("name", ["ppo", "sac", "recurrent-ppo"])
@pytest.mark.parametrize("task", ["retina-search-continuous", "ceiling-homing-continuous"])
def test_presets_train_continuous_motors_on_the_shaped_reward(name, task):
    task = TASKS[task]
    world = task.world(64, seed=0)
    model = baseline(name, task.traits.family, world.action_space).learn(world).model
    rewards = (model.replay_buffer if name == "sac" else model.rollout_buffer).rewards
    assert len(np.unique(rewards)) > 10  # the task's own is nearly always 0
