"""The retina paper's claims, held against a record."""

import numpy as np

from smc_bench.papers import Claim, Record
from smc_bench.papers.retina.experiment import FOVEA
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
    matches = np.array([len({f for f, _ in similar} - {FOVEA}) for similar in photos["similar"]])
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
        Claim(
            "Foveal states have similar states in the other fields (Eq. 6, threshold 0.5)",
            "of 10 shown: 6 in all eight fields, 3 in three to six, 1 in none",
            f"of {len(matches)}: {(matches == 8).sum()} in all eight, "
            f"{((matches > 0) & (matches < 8)).sum()} in some, {(matches == 0).sum()} in none",
            "most have them in three fields or more",
            (matches >= 3).mean() > 0.5,
        ),
        Claim(
            "The agent can tell by itself which blocks are coupled",
            "read off the figures",
            f"{errors[0]} wrong blocks on photos and {errors[1]} on noise, of {coupled.size}",
            "none wrong",
            not any(errors),
        ),
        Claim(
            "The model supports visual search",
            "proposed, not done",
            f"hit rate {photos['hit_rate']:.3f} on the photos that it explored",
            "twice chance, which is 0.125",
            photos["hit_rate"] >= 0.25,
        ),
        Claim(
            "Control: with the actions shuffled, recovery fails",
            "not done",
            f"{shuffled} of {total} coupled blocks lowest",
            "under half",
            shuffled < total / 2,
        ),
    ]


def deviations(record: Record) -> list[str]:
    return [
        f"{record['scene_count']} photos (hash {record['scenes_digest'][:16]}); the paper had 100.",
        f"{record['saccades']:,} saccades on each kind of scene, shared among up to 1,024 retinas "
        "at random places. The paper has one retina make 10,000 on each scene, from its centre.",
        "Scenes wrap around at their edges; the paper does not say what happens there.",
        "K-means is fitted on the first 50,000 inputs of each field, not on all of them.",
        "Fields, states and saccades count from 0, and the paper's from 1.",
    ]
