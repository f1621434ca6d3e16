"""What `StreamLearner` gives to a learner of one's own."""

import numpy as np
import pytest

import smc_agents as agents
from smc_agents import Recording, StreamLearner, Transitions, World, load
from support import CEILING, RETINA


class Clock(StreamLearner):
    """Its action is the number of steps since the episode began."""

    num_envs = 7

    def setup(self, observation_space, action_space, rng):
        self.seen = []

    def observe(self, transitions):
        self.seen.append(transitions)

    def respond(self, observations, state, starts, deterministic):
        steps = np.where(starts, 0, 0 if state is None else state + 1)
        return steps, steps


def steps_since_start(log):
    counts, found = {}, []
    for lane, start in zip(log.lane, log.start, strict=True):
        counts[lane] = 0 if start else counts[lane] + 1
        found.append(counts[lane])
    return found


def test_one_method_gives_memory_while_exploring_and_while_being_scored():
    world = World(RETINA, 100, episode_steps=5)
    learner = Clock().learn(world)
    log = Transitions.concatenate(learner.seen)
    assert log.action.tolist() == steps_since_start(log) and log.action.max() == 4
    assert np.array_equal(log.truncated, log.action == 4)
    seen = learner.seen[0].observation
    actions, _ = learner.predict(seen, learner.predict(seen)[1], np.arange(7) == 2)
    assert actions.tolist() == [1, 1, 0, 1, 1, 1, 1]


def test_a_recording_tells_lanes_and_starts_even_if_its_batches_did_not():
    world = World(RETINA, 100, episode_steps=5)
    batches = Clock().learn(world).seen
    bare = [Transitions(*list(vars(batch).values())[:6]) for batch in batches]
    for stream in (batches, bare):
        log = Transitions.concatenate(Recording.record(world, stream).teach(Clock(), 0, 30).seen)
        assert log.action.tolist() == steps_since_start(log)


def test_a_learner_fed_by_hand_predicts_and_saves_wherever_its_setup_comes_from():
    class Tallying:
        def setup(self, observation_space, action_space, rng):
            self.tally = np.zeros(self.action_space.n)

    class Mixed(Tallying, StreamLearner):
        def observe(self, transitions):
            np.add.at(self.tally, transitions.action, 1)

        def act(self, observations):
            return np.full(len(observations["goal"]), self.tally.argmax())

    world, learner = World(CEILING, 3), Mixed()
    learner.setup(world.observation_space, world.action_space, rng=world.rng)
    learner.observe(next(world.stream(lambda _: [5] * 3, 3)))
    learner.save("mixed.npz")
    seen = world.observation_space.sample()
    assert learner.predict(seen, deterministic=False)[0] == 5
    assert load("mixed.npz", Mixed).predict(seen)[0] == 5


def test_a_learner_with_no_way_to_act_is_refused_before_any_step():
    world = World(CEILING, 10)
    with pytest.raises(TypeError, match="needs an act or a respond method"):
        type("Mute", (StreamLearner,), {"observe": print})().learn(world)
    assert world.steps_used == 0


@pytest.mark.parametrize(
    "name", ["Random", "VisualField", "FieldMap", "Permutation", "SoftPermutation"]
)
def test_priors_are_one_sentence(name):
    priors = getattr(agents, f"{name}Learner").priors
    assert priors.endswith(".") and priors.count(".") == 1
