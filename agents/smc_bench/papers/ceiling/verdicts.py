"""The ceiling paper's claims, held against a record."""

from collections import Counter

import numpy as np
from scipy.stats import spearmanr

from smc_bench.papers import Claim, Record
from smc_bench.papers.ceiling.difficulty import MAX_STEPS
from smc_bench.papers.ceiling.experiment import COUNTED_DEPTH


def claims(record: Record) -> list[Claim]:
    graphs = record["graphs"]
    learning = [*_matrix_claims(record["matrices"]), *_convergence_claims(record["difficulty"])]
    stuck = {graph["names"][action] for graph in graphs.values() for action in graph["unresolved"]}
    if stuck:
        ours = f"no graph, since these actions are unresolved: {', '.join(sorted(stuck))}"
        return [
            *learning,
            Claim("The matrices yield a graph", "Figs. 8, 9", ours, "a graph", False),
        ]
    return [*learning, *_graph_claims(graphs), *_action_set_claims(graphs, record["random_sets"])]


def _matrix_claims(matrices: Record) -> list[Claim]:
    learned, true = matrices["learned"], matrices["true"]
    wrong = (learned != true)[:-1].sum()
    kinds: Counter[str] = Counter(matrices["kinds"])
    return [
        Claim(
            "Eq. 17 finds each action's permutation, with the sensels in any order",
            "Fig. 5",
            f"{wrong} wrong entries of {true[:-1].size:,}",
            "none wrong",
            wrong == 0,
        ),
        Claim(
            "An action that conserves nothing gives the null matrix",
            "proved, not simulated",
            f"{learned[-1].sum()} ones for jump; "
            + ", ".join(f"{count} {kind}" for kind, count in kinds.items()),
            "no ones",
            not learned[-1].any(),
        ),
    ]


def _convergence_claims(survey: Record) -> list[Claim]:
    first, jumps = survey["first_certainty"].mean(), survey["jumps"]
    quick, by_start = (jumps < 4).mean(), jumps.mean(axis=1)
    varies = np.ptp(survey["contrast"]) and np.ptp(by_start)
    correlation = spearmanr(survey["contrast"], by_start).statistic if varies else 0.0
    return [
        Claim(
            "One execution removes most of the doubt",
            "certainty near 0.7",
            f"{first:.2f} on average",
            "within 0.1",
            abs(first - 0.7) <= 0.1,
        ),
        Claim(
            "A few executions are enough to converge",
            "about 7",
            f"{jumps.mean():.1f} jumps on average; median {np.median(survey['executions']):.0f} "
            f"executions; {1 - survey['converged'].mean():.1%} of matrices never converged",
            "mean jumps within 2",
            abs(jumps.mean() - 7) <= 2,
        ),
        Claim(
            "Most matrices take fewer than 4 jumps",
            "more than 66%",
            f"{quick:.0%}",
            "more than 66%",
            quick > 0.66,
        ),
        Claim(
            "Areas of low contrast are slow",
            "about 17 jumps, against at most 5 at the easiest start",
            f"{by_start.max():.1f} at the hardest start, {by_start.min():.1f} at the easiest; "
            f"rank correlation with contrast {correlation:.2f}",
            "correlation below -0.5",
            correlation < -0.5,
        ),
    ]


def _words(graph: Record, path: tuple[int, ...] | list[int] | None) -> str:
    return "none" if path is None else ", ".join(graph["names"][action] for action in path)


def _graph_claims(graphs: Record) -> list[Claim]:
    graph = graphs["all"]
    stay, left, right, backward, forward, clockwise, anticlockwise = range(7)
    inverses = [(), (right,), (left,), (forward,), (backward,), (anticlockwise,), (clockwise,)]
    moves = (left, right, backward, forward)
    among_moves = sum(a in moves and b in moves for a, b in graph["commuting"])
    with_turns = sum(a in moves and b not in moves for a, b in graph["commuting"])
    return [
        *(
            Claim(
                f"Algorithm 1 gives the graph of {subject}",
                "Fig. 8, to depth 3",
                f"nodes by depth: {graphs[name]['counts']}; truth: {graphs[name]['true_counts']}",
                f"isomorphic to the true graph to depth {COUNTED_DEPTH}, labels included",
                graphs[name]["is_true"],
            )
            for name, subject in [("translations", "translations"), ("all", "all seven actions")]
        ),
        Claim(
            "The graph shows the identity and the inverse pairs",
            "one identity, three pairs",
            f"identity: {_words(graph, graph['identities'])}; inverses of the rest: "
            + "; ".join(_words(graph, path) for path in graph["inverse_paths"][1:]),
            "as they really are",
            graph["identities"] == [stay] and graph["inverse_paths"] == inverses,
        ),
        Claim(
            "Translations commute, and rotations form cycles of four",
            "Fig. 8",
            f"{among_moves} of 6 pairs of translations commute, and {with_turns} with a rotation; "
            f"the rotations' orders are {graph['orders'][clockwise:]}",
            "6, 0, and order 4",
            (among_moves, with_turns, graph["orders"][clockwise:]) == (6, 0, [4, 4]),
        ),
    ]


def _action_set_claims(graphs: Record, random_sets: list[Record]) -> list[Claim]:
    missing, composite = graphs["missing"], graphs["composite"]
    inverse, parts = missing["inverse_paths"][0], composite["decompositions"][-1]
    outcomes = Counter(each["outcome"] for each in random_sets)
    return [
        Claim(
            "With left missing, a path undoes right",
            "three actions",
            _words(missing, inverse),
            "three actions",
            inverse is not None and len(inverse) == 3,
        ),
        Claim(
            "A duplicate action can be pruned",
            "Fig. 9a",
            f"duplicates: {missing['duplicates']}; kept: {_words(missing, missing['generators'])}",
            "found, and the kept actions really make up for the others",
            missing["duplicates"] == [[0, 1]] and missing["pruning_is_safe"],
        ),
        Claim(
            "A composite action can be pruned",
            "Fig. 9b",
            f"forward right = {_words(composite, parts)}; "
            f"kept: {_words(composite, composite['generators'])}",
            "dropped, and the kept actions really make up for it",
            len(composite["names"]) - 1 not in composite["generators"]
            and composite["pruning_is_safe"],
        ),
        Claim(
            "The method does not need a well-chosen action set",
            "argued from Fig. 9",
            f"of {len(random_sets)} random sets: {outcomes['right']} right, "
            f"{outcomes['undecided']} undecided, {outcomes['wrong']} wrong",
            "graph and pruning right to depth 3 for most sets, and wrong for none",
            outcomes["right"] > len(random_sets) / 2 and not outcomes["wrong"],
        ),
    ]


def deviations(record: Record) -> list[str]:
    survey = record["difficulty"]
    return [
        f"Our photos (hash {record['scenes_digest'][:16]}) are not the paper's, and how fast "
        "learning converges depends on the photo. They wrap around at their edges.",
        f"Fig. 7 has {len(survey['centres'])} starts with {survey['explorations']:,} explorations "
        f"each. One that is not certain after {MAX_STEPS:,} steps counts with its jumps so far.",
        "Eq. 19 as printed divides by the number of ones where it must multiply. Here a row with "
        "n ones has entropy log2 n.",
        "Experiment 1 learns on for 2,000 steps, since a certainty of 1 can hide a false pair.",
        "In Algorithm 1, two predictions match if they agree on two sensels or more and "
        "contradict each other on none. Where that cannot decide, there is no graph.",
        "The graphs are drawn with each node at its true pose, which the agent does not know.",
    ]
