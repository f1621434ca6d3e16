import numpy as np

from smc_envs.core.elementary import direction, logarithm


def test_sine_and_cosine_match_numpy():
    angles = np.linspace(-40, 40, 5001)
    ours = np.array([direction(angle) for angle in angles])
    assert abs(ours - np.column_stack([np.cos(angles), np.sin(angles)])).max() < 4e-16


def test_logarithm_matches_numpy():
    values = np.concatenate([np.geomspace(2.0**-33, 1e3, 5001), 1 - np.geomspace(2.0**-33, 0.5)])
    np.testing.assert_allclose(list(map(logarithm, values)), np.log(values), rtol=1e-15)
