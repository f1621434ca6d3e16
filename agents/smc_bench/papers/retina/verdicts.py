"""The retina paper's claims, held against a record."""

import numpy as np
from scipy.spatial.distance import cdist

from smc_bench.papers import Claim, Record
from smc_bench.papers.retina.experiment import FOVEA
from smc_envs.retina.body import FIELD_SIDE
from smc_envs.retina.drawing import patch
from smc_envs.retina.truth import lowest_in_column


def claims(record: Record) -> list[Claim]:
    coupled, photos, noise = record["coupled"], record["photos"], record["noise"]
    total = coupled.sum()
    into_fovea, out_of_fovea = np.zeros((2, *coupled.shape), bool)
    into_fovea[:, :, FOVEA], out_of_fovea[:, FOVEA] = coupled[:, :, FOVEA], coupled[:, FOVEA]
    peripheral = coupled & ~into_fovea & ~out_of_fovea

    def recovery(name: str) -> Claim:
        entropy = record[name]["entropy"]
        lowest = lowest_in_column(entropy, coupled)
        return Claim(
            f"On {name}, coupled blocks have the lowest entropy",
            "seen in Fig. 6",
            f"{lowest} of {total}; mean entropy {entropy[coupled].mean():.3f}, "
            f"against {entropy[~coupled].mean():.3f} elsewhere",
            "each coupled block is lowest in its column",
            lowest == total,
        )

    def above_peripheral(claim: str, name: str, blocks: np.ndarray) -> Claim:
        foveal, others = (record[name]["entropy"][each].mean() for each in (blocks, peripheral))
        ours = f"{foveal:.3f}, against {others:.3f} for peripheral pairs"
        return Claim(claim, "seen in Fig. 6", ours, "higher mean entropy", foveal > others)

    uncoupled = noise["entropy"][~coupled].min()
    lower_on_photos = (photos["entropy"] < noise["entropy"]).mean()
    errors = [int((part["found"] != coupled).sum()) for part in (photos, noise)]
    shuffled = lowest_in_column(record["control"]["entropy"], coupled)
    return [
        recovery("noise"),
        recovery("photos"),
        Claim(
            "On noise, the other blocks are almost uniform",
            "seen in Fig. 4",
            f"lowest entropy {uncoupled:.3f}",
            "above 0.95",
            uncoupled > 0.95,
        ),
        Claim(
            "Photos are more predictable than noise",
            "seen in Fig. 6",
            f"lower entropy in {lower_on_photos:.0%} of all blocks",
            "in 95% or more",
            lower_on_photos >= 0.95,
        ),
        above_peripheral(
            "On noise, coupled blocks with the fovea are less predictable",
            "noise",
            into_fovea | out_of_fovea,
        ),
        above_peripheral("On photos, the fovea is harder to predict", "photos", into_fovea),
        *_similarity(record),
        Claim(
            "The agent can tell by itself which blocks are coupled",
            "read off the figures",
            f"{errors[0]} wrong blocks on photos and {errors[1]} on noise, of {coupled.size}",
            "none wrong",
            not any(errors),
        ),
        _search(photos),
        _passive(record, "noise"),
        _passive(record, "photos"),
        Claim(
            "Control: with the actions shuffled, recovery fails",
            "not done",
            f"{shuffled} of {total} coupled blocks lowest",
            "under half",
            shuffled < total / 2,
        ),
    ]


def _similarity(record: Record) -> list[Claim]:
    similar, twins = record["photos"]["similar"], true_twins(record)
    fields = np.array([len({field for field, _ in matches} - {FOVEA}) for matches in similar])
    is_right = [
        twins[state, field] == other
        for state, matches in enumerate(similar)
        for field, other in matches
        if field != FOVEA
    ]
    return [
        Claim(
            "Foveal states have similar states in the other fields (Eq. 6, threshold 0.5)",
            "of 10 shown: 6 in all eight fields, 3 in three to six, 1 in none",
            f"of {len(fields)}: {(fields == 8).sum()} in all eight, "
            f"{((fields > 0) & (fields < 8)).sum()} in some, {(fields == 0).sum()} in none",
            "most have them in three fields or more",
            (fields >= 3).mean() > 0.5,
        ),
        Claim(
            "Similar states encode the same visual feature",
            "seen in Fig. 7",
            f"{sum(is_right)} of {len(is_right)} are the state that their field would take on "
            "seeing the foveal prototype",
            "more than 90%, where chance gives 5%",
            sum(is_right) > 0.9 * len(is_right),
        ),
    ]


def true_twins(record: Record) -> np.ndarray:
    """`[foveal state, field]`: the field's state, were it to look at that state's prototype."""
    prototypes, sensels = record["photos"]["prototypes"], record["sensels"]
    pictures = np.array([patch(sensels[FOVEA], prototype) for prototype in prototypes[FOVEA]])
    twins = []
    for own, places in zip(prototypes, sensels, strict=False):
        rows, columns = (places % FIELD_SIDE).T
        twins.append(cdist(pictures[:, rows, columns], own).argmin(axis=1))
    return np.transpose(twins)


def _search(photos: Record) -> Claim:
    ours, rule = photos["hit_rate"], photos.get("brightness_hit_rate")
    against = "" if rule is None else f", against {rule:.3f} for brightness alone"
    return Claim(
        "The model supports visual search",
        "proposed, not done",
        f"hit rate {ours:.3f} on the photos that it explored{against}; chance is 0.125",
        "better than looking at the field whose mean brightness is nearest to the goal's",
        None if rule is None else ours > rule,
    )


def _passive(record: Record, name: str) -> Claim:
    """Still views cannot say which saccade couples two fields, but may say that one does."""
    ours, holds = "", None
    if passive := record.get(f"passive_{name}"):
        # A field predicts itself, and the fovea is coupled with all: neither says anything.
        others = np.delete(np.arange(record["coupled"].shape[1]), FOVEA)
        pairs = slice(1), *np.ix_(others, others)
        linked = record["coupled"].any(axis=0, keepdims=True)[pairs]
        entropy = np.where(np.eye(len(others)), np.inf, passive["entropy"][pairs])
        found, total = lowest_in_column(entropy, linked), linked.sum()
        ours = (
            f"from still views, {found} of the {total} peripheral pairs that some saccade couples "
            "are lowest in their column; which saccade does so cannot be told"
        )
        holds = found < total / 2
    claim = f"On {name}, passive sensing cannot find which fields are coupled"
    return Claim(claim, "argued, not tested", ours, "under half", holds)


def deviations(record: Record) -> list[str]:
    return [
        f"{record['scene_count']} photos (hash {record['scenes_digest'][:16]}); the paper had 100.",
        f"{record['saccades']:,} saccades on each kind of scene, shared among many retinas "
        "at random places. The paper has one retina make 10,000 on each scene, from its centre.",
        "Scenes wrap around at their edges; the paper does not say what happens there.",
        "K-means is fitted on the first 50,000 inputs of each field, not on all of them.",
        "Fields, states and saccades count from 0, and the paper's from 1.",
    ]
