"""Genome evaluations per second, against a plain Python loop over pymunk."""

import math

import numpy as np
import pymunk
from timing import ARM, once, race, row

from smc_agents import CTRNNLearner, World, pretrained
from smc_agents.ctrnn.trials import Arena, draw_trials
from smc_bench.tasks.suite import PAPER_SURFACES, TASKS

AGENT = pretrained("touch-arm")
RANGE, SUBSTEP = math.radians(120), 0.005


def plain_arm() -> tuple[pymunk.Space, pymunk.Body, pymunk.Body]:
    space = pymunk.Space()
    space.iterations = 30
    upper, fore = pymunk.Body(2.52, 2.52 * 0.33**2 / 12), pymunk.Body(1.3, 1.3 * 0.32**2 / 12)
    upper.position, fore.position = (0.165, 0), (0.49, 0)
    joints = (
        pymunk.PivotJoint(space.static_body, upper, (0, 0)),
        pymunk.PivotJoint(upper, fore, (0.33, 0)),
    )
    joints[0].error_bias = joints[1].error_bias = 0
    space.add(upper, fore, *joints)
    return space, upper, fore


def plain_trial(distance: float, tilt: float) -> float:
    """The whole task written a second time, as one would first write it."""
    network = AGENT.network
    inner_weights, outer_weights = network.hidden_weights[..., 0], network.output_weights[..., 0]
    bias, rate = network.biases[:, 0], 0.05 / network.time_constants[:, 0]
    space, upper, fore = plain_arm()
    inner, outer, targets = np.zeros(AGENT.hidden), np.zeros(2), [0.0, 0.0]
    turn = complex(math.cos(math.radians(tilt)), -math.sin(math.radians(tilt)))
    touch, total, tip, furthest = 0.0, 0.0, 0j, 0.0
    for step in range(240):
        seen = [touch * (step < 160), upper.angle / RANGE, (fore.angle - upper.angle) / RANGE]
        inner += rate[:-2] * (inner_weights @ np.append(seen, sigmoid(inner + bias[:-2])) - inner)
        outer += rate[-2:] * (outer_weights @ sigmoid(inner + bias[:-2]) - outer)
        wanted = (RANGE * (2 * sigmoid(outer + bias[-2:]) - 1)).tolist()
        speeds = [(end - start) / 0.05 for start, end in zip(targets, wanted, strict=True)]
        for _ in range(10):
            targets = [targets[0] + speeds[0] * SUBSTEP, targets[1] + speeds[1] * SUBSTEP]
            angle, spin = upper.angle, upper.angular_velocity
            shoulder = (
                20 * (targets[0] - angle - spin * SUBSTEP) + 2 * (speeds[0] - spin) - 0.12 * spin
            )
            angle, spin = fore.angle - angle, fore.angular_velocity - spin
            elbow = 10 * (targets[1] - angle - spin * SUBSTEP) + (speeds[1] - spin) - 0.12 * spin
            upper.torque, fore.torque = shoulder - elbow, elbow
            space.step(SUBSTEP)
        pointing, last = complex(*fore.rotation_vector), tip
        tip = (0.33 * complex(*upper.rotation_vector) + 0.32 * pointing - distance) * turn
        ray = -tip.real / (pointing * turn).real
        touch = 1 - ray / 0.05 if 0 < ray < 0.05 else 0.0
        if 40 <= step < 92:
            total, furthest = total + (1 - tip.real**2) / 104, tip.imag
        elif step >= 92:
            off_course = abs(math.atan2((tip - last).real, (tip - last).imag))
            if off_course < math.radians(18):
                new_ground = min(max(tip.imag - furthest, 0) / 0.004, 1)
                total += touch * (1 - off_course / math.pi) * new_ground / 296
            furthest = max(furthest, tip.imag)
    return total


def sigmoid(values: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-values))


def plain_fitness() -> float:
    return min(plain_trial(**surface) for surface in PAPER_SURFACES)


assert abs(plain_fitness() - TASKS["arm-follow"].score(AGENT)["score"]) < 1e-3, "not the same job"
rng = np.random.default_rng(0)
trials = draw_trials(PAPER_SURFACES, {}, rng)
arena = Arena(World(ARM, 10**12, progress=False, physics="fast"), AGENT.hidden)
for population in (64, 256):
    # Near a good genome, where every step is in touch and so costs the most.
    genomes = AGENT.genome + rng.normal(0, 0.002, (population, len(AGENT.genome)))
    ours, plain = race(lambda genomes=genomes: arena.returns(genomes, trials, {}), plain_fitness, 9)
    against = f"a loop over pymunk, {1 / plain:.1f}/s"
    row(
        f"genomes, population {population}",
        f"{population / ours:,.0f}/s",
        against,
        population * plain / ours,
    )

world = World(ARM, 30_000_000, progress=False, physics="fast")
seconds = once(lambda: CTRNNLearner(trials=PAPER_SURFACES).learn(world))
rate = world.steps_used / 2400 / seconds
row("genomes, with CMA-ES and tests", f"{rate:,.0f}/s", against, rate * plain)
