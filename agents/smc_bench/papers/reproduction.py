"""Reproduces the papers, and reports on them claim by claim."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from smc_agents.storage.archive import read_archive, write_archive
from smc_agents.storage.files import atomic_write
from smc_bench.comparison.versions import versions
from smc_bench.papers import Scale
from smc_bench.reporting.pages import data_uri, png, write_page
from smc_bench.reporting.tables import write_csv
from smc_bench.tasks.finding import scenes_keyword

PAPERS = ("retina", "ceiling", "arm")


def reproduce(
    paper: str,
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    scenes: str | os.PathLike[str] | None = None,
    evolve: bool = False,
) -> pd.DataFrame:
    """Run a paper, or `"all"`, and return its claims with their verdicts.

    `out` gets a record per paper, and `report.html`, `claims.csv` and the figures of all the
    papers whose records it holds.
    """
    if paper not in (*PAPERS, "all"):
        raise ValueError(f"paper must be one of {', '.join(PAPERS)}, all; got {paper!r}")
    folder = Path(out)
    if (folder / "comparison.json").exists():
        raise ValueError(f"{folder} holds a comparison, whose report this would replace")
    folder.mkdir(parents=True, exist_ok=True)
    scale = Scale(
        quick, scenes_keyword(scenes or "builtin:photos"), evolve, str(folder / "arm.checkpoint")
    )
    chosen = PAPERS if paper == "all" else (paper,)
    for name in chosen:
        record = _package(name).run(scale) | {"quick": quick, "versions": versions()}
        write_archive(folder / f"{name}.npz", "reproduction", record)

    sections = [_section(folder, name) for name in PAPERS if (folder / f"{name}.npz").exists()]
    used = sorted({version for section in sections for version in section["versions"].items()})
    write_page(folder / "report.html", "reproduction.html", sections=sections, versions=used)
    claims = pd.DataFrame(
        {"source": section["name"], **claim._asdict(), "holds": bool(claim.holds)}
        for section in sections
        for claim in section["claims"]
    )
    write_csv(folder / "claims.csv", claims)
    return claims[claims.source.isin(chosen)]


def _package(name: str) -> Any:
    return import_module(f"smc_bench.papers.{name}")


def _section(folder: Path, name: str) -> dict[str, Any]:
    package, record = _package(name), read_archive(folder / f"{name}.npz", "reproduction")
    pictures = []
    for file_name, caption, figure in package.figures(record):
        image = figure if isinstance(figure, bytes) else png(figure)
        with atomic_write(folder / f"{name}-{file_name}") as file:
            file.write(image)
        pictures.append((caption, data_uri(image, file_name.rpartition(".")[2])))
    return {
        "name": name,
        "citation": package.CITATION,
        "claims": package.claims(record),
        "deviations": package.deviations(record),
        "tables": {title: pd.DataFrame(rows) for title, rows in record.get("tables", {}).items()},
        "pictures": pictures,
        "quick": record["quick"],
        "versions": record["versions"],
    }
