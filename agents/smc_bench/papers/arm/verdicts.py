"""The arm paper's claims, held against a record."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from smc_bench.papers import Claim, Record
from smc_envs.arm.trial import BLACKOUT_START

PAPER_FITNESS = 0.82
FOLLOW_TABLE = "Controls, each by its worst surface"
ATTUNE_TABLE = "Controls on arm-attune, each by its mean"
_SAME_READING = 0.25 / 120  # a quarter of a degree
_LASTING_TOUCH = 5  # steps
_LOOKAHEAD = 10  # steps over which a movement's direction is taken


def claims(record: Record) -> list[Claim]:
    paper, grid = record["paper"], record["grid"]
    fitness, blackout = paper["rewards"].sum(axis=0).min(), paper["blackout_score"]
    returns = grid["rewards"].sum(axis=0)
    return [
        Claim(
            "An evolved network follows all ten surfaces",
            "fitness 0.82",
            f"fitness {fitness:.3f}; {record['finer_physics']:.3f} with twice the substeps",
            "0.82 or more, with both",
            min(fitness, record["finer_physics"]) >= PAPER_FITNESS,
        ),
        Claim(
            "It goes on following after blackout",
            "for a significant time (Fig. 2)",
            f"blackout score {blackout.min():.3f} at worst, {blackout.mean():.3f} on average",
            "above 0.5 on every surface",
            blackout.min() > 0.5,
        ),
        Claim(
            "It generalises to surfaces in between",
            "over a wide range, but for one edge (Fig. 3A)",
            f"mean {returns.mean():.3f} over {len(returns)} surfaces, worst {returns.min():.3f}; "
            f"{(returns >= PAPER_FITNESS).sum()} reach 0.82",
            "most reach 0.82",
            (returns >= PAPER_FITNESS).mean() > 0.5,
        ),
        _equal_readings(grid),
        _no_single_feature(grid),
        _one_attractor(record["long_run"]),
        _attuned(
            record,
            "evolved agent",
            "The agent is attuned: its state holds more than its pose tells",
        ),
        _beyond_a_table(record),
        _shipped(
            record,
            "touch-arm-ga",
            "author_fitness",
            "The paper's microbial GA reaches the paper's fitness",
            "fitness 0.82",
            "0.82 or more, trained and scored on the author's reward",
        ),
        _shipped(
            record,
            "touch-arm-three",
            "fitness",
            "Three hidden neurons suffice",
            "they succeed reliably, though more do better",
            "0.82 or more, in our one run of CMA-ES",
        ),
        _attuned(record, "touch-arm-attuned", "Ours: an agent evolved for arm-attune is attuned"),
        _needs_memory(record),
    ]


def _column(record: Record, table: str, measure: str) -> dict[str, float]:
    return {row["policy"]: row[measure] for row in record["tables"].get(table, [])}


def _claim(
    claim: str, paper: str, criterion: str, ours: str | None = None, holds: Any = None
) -> Claim:
    """Without `ours`, it is a claim that a record of an earlier release cannot decide."""
    return Claim(claim, paper, ours or "not in this record", criterion, holds)


def _attuned(record: Record, agent: str, claim: str) -> Claim:
    paper = "Section 2 defines it, and Section 3 argues it"
    criterion = (
        "a blackout score above 0.5 loses a third or more with a state rebuilt from the pose, "
        "and less than that with one rebuilt from the pose and the true surface"
    )
    if "rebuilt" not in record:
        return _claim(claim, paper, criterion)
    own, pose, both = (record["rebuilt"][agent][key] for key in ("own", "pose", "pose_and_surface"))
    ours = (
        f"mean blackout score {own:.3f} with its own state; {pose:.3f} with one rebuilt from the "
        f"pose at blackout, and {both:.3f} from the pose and the surface"
    )
    return _claim(claim, paper, criterion, ours, own > 0.5 and pose <= 2 / 3 * own < both)


def _beyond_a_table(record: Record) -> Claim:
    claim = "Readings alone cannot determine the behaviour"
    words = claim, "Section 3.1", "a copied table with no state earns under half the blackout score"
    fitness, blind = (_column(record, FOLLOW_TABLE, name) for name in ("fitness", "blackout_score"))
    if (table := "table copied from the evolved agent") not in blind:
        return _claim(*words)
    ours = (
        f"a table from readings to the agent's actions has fitness {fitness[table]:.3f} and a "
        f"worst blackout score of {blind[table]:.3f}, against {blind['evolved agent']:.3f}"
    )
    return _claim(*words, ours, blind[table] < blind["evolved agent"] / 2)


def _shipped(record: Record, name: str, measure: str, *words: str) -> Claim:
    claim, paper, criterion = words
    fitness, blind = (_column(record, FOLLOW_TABLE, each) for each in (measure, "blackout_score"))
    if name not in fitness:
        return _claim(claim, paper, criterion)
    ours = f"fitness {fitness[name]:.3f}, and a worst blackout score of {blind[name]:.3f} ({name})"
    return _claim(claim, paper, criterion, ours, fitness[name] >= PAPER_FITNESS)


def _needs_memory(record: Record) -> Claim:
    claim = "Control: on arm-attune, more than half of the score needs memory"
    words = (
        claim,
        "not tested",
        "each policy with no state earns under half the attuned agent's score",
    )
    if not (scores := _column(record, ATTUNE_TABLE, "blackout_score")):
        return _claim(*words)
    stateless = {
        name: score for name, score in scores.items() if name.startswith(("table", "memoryless"))
    }
    best, attuned = max(stateless, key=stateless.__getitem__), scores["touch-arm-attuned"]
    ours = f"{stateless[best]:.3f} at best ({best}), against {attuned:.3f}"
    return _claim(*words, ours, stateless[best] < attuned / 2)


def contact_steps(trace: Record) -> np.ndarray:
    """`[lane]`. A touch must last, since the arm starts by swinging through the surface."""
    touches = sliding_window_view(trace["seen"][:, :, 0] > 0, _LASTING_TOUCH, axis=0)
    return touches.all(axis=2).argmax(axis=0)


def _clearly_differ(grid: Record, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    tilts, distances = (
        abs(grid[name][first] - grid[name][second]) for name in ("tilt", "distance")
    )
    return (tilts >= 7.5) | (distances >= 0.03)


def _equal_readings(grid: Record) -> Claim:
    """Blind moments on different surfaces, at which the joints read the same."""
    joints = grid["seen"][BLACKOUT_START:-_LOOKAHEAD, :, 1:]
    tips = grid["tips"][BLACKOUT_START - 1 : -1]  # where the tip is at each of those readings
    moves = (tips[_LOOKAHEAD:] - tips[:-_LOOKAHEAD]).reshape(-1, 2) @ (1, 1j)
    pairs = KDTree(joints.reshape(-1, 2)).query_pairs(_SAME_READING, output_type="ndarray")
    first, second = pairs[_clearly_differ(grid, *(pairs % joints.shape[1]).T)].T
    angles = np.degrees(abs(np.angle(moves[first] * moves[second].conj())))
    median = np.median(angles) if len(angles) else 0.0
    return Claim(
        "After blackout, equal readings lead to different movements",
        "paths cross in joint space (Fig. 2E)",
        f"at {len(angles):,} pairs of moments within 0.25° on clearly different surfaces, "
        f"the next 0.5 s differ by a median of {median:.1f}° in direction",
        "by more than 3°, on surfaces 7.5° or 3 cm apart",
        median > 3,
    )


def _no_single_feature(grid: Record) -> Claim:
    first, second = np.triu_indices(len(grid["tilt"]), 1)
    differ = _clearly_differ(grid, first, second)
    contact, joints = contact_steps(grid), grid["seen"][BLACKOUT_START, :, 1:]
    same_contact = differ & (contact[first] == contact[second])
    same_joints = differ & (np.hypot(*(joints[first] - joints[second]).T) <= 2 * _SAME_READING)
    both = (same_contact & same_joints).sum()
    return Claim(
        "Neither the time of first contact nor the pose at blackout tells the surface; both do",
        "Fig. 3B",
        f"of {differ.sum():,} pairs of clearly different surfaces, {same_contact.sum():,} share "
        f"the contact step, {same_joints.sum():,} the pose within 0.5°, and {both:,} both",
        "some share each, and none both",
        same_contact.any() and same_joints.any() and not both,
    )


def _one_attractor(long_run: np.ndarray) -> Claim:
    spread = np.ptp(long_run[-1], axis=0).max()
    drift = np.ptp(long_run[-100:], axis=0).max()
    return Claim(
        "With the sensor off, all trajectories settle on one attractor",
        "one fixed point after 50 s (Fig. 4B)",
        f"after 50 s the ten states differ by up to {spread:.3f}, and in the last 5 s each moves "
        f"by up to {drift:.3f} (joints over 120°, firing rates in 0..1)",
        "both under 0.05",
        max(spread, drift) < 0.05,
    )


def deviations(record: Record) -> list[str]:
    source = "was evolved for this report" if record["evolved"] else "is the one that ships"
    return [
        f"The agent {source}. It comes from CMA-ES with a shaped warm-up and jittered surfaces, "
        "four of them between the paper's distances; the paper uses a microbial GA on its ten.",
        "The arm is simulated in pymunk with 10 substeps, since one Euler step of 0.05 s diverges. "
        "Constants that the paper omits are from its first author's published configuration.",
        "Following pays only for new ground, so our fitness is never above the author's variant, "
        "which the table of controls also gives.",
        "Time constants start at 0.05, not 0.01, which is unstable at the paper's own step.",
        "The paper does not state its GA's settings. Our search over them was small, with one run "
        "each (see the manual's page on the arm's agents), so a failure does not refute the paper.",
        *(
            f"{name} ships with the package, and is scored afresh here. It comes from: {command}"
            for name, command in record.get("commands", {}).items()
        ),
    ]
