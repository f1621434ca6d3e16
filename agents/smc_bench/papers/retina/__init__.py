from smc_bench.papers.retina.experiment import run
from smc_bench.papers.retina.pictures import figures
from smc_bench.papers.retina.verdicts import claims, deviations

CITATION = (
    "Laflaquière (2017), Grounding the experience of a visual field through sensorimotor "
    "contingencies"
)

__all__ = ["CITATION", "claims", "deviations", "figures", "run"]
