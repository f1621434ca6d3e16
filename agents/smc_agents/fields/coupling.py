"""Which fields feed which, judged from how strongly they depend on each other.

`statistic` is `[action, field before, field after]`. Between independent fields it would follow
a chi-squared law with `freedom` degrees of freedom.
"""

import numpy as np
from scipy.special import chdtri

_FALSE_ALARM = 1e-9


def excess_evidence(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Without what chance alone gives, which favours large fields."""
    return statistic - freedom


def find_coupled(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Two fields are coupled if each is the other's best partner, and chance cannot explain it.

    No threshold would do alone: in a photo, every field says something about its neighbours.
    """
    excess = excess_evidence(statistic, freedom)
    fields = np.arange(statistic.shape[1])
    best_source = excess.argmax(axis=1)[:, None, :] == fields[:, None]
    best_target = excess.argmax(axis=2)[:, :, None] == fields
    return best_source & best_target & (statistic > chdtri(np.maximum(freedom, 1), _FALSE_ALARM))
