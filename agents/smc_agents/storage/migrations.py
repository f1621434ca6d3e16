"""Brings the content of older archives up to the present format."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

Content = dict[str, Any]

_ARM_READINGS = spaces.Box(np.array([0, -4, -4], "f"), np.array([1, 4, 4], "f"))


def _state_the_body(learner: Content) -> None:
    """Format 1 kept only the run's seed, which scrambled the visual bodies and not the arm."""
    state = learner["state"]
    if "trained_with_seed" not in state:
        return
    seen = state["observation_space"]
    if isinstance(seen, spaces.Dict) and any(key.startswith(("camera", "field_")) for key in seen):
        state["trained_on"] = {"scramble": state["trained_with_seed"]}
    elif seen == _ARM_READINGS:
        state["trained_on"] = {"scramble": None}


# For each format and kind, the edits that lead to the next format.
_EDITS: dict[tuple[int, str], list[Callable[[Content], None]]] = {
    (1, "learner"): [_state_the_body],
}


def migrated(content: Content, kind: str, version: int) -> Content:
    for (edited_version, edited_kind), edits in sorted(_EDITS.items()):
        if edited_kind == kind and edited_version >= version:
            for edit in edits:
                edit(content)
    return content
