"""What `World`, the SB3 bridge, scoring and drawing cost on top of the envs."""

import time
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from timing import ARM, CEILING, RETINA, compare, once, row, stepper

from smc_agents import PermutationLearner, World
from smc_agents.rl.bridge import Bridge
from smc_bench.learners.presets import LEARNERS
from smc_bench.tasks.suite import TASKS

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "retina": (RETINA, {}),
    "ceiling": (CEILING, {}),
    "fast arm": (ARM, {"physics": "fast"}),
}


def world_overhead(name: str, env_id: str, keywords: dict[str, Any]) -> None:
    mode = AutoresetMode.SAME_STEP
    metered = World(env_id, 10**12, progress=False, **keywords).make_vec(256, mode)
    bare = gym.make_vec(env_id, 256, autoreset_mode=mode, **keywords)
    ours, theirs = stepper(metered, 480), stepper(bare, 480)
    compare(f"`World.make_vec(256)`, {name}", 256 * 480, ours, "the bare envs", theirs, 15)

    def stream() -> None:
        for _ in World(env_id, 256 * 4800, progress=False, **keywords).stream(num_envs=256):
            pass

    compare(f"`World.stream`, {name}", 256 * 4800, stream, "the bare envs", stepper(bare, 4800), 3)


def bridge_share(task_name: str) -> None:
    task, spent, step = TASKS[task_name], [], Bridge.step

    def timed(bridge: Bridge, actions: Any) -> Any:
        start = time.process_time()
        result = step(bridge, actions)
        spent.append(time.process_time() - start)
        return result

    learner = LEARNERS["ppo"].build(task).learn(task.world(64, 0))
    Bridge.step = timed
    total = once(lambda: learner.learn(task.world(20_480, 0)))
    Bridge.step = step
    share = f"{sum(spent) / total:.1%} of the time"
    row(f"envs and bridge in PPO, {task_name}", share, "all of training", total / sum(spent))


def scoring() -> None:
    task = TASKS["ceiling-homing"]
    learner = PermutationLearner().learn(task.world(1000, 0))
    env = Monitor(gym.make(CEILING, split="test", scramble=0))
    compare(
        "scoring `permutation`, episodes",
        task.episodes,
        lambda: task.score(learner),
        "SB3's `evaluate_policy`",
        lambda: evaluate_policy(learner, env, task.episodes),
        rounds=2,
    )


def renderer(env_id: str) -> Any:
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    return lambda: [env.render() for _ in range(20)]


for name, case in CASES.items():
    world_overhead(name, *case)
for task_name in ("retina-search", "ceiling-homing"):
    bridge_share(task_name)
scoring()
for name, (env_id, _) in CASES.items():
    compare(f"frames, {name}", 20, renderer(env_id), "CartPole's", renderer("CartPole-v1"))
