"""Other RL libraries train on our envs as they do on CartPole. `make test-outside` runs these."""

import gymnasium as gym
import pytest
import torch
from gymnasium.spaces import Dict, Discrete, flatdim
from gymnasium.wrappers import FlattenObservation
from skrl.envs.wrappers.torch import wrap_env
from skrl.utils.runner.torch import Runner
from tensordict.nn import NormalParamExtractor, TensorDictModule
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import Net
from tianshou.utils.net.continuous import ContinuousActorProbabilistic
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
from torchrl import collectors, envs, modules, objectives

from smc_agents import World
from support import IDS

STEPS = 512  # in two lanes, that passes the end of every env's episode

pytestmark = [
    pytest.mark.parametrize("env_id", ["CartPole-v1", *IDS]),
    pytest.mark.filterwarnings("default"),  # these libraries warn on CartPole too
]


def batch_of(env_id, **mode):
    if env_id == "CartPole-v1":  # its native batch suits neither library
        return gym.make_vec(env_id, 2, "sync", mode)
    return gym.make_vec(env_id, 2, **mode)


def weights(module):
    return torch.nn.utils.parameters_to_vector(module.parameters()).detach()


def assert_moved(before, after):
    assert after.isfinite().all() and not torch.equal(before, after)


TORCHRL = {
    "id": lambda env_id, world: envs.GymEnv(env_id),
    "batch": lambda env_id, world: envs.GymWrapper(batch_of(env_id, autoreset_mode="SameStep")),
    "world": lambda env_id, world: envs.GymWrapper(world.make()),
    "world's batch": lambda env_id, world: envs.GymWrapper(world.make_vec(2)),
}


@pytest.mark.parametrize("way", TORCHRL)
def test_torchrl_trains(env_id, way):
    world = World(env_id, STEPS + 50)
    bare = TORCHRL[way](env_id, world)
    trial_steps = world.steps_used  # it tries a batch out, to see what its `info` holds
    env = envs.TransformedEnv(bare, envs.CatTensors(list(bare.observation_spec.keys()), "seen"))
    inputs, outputs = flatdim(world.observation_space), flatdim(world.action_space)
    if isinstance(world.action_space, Discrete):
        net, keys = torch.nn.Linear(inputs, outputs), ["logits"]
        distribution = modules.OneHotCategorical
    else:
        net = torch.nn.Sequential(torch.nn.Linear(inputs, 2 * outputs), NormalParamExtractor())
        keys, distribution = ["loc", "scale"], modules.TanhNormal
    actor = modules.ProbabilisticActor(
        TensorDictModule(net, ["seen"], keys),
        keys,
        distribution_class=distribution,
        return_log_prob=True,
    )
    loss = objectives.ClipPPOLoss(
        actor, modules.ValueOperator(torch.nn.Linear(inputs, 1), ["seen"])
    )
    optimiser, before, ends = torch.optim.Adam(loss.parameters()), weights(net), 0
    for batch in collectors.Collector(env, actor, frames_per_batch=128, total_frames=STEPS):
        ends += batch["next", "done"].sum()
        losses = loss(batch)
        optimiser.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"]).backward()
        optimiser.step()
    assert_moved(before, weights(net))
    assert ends >= 2 and world.steps_used - trial_steps == (STEPS if "world" in way else 0)


SKRL = {
    "id": lambda env_id, world: gym.make(env_id),
    "batch": lambda env_id, world: batch_of(env_id),
    "world": lambda env_id, world: world.make(),
    "world's batch": lambda env_id, world: world.make_vec(2),
}


@pytest.mark.parametrize("way", SKRL)
def test_skrl_trains(env_id, way):
    world = World(env_id, STEPS)
    env = wrap_env(SKRL[way](env_id, world))
    seen = "OBSERVATIONS"
    if isinstance(world.observation_space, Dict):
        seen = f"concatenate([{', '.join(f'{seen}[{key!r}]' for key in world.observation_space)}])"
    net = [{"name": "net", "input": seen, "layers": [8], "activations": "relu"}]
    kind = "CategoricalMixin" if isinstance(world.action_space, Discrete) else "GaussianMixin"
    settings = {
        "seed": 0,
        "models": {
            "separate": True,
            "policy": {"class": kind, "network": net, "output": "ACTIONS"},
            "value": {"class": "DeterministicMixin", "network": net, "output": "ONE"},
        },
        "memory": {"class": "RandomMemory", "memory_size": -1},
        "agent": {"class": "PPO", "rollouts": 64, "learning_epochs": 1},
        "trainer": {
            "class": "SequentialTrainer",
            "timesteps": STEPS // env.num_envs,
            "close_environment_at_exit": False,
        },
    }
    runner = Runner(env, settings)
    before = weights(runner.agent.policy)
    runner.run()
    assert_moved(before, weights(runner.agent.policy))
    assert world.steps_used == (STEPS if "world" in way else 0)


@pytest.mark.parametrize("way", ["id", "world"])
def test_tianshou_trains(env_id, way):
    world = World(env_id, STEPS)
    make = world.make if way == "world" else lambda: gym.make(env_id)
    lanes = DummyVectorEnv([lambda: FlattenObservation(make())] * 2)
    net = Net(state_shape=flatdim(world.observation_space), hidden_sizes=[8])
    shapes = {"preprocess_net": net, "action_shape": flatdim(world.action_space)}
    is_discrete = isinstance(world.action_space, Discrete)
    actor = DiscreteActor(**shapes) if is_discrete else ContinuousActorProbabilistic(**shapes)
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=torch.distributions.Categorical if is_discrete else gaussian,
        action_space=world.action_space,
        action_scaling=not is_discrete,
    )
    critic, before = DiscreteCritic(preprocess_net=net), weights(actor)
    algorithm = PPO(policy=policy, critic=critic, optim=AdamOptimizerFactory())
    collector = Collector(algorithm, lanes, VectorReplayBuffer(STEPS, 2))
    result = algorithm.run_training(
        OnPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=STEPS,
            collection_step_num_env_steps=STEPS,
        )
    )
    assert_moved(before, weights(actor))
    assert result.train_step == STEPS and result.train_episode >= 2
    assert world.steps_used == (STEPS if way == "world" else 0)


def gaussian(parameters):
    return torch.distributions.Independent(torch.distributions.Normal(*parameters), 1)
