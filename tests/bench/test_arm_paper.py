"""The arm paper's verdicts come from its record: each flips when its part is spoiled."""

from pathlib import Path

from smc_agents.storage.archive import read_archive
from smc_bench import reproduce
from smc_bench.papers import arm


def failing(paper, record):
    return {claim.claim for claim in paper.claims(record) if not claim.holds}


def quick(name, **options):
    claims = reproduce(name, "out", quick=True, **options)
    return read_archive(f"out/{name}.npz", "reproduction"), set(claims.claim[~claims.holds])


def test_the_arm_paper():
    record, failed = quick("arm")
    fitness = {row["policy"]: row["fitness"] for rows in record["tables"].values() for row in rows}
    assert fitness.pop("oracle") > fitness.pop("evolved agent") > max(fitness.values()) + 0.15
    assert not any(
        claim.startswith(("An evolved", "Ablation", "After blackout")) for claim in failed
    )
    record["swaps"]["blackout_score"][:] = 1
    assert any(claim.startswith("Ablation") for claim in failing(arm, record))


def test_a_barely_evolved_agent_fails_the_papers_claim():
    _, failed = quick("arm", evolve=True)
    assert "An evolved network follows all ten surfaces" in failed
    assert Path("out/arm-agent.npz").exists()
