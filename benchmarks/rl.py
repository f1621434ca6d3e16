"""How fast PPO trains on the arm."""

from stable_baselines3 import PPO
from timing import once, row

from smc_agents import SB3Learner
from smc_bench import TASKS
from smc_bench.learners.presets import LEARNERS

ARM = TASKS["arm-follow"]

# The `ppo` preset of release 0.1.0, as far as it bears on speed.
NARROW_BATCHES = {
    "num_envs": 32,
    "n_steps": 64,
    "batch_size": 256,
    "n_epochs": 4,
    "history": [1, 2, 4, 8, 16, 32, 64, 96, 128],
    "action_rate": 0.015,
    "aids": {"reward": "shaped"},
    "bonus": [1 / 296, 0, 0],
    "policy_kwargs": {"net_arch": [64, 64], "log_std_init": -1},
}


def rate(learner: SB3Learner, steps: int) -> float:
    world = ARM.world(steps, 0, progress=False)
    return steps / once(lambda: learner.learn(world))


CONTESTANTS = {
    "ours": (LEARNERS["ppo"].build(ARM), 245_760),
    "the preset of 0.1.0": (SB3Learner(PPO, **NARROW_BATCHES), 40_960),
    "SB3's defaults": (SB3Learner(PPO), 2048),
}
rounds = [{name: rate(*case) for name, case in CONTESTANTS.items()} for _ in range(3)]
best = {name: max(rates[name] for rates in rounds) for name in CONTESTANTS}
ours = best.pop("ours")
for name, theirs in best.items():
    row(
        "`ppo` trains on the arm, steps",
        f"{ours:,.0f}/s",
        f"{name}, {theirs:,.0f}/s",
        ours / theirs,
    )
