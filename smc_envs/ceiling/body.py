"""The robot's moves, and the shortest ways to chain them."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from smc_envs.core.checks import known_names
from smc_envs.vision.poses import facing

MAX_ACTIONS, MAX_WORDS = 256, 16


class Move(NamedTuple):
    """A displacement seen with the robot facing up, then quarter turns clockwise."""

    down: int = 0
    right: int = 0
    turns: int = 0
    jump: int = 0  # 1 for a move to a random pose


WORDS = {
    "stay": Move(),
    "left": Move(right=-1),
    "right": Move(right=1),
    "backward": Move(down=1),
    "forward": Move(down=-1),
    "clockwise": Move(turns=1),
    "anticlockwise": Move(turns=3),
    "jump": Move(jump=1),
}
DEFAULT_ACTIONS = tuple(word for word in WORDS if word != "jump")


def then(first: Move, second: Move) -> Move:
    if first.jump or second.jump:
        return WORDS["jump"]
    down, right = facing(first.turns, second.down, second.right)
    return Move(first.down + down, first.right + right, (first.turns + second.turns) % 4)


def parse_actions(actions: Sequence[str]) -> tuple[Move, ...]:
    if not isinstance(actions, list | tuple) or not 1 <= len(actions) <= MAX_ACTIONS:
        raise ValueError(
            f"actions must be a list of 1 to {MAX_ACTIONS} strings, such as "
            f"['forward', 'forward right']; got {actions!r}"
        )
    moves = []
    for action in actions:
        if not isinstance(action, str) or not 1 <= len(action.split()) <= MAX_WORDS:
            raise ValueError(
                f"an action must be a string of 1 to {MAX_WORDS} words; got {action!r}"
            )
        known_names("action word", action.split(), WORDS)
        move = Move()
        for word in action.split():
            move = then(move, WORDS[word])
        moves.append(move)
    return tuple(moves)


@lru_cache(maxsize=16)
def path_lengths(moves: frozenset[Move], near: int) -> dict[Move, int]:
    """The fewest moves to each pose around the start; exact within `near` pixels on each axis.

    Jumps are no part of a path.
    """
    steps = [move for move in moves if not move.jump]
    stride = max((max(abs(step.down), abs(step.right)) for step in steps), default=0)
    radius = near + 6 * stride  # room for the detours that long or one-sided moves need
    lengths, queue = {Move(): 0}, deque([Move()])
    while queue:
        pose = queue.popleft()
        for step in steps:
            reached = then(pose, step)
            if reached not in lengths and max(abs(reached.down), abs(reached.right)) <= radius:
                lengths[reached] = lengths[pose] + 1
                queue.append(reached)
    return lengths
