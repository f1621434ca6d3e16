import sys

import pytest


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Loading a user's file puts its folder on the path."""
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def quickly(monkeypatch):
    """Comparisons without films or figures, which take most of a small one's time."""
    from smc_bench.comparison.records import read_comparison
    from smc_bench.reporting.groups import results_table, run_of

    monkeypatch.setattr("smc_bench.comparison.runs.film", lambda *_: None)
    monkeypatch.setattr(
        "smc_bench.comparison.comparing.write_report",
        lambda folder: results_table([*map(run_of, read_comparison(folder)[0])]),
    )
