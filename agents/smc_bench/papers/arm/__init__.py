from smc_bench.papers.arm.experiment import run
from smc_bench.papers.arm.pictures import figures
from smc_bench.papers.arm.verdicts import claims, deviations

CITATION = "Buhrmann and Di Paolo (2014), Non-representational sensorimotor knowledge"

__all__ = ["CITATION", "claims", "deviations", "figures", "run"]
