"""Steps per second, against CartPole through the same interface."""

from typing import Any

import gymnasium as gym
from timing import ARM, CEILING, RETINA, compare, stepper

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "retina": (RETINA, {}),
    "ceiling": (CEILING, {}),
    "pymunk arm": (ARM, {}),
    "fast arm": (ARM, {"physics": "fast"}),
}
IMPERFECT = {"irregularity": 0.5, "unequal": 1, "flicker": 0.3, "sensor_noise": 0.01}
CONTINUOUS = IMPERFECT | {"motor": "continuous"}
BODIES: dict[str, tuple[str, dict[str, Any]]] = {
    "imperfect retina": (RETINA, IMPERFECT),
    "imperfect ceiling": (CEILING, IMPERFECT),
    "continuous imperfect retina": (RETINA, CONTINUOUS),
    "continuous imperfect ceiling": (CEILING, CONTINUOUS | {"motor_noise": 0.05}),
    "fast arm, scrambled, with a range of blackouts": (
        ARM,
        {"physics": "fast", "scramble": 0, "blackout": (6, 9), "sensor_noise": 0.001},
    ),
}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "retina, scrambled": (RETINA, {"scramble": 1}),
    "retina, noisy": (RETINA, {"sensor_noise": 0.02}),
    "retina, `rings=3`": (RETINA, {"rings": 3}),
    "retina, noise scenes": (RETINA, {"scenes": "noise"}),
    "ceiling, `camera_size=32`": (CEILING, {"camera_size": 32}),
    "continuous imperfect retina, `rings=3`": (RETINA, CONTINUOUS | {"rings": 3}),
    "continuous imperfect ceiling, `camera_size=32`": (CEILING, CONTINUOUS | {"camera_size": 32}),
}


def batched(name: str, env_id: str, keywords: dict[str, Any], lanes: int) -> None:
    steps = 241 * (8 if lanes < 256 else 1)  # whole episodes of the arm, with their resets
    ours = stepper(gym.make_vec(env_id, lanes, **keywords), steps)
    theirs = stepper(gym.make_vec("CartPole-v1", lanes), steps)
    rounds = 2 if lanes > 256 else 15
    compare(f"{name}, batch of {lanes:,}", lanes * steps, ours, "vector CartPole", theirs, rounds)


for name, (env_id, keywords) in (CASES | BODIES).items():
    ours, theirs = (
        stepper(env, 4800) for env in (gym.make(env_id, **keywords), gym.make("CartPole-v1"))
    )
    compare(f"{name}, `gym.make`", 4800, ours, "CartPole", theirs, rounds=15)
for lanes in (1, 16, 256, 4096):
    for name, case in CASES.items():
        batched(name, *case, lanes)
for name, case in (BODIES | VARIANTS).items():
    batched(name, *case, 256)
ours, theirs = (
    stepper(gym.make_vec(CEILING, 256, autoreset_mode=mode), 930)
    for mode in ("SameStep", "NextStep")
)
compare("ceiling, same-step autoreset, batch of 256", 256 * 930, ours, "next-step", theirs, 15)
