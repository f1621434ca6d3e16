"""The pictures of learned places, for a learner that shows nothing but `positions`."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from smc_agents import RandomLearner, StreamLearner
from smc_bench import TASKS, draw_positions, film_positions
from support import CEILING, truth_of

TASK = "ceiling-homing"


class Told(StreamLearner):
    """Knows the true places, in a mirrored and enlarged frame, once it has seen enough."""

    def setup(self, observation_space, action_space, rng):
        self.seen = 0

    def observe(self, transitions):
        self.seen += len(transitions)

    def act(self, observations):
        return self.explore(observations)

    @property
    def positions(self):
        return 3.0 * truth_of(CEILING, scramble=2).sensels["camera"][:, ::-1] * (self.seen > 150)


class Moving(Told):
    def positions_after(self, action):
        return self.positions + np.array([[6, 0], [np.nan, np.nan]])[int(action > 0)]


def test_at_the_true_places_a_scrambled_reading_is_the_scene_itself():
    figure = draw_positions(Told().learn(TASKS[TASK].world(200, 2)), TASK)
    scrambled, placed = (axes.images[0].get_array() for axes in figure.axes)
    cells = np.ix_(*[np.linspace(30, 270, 10).astype(int)] * 2)  # the middle of each sensel's patch
    rows, columns = truth_of(CEILING, scramble=2).sensels["camera"].astype(int).T
    np.testing.assert_allclose(placed[cells][rows, columns], scrambled[cells].ravel())


def test_an_arrow_shows_each_known_move_in_the_true_frame():
    axes = draw_positions(Moving().learn(TASKS[TASK].world(200, 2)), TASK).axes[2]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["action 0"]
    np.testing.assert_allclose(axes.texts[0].xy, (6, 0), atol=1e-9)  # its first axis is the columns


def test_the_film_moves_and_replaces_no_file():
    film_positions(Told(), TASK, 200, "places.gif", seed=2)
    with Image.open("places.gif") as film:
        assert film.n_frames > 5
    before = Path("places.gif").read_bytes()
    with pytest.raises(FileExistsError):
        film_positions(Told(), TASK, 200, "places.gif", seed=2)
    assert Path("places.gif").read_bytes() == before


def test_a_learner_without_positions_is_refused():
    with pytest.raises(ValueError, match=r"positions must have shape \(100, 2\)"):
        draw_positions(RandomLearner().learn(TASKS[TASK].world(0, 0)), TASK)
