"""A world of your own: an eye on a turntable has to face a lamp. See docs/new-world.md."""

import gymnasium as gym
import numpy as np

import smc_envs as smc

STEPS, TURN = 20, 0.4


class Lamp(smc.Simulation):
    episode_steps = STEPS

    def __init__(self, num_envs: int, wobble: float = 0.05) -> None:
        self.lanes, self.wobble = smc.make_lanes(num_envs, bearing=float), float(wobble)
        self.actions = smc.DiscreteActions(3)  # turn one way, stay, turn the other way
        self.observation_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, mask: np.ndarray) -> None:
        place_lamps(self.lanes, mask)

    def step(self, actions: np.ndarray) -> None:
        turn(self.lanes, actions, self.wobble)

    def sense(self) -> np.ndarray:
        bearings = self.lanes["bearing"]
        return np.column_stack([np.cos(bearings), np.sin(bearings)]).astype(np.float32)


@smc.kernel
def place_lamps(lanes, mask):
    for lane in np.flatnonzero(mask):
        smc.begin_episode(lanes[lane])
        lanes[lane].bearing = 2 * np.pi * smc.uniform(lanes[lane], 0)


@smc.kernel
def turn(lanes, actions, wobble):
    for index, lane in enumerate(lanes):
        lane.steps += 1
        lane.bearing -= TURN * (actions[index] - 1) + wobble * smc.normal(lane, 0)
        lane.reward, lane.truncated = np.cos(lane.bearing) / STEPS, lane.steps >= STEPS


class LampTruth(smc.Truth):
    def best_actions(self) -> np.ndarray:
        return np.cos(self.simulation.lanes["bearing"][:, None] - [-TURN, 0, TURN]).argmax(axis=1)


class LampEnv(smc.SingleEnv, gym.Env):
    parts = smc.Parts(Lamp, LampTruth)


class LampVectorEnv(smc.BatchedEnv, gym.vector.VectorEnv):
    parts = LampEnv.parts


gym.register("Lamp-v0", f"{__name__}:LampEnv", vector_entry_point=f"{__name__}:LampVectorEnv")

if __name__ == "__main__":
    from smc_bench import Task, compare

    results = compare(Task("lamp", "Lamp-v0"), ["random", "oracle"], 100, seeds=2, out="runs/lamp")
    print(results.groupby("learner").score.mean())
