"""The ceiling paper's claims, held against a record."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.stats import spearmanr

from smc_bench.papers import Claim, Record
from smc_bench.papers.ceiling.difficulty import MAX_STEPS
from smc_bench.papers.ceiling.experiment import COUNTED_DEPTH


def claims(record: Record) -> list[Claim]:
    graphs = record["graphs"]
    learning = [*_matrix_claims(record["matrices"]), *_convergence_claims(record)]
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


def _all_photos(record: Record) -> Record:
    """A record of format 1 surveyed one photo only."""
    return record.get("all_photos") or record["difficulty"] | {"names": ["that of Fig. 7"]}


def by_photo(record: Record) -> list[Record]:
    survey, rows = _all_photos(record), []
    parts = "first_certainty jumps executions converged contrast".split()
    columns = (np.split(survey[part], len(survey["names"])) for part in parts)
    for name, first, jumps, runs, converged, contrast in zip(
        survey["names"], *columns, strict=True
    ):
        by_start = jumps.mean(axis=1)
        varies = np.ptp(contrast) and np.ptp(by_start)
        rows.append(
            {
                "photo": name,
                "first_certainty": first.mean(),
                "mean_jumps": jumps.mean(),
                "under_4_jumps": (jumps < 4).mean(),
                "contrast_correlation": spearmanr(contrast, by_start).statistic if varies else 0.0,
                "median_executions": round(np.median(runs)),
                "never_converged": 1 - converged.mean(),
            }
        )
    return rows


def tables(record: Record) -> dict[str, list[Record]]:
    return {"Convergence, photo by photo": by_photo(record)}


def _convergence_claims(record: Record) -> list[Claim]:
    photos = by_photo(record)

    def on_most(claim: str, paper: str, name: str, criterion: str, meets: Callable) -> Claim:
        values = np.array([photo[name] for photo in photos])
        count = meets(values).sum()
        ours = (
            f"so on {count} of {len(values)} photos; median {np.median(values):.2f}, "
            f"from {values.min():.2f} to {values.max():.2f}"
        )
        return Claim(claim, paper, ours, f"{criterion}, on most photos", count > len(values) / 2)

    return [
        on_most(
            "One execution brings the certainty to about 0.7",
            "near 0.7",
            "first_certainty",
            "a mean within 0.1 of it",
            lambda first: abs(first - 0.7) <= 0.1,
        ),
        on_most(
            "About seven executions are enough to converge",
            "about 7",
            "mean_jumps",
            "mean jumps in certainty within 2 of it",
            lambda jumps: abs(jumps - 7) <= 2,
        ),
        on_most(
            "Most matrices take fewer than 4 jumps",
            "more than 66%",
            "under_4_jumps",
            "a share above 0.66",
            lambda share: share > 0.66,
        ),
        on_most(
            "Areas of low contrast are slow",
            "about 17 jumps, against at most 5 at the easiest start",
            "contrast_correlation",
            "a rank correlation of jumps and contrast below -0.5",
            lambda correlation: correlation < -0.5,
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
    survey, every = record["difficulty"], _all_photos(record)
    return [
        f"Our photos (hash {record['scenes_digest'][:16]}) are not the paper's, and how fast "
        "learning converges depends on the photo. They wrap around at their edges.",
        f"Fig. 7 has {len(survey['centres'])} starts with {survey['explorations']:,} explorations "
        f"each. One that is not certain after {MAX_STEPS:,} steps counts with its jumps so far.",
        "The paper's figures on convergence are for one photo. Ours are judged on each, from "
        f"{len(every['contrast']):,} starts with {every['explorations']:,} explorations each.",
        "Eq. 19 as printed divides by the number of ones where it must multiply. Here a row with "
        "n ones has entropy log2 n.",
        "Experiment 1 learns on for 2,000 steps, since a certainty of 1 can hide a false pair.",
        "In Algorithm 1, two predictions match if they agree on two sensels or more and "
        "contradict each other on none. Where that cannot decide, there is no graph.",
        "The graphs are drawn with each node at its true pose, which the agent does not know.",
    ]
