import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from support import CEILING, noise_image, random_actions, write_image

WORDS = ["stay", "left", "right", "backward", "forward", "clockwise", "anticlockwise"]
# The group law, independently: a pose is a position and a direction in the complex plane.
SLIDES = {"forward": 1, "backward": -1, "left": 1j, "right": -1j}
TURNS = {"clockwise": -1j, "anticlockwise": 1j}


def moved(pose, action):
    place, facing = pose
    for word in action.split():
        place, facing = place + facing * SLIDES.get(word, 0), facing * TURNS.get(word, 1)
    return place, facing


def test_moves_shift_the_picture_exactly_across_edges():
    image = noise_image(0, (11, 13))
    env = gym.make(CEILING, scenes=write_image("scene.png", image), task="explore")
    before = env.reset(options={"pose": (0, 10, 12, 0)})[0]["camera"].reshape(10, 10)
    assert np.array_equal(before, np.roll(image, (1, 1), (0, 1))[:10, :10] / np.float32(255))
    for action in random_actions(env, 300):
        after = env.step(action)[0]["camera"].reshape(10, 10)
        new, old = {
            "stay": (after, before),
            "left": (after[:, 1:], before[:, :-1]),
            "right": (after[:, :-1], before[:, 1:]),
            "backward": (after[:-1], before[1:]),
            "forward": (after[1:], before[:-1]),
            "clockwise": (after, np.rot90(before)),
            "anticlockwise": (after, np.rot90(before, -1)),
        }[WORDS[action]]
        assert np.array_equal(new, old)
        before = after


@given(st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5), min_size=1, max_size=12))
def test_move_sequences_obey_the_group_law(phrases):
    actions = [" ".join(words) for words in phrases]
    env = gym.make(CEILING, task="explore", actions=actions)
    env.reset(options={"pose": (0, 2, 510, 0)})
    pose = (0, 1j)
    for index, action in enumerate(actions):
        env.step(index)
        pose = moved(pose, action)
    place, facing = pose
    expected = [0, (2 - place.imag) % 512, (510 + place.real) % 512, [1j, 1, -1j, -1].index(facing)]
    assert env.unwrapped.truth.poses[0].tolist() == expected


@pytest.mark.parametrize("side", [5, 10])
def test_the_true_successors_are_the_sensels_that_always_agree(side):
    actions = [*WORDS, "forward clockwise right", "jump"]
    keywords = {"camera_size": side, "actions": actions, "scramble": 4, "scenes": "noise"}
    envs = gym.make_vec(CEILING, 10, task="explore", **keywords)
    for action, successors in enumerate(envs.truth.successors):
        before = envs.reset(seed=action)[0]["camera"]
        after = envs.step(np.full(10, action))[0]["camera"]
        agree = (before[:, :, None] == after[:, None]).all(axis=0)
        assert np.array_equal(agree, successors[:, None] == np.arange(side**2))


@pytest.mark.parametrize(
    "actions", [WORDS, ["forward", "clockwise"], ["forward forward forward", "backward", "left"]]
)
def test_the_oracle_arrives_by_a_shortest_path(actions):
    poses = [
        (complex(x, y), 1j**k) for x in range(-14, 15) for y in range(-14, 15) for k in range(4)
    ]
    graph = nx.DiGraph((pose, moved(pose, action)) for pose in poses for action in actions)
    lengths = nx.single_source_shortest_path_length(graph, (0, 1j))
    near = [n for (p, _), n in lengths.items() if n and max(abs(p.real), abs(p.imag)) <= 4]

    envs = gym.make_vec(CEILING, 1500, actions=actions, scramble=1)
    goals = envs.reset(seed=0)[0]["goal"]
    taken = np.zeros(1500, int)
    for step in range(1, max(near) + 1):
        observations, rewards, terminated, _, _ = envs.step(envs.truth.best_actions())
        arrived = terminated & (taken == 0)
        assert (rewards[arrived] == 1).all()
        assert np.array_equal(observations["camera"][arrived], goals[arrived])
        taken[arrived] = step
    assert taken.all()
    expected = np.bincount(near)[1:] / len(near) * 1500
    assert chisquare(np.bincount(taken)[1:], expected).pvalue > 0.001


def test_arrival_pays_once_and_less_for_a_detour():
    env = gym.make(CEILING)
    env.reset(seed=0)
    rewards, terminated = [env.step(0)[1] for _ in range(3)], False
    while not terminated:
        _, reward, terminated, _, _ = env.step(env.unwrapped.truth.best_actions()[0])
        rewards.append(reward)
    assert sum(rewards) == pytest.approx((len(rewards) - 3) / len(rewards))
    assert [env.step(action)[1] for action in (0, 1, 2, 0)] == [0, 0, 0, 0]


def test_a_slip_runs_a_random_action():
    envs = gym.make_vec(CEILING, 20_000, task="explore", slip=0.35)
    envs.reset(seed=0)
    before = envs.truth.poses
    envs.step(np.zeros(20_000, int))
    assert (envs.truth.poses != before).any(axis=1).mean() == pytest.approx(0.35 * 6 / 7, abs=0.01)


def test_a_jump_stays_on_its_scene():
    envs = gym.make_vec(CEILING, 200, task="explore", actions=["jump"])
    envs.reset(seed=0)
    before = envs.truth.poses
    envs.step(np.zeros(200, int))
    assert np.array_equal(envs.truth.poses[:, 0], before[:, 0])
    assert abs(envs.truth.poses - before)[:, 1:3].mean() > 100
