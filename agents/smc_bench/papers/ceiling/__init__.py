from smc_bench.papers.ceiling.experiment import run
from smc_bench.papers.ceiling.pictures import figures
from smc_bench.papers.ceiling.verdicts import claims, deviations, tables

CITATION = (
    "Godon, Argentieri and Gas (2020), A formal account of structuring motor actions with "
    "sensory prediction for a naive agent"
)

__all__ = ["CITATION", "claims", "deviations", "figures", "run", "tables"]
