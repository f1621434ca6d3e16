"""Learns a sensor's structure from a log alone: plain arrays, with no env in sight."""

import numpy as np

from smc_agents import Recording, SoftPermutationLearner

# A stand-in for your robot: a noisy ring of 12 range sensors, wired in an unknown order, that
# turns by one sensor (command 1), back (2), or by half a turn (3). It is logged in five rooms.
rng = np.random.default_rng(0)
rooms, wiring = rng.random((5, 12)), rng.permutation(12)
room, commands = np.arange(5).repeat(100), rng.integers(1, 4, 500)
turns = np.array([0, 1, -1, 6])[commands]
heading = turns.cumsum() - turns
readings = rooms[room[:, None], (wiring + heading[:, None]) % 12] + rng.normal(0, 0.01, (500, 12))

log = Recording.from_log(readings, commands, episodes=room)
learner = log.teach(SoftPermutationLearner())

ring = [0]
while (following := int(learner.successors[0, ring[-1]])) not in ring:
    ring.append(following)
print("the sensors, in order around the ring:", ring)
print("their true places:", wiring[ring].tolist())
algebra = learner.algebra(depth=12)
print("repeats that make a full turn:", [algebra.order(action) for action in (1, 2, 3)])
