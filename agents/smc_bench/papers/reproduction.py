"""Reproduces the papers, and reports on them claim by claim."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd

from smc_agents.storage.archive import read_archive, write_archive
from smc_agents.storage.loading import load
from smc_bench.comparison.versions import versions
from smc_bench.papers import Record, Scale
from smc_bench.reporting.outputs import Outputs, exclusive
from smc_bench.reporting.pages import data_uri, page, png_and_pdf
from smc_bench.reporting.tables import as_csv, plain
from smc_bench.tasks.finding import scenes_keyword
from smc_bench.tasks.suite import CEILING, RETINA

PAPERS = ("retina", "ceiling", "arm")
_VISUAL_ENVS = {"retina": RETINA, "ceiling": CEILING}
_RELEASED_PICTURES = {
    "retina": "sensor.png transitions-noise.png transitions-photos.png entropy.png similar.png",
    "ceiling": "matrices.png certainty.png difficulty.png graphs.png action-sets.png",
    "arm": "blind.gif paths.png generalisation.png neurons.png swaps.png",
}


def reproduce(
    paper: str,
    out: str | os.PathLike[str],
    *,
    quick: bool = False,
    scenes: str | os.PathLike[str] | None = None,
    evolve: bool = False,
) -> pd.DataFrame:
    """Run a paper's experiments, and judge its claims.

    Args:
        paper: `"retina"`, `"ceiling"`, `"arm"` or `"all"`.
        out: A folder. It gets a record per paper, and `report.html`, `claims.csv` and the figures
            of all the papers whose records it holds.
        quick: Run at a small scale.
        scenes: Images for the visual papers, in place of the built-in photos.
        evolve: Evolve the arm's agent, and save it as `arm-agent.npz`, in place of the shipped one.

    Returns:
        A row per claim: `source, claim, paper, ours, criterion, holds`.

    Raises:
        ValueError: Before anything runs, if that would replace a fuller result or a file of the
            user's, or if another command is using `out`.
    """
    if paper not in (*PAPERS, "all"):
        raise ValueError(f"paper must be one of {', '.join(PAPERS)}, all; got {paper!r}")
    chosen = PAPERS if paper == "all" else (paper,)
    folder = Path(out).expanduser().absolute()
    scenes = scenes_keyword(scenes or "builtin:photos")
    scale = Scale(quick, scenes, evolve, str(folder / "arm.checkpoint"))
    images = Path(scenes)
    if images.is_absolute() and folder.resolve().is_relative_to(images.resolve()):
        raise ValueError(f"figures in {folder} would become scenes; use a folder outside of them")
    digests = {name: _scenes_digest(name, scale) for name in chosen}
    with exclusive(folder):
        _require_room(folder, digests, scale)
        for name in chosen:
            record = _package(name).run(scale) | {"quick": quick, "versions": versions()}
            write_archive(folder / f"{name}.npz", "reproduction", record)
        claims = write_claims(folder)
    return claims[claims.source.isin(chosen)].astype({"holds": bool})


def write_claims(folder: Path) -> pd.DataFrame:
    """Write the report of the records in `folder`, and return all their claims."""
    records, files = _records(folder), dict[str, bytes]()
    sections = [_section(name, record, files) for name, record in records.items()]
    claims = pd.DataFrame(
        {"source": name, **claim._asdict()}
        for name, section in zip(records, sections, strict=True)
        for claim in section["claims"]
    )
    used = sorted({pair for record in records.values() for pair in record["versions"].items()})
    files["claims.csv"] = as_csv(claims)
    files["report.html"] = page("reproduction.html", sections=sections, versions=used)
    _outputs(folder, PAPERS).publish(files)
    return claims


def _package(name: str) -> Any:
    return import_module(f"smc_bench.papers.{name}")


def _records(folder: Path) -> dict[str, Record]:
    paths = {name: folder / f"{name}.npz" for name in PAPERS}
    return {
        name: read_archive(path, "reproduction") for name, path in paths.items() if path.exists()
    }


def _scenes_digest(name: str, scale: Scale) -> str | None:
    if name not in _VISUAL_ENVS:
        return None
    return gym.make(_VISUAL_ENVS[name], scenes=scale.scenes).get_wrapper_attr("truth").scenes.digest


def _require_room(folder: Path, digests: dict[str, str | None], scale: Scale) -> None:
    """`digests` are of the scenes of each paper that is about to run."""
    if (folder / "comparison.json").exists():
        raise ValueError(f"{folder} holds a comparison, whose report this would replace")
    records = _records(folder)
    _outputs(folder, [*records, *digests]).require_ours()
    for name in digests.keys() & records.keys():
        old = records[name]
        for is_lost, result in [
            (scale.quick and not old["quick"], "a full run"),
            (old.get("evolved") and not scale.evolve, "an evolved agent's run"),
            (
                old.get("scenes_digest") != digests[name] and not old["quick"],
                "a run on other scenes",
            ),
        ]:
            if is_lost:
                raise ValueError(
                    f"{folder / name}.npz holds {result}, which this would replace. Delete it, "
                    "or use another folder"
                )
    agent = folder / "arm-agent.npz"
    if "arm" in digests and scale.evolve and agent.exists() and not _is_of(agent, records):
        raise ValueError(f"this would replace {agent}. Move it, or use another folder")


def _is_of(agent: Path, records: dict[str, Record]) -> bool:
    """Was the saved agent evolved by the run that is on record, and that may be replaced?"""
    try:
        return records["arm"]["evolved"] and np.array_equal(
            load(agent).genome, records["arm"]["genome"]
        )
    except (KeyError, ValueError, AttributeError):
        return False


def _outputs(folder: Path, papers: Iterable[str]) -> Outputs:
    pictures = [f"{name}-*.{suffix}" for name in papers for suffix in ("png", "pdf", "gif")]
    # A record may have been deleted to make way, while its report is still there.
    claims = (folder / "claims.csv").read_bytes() if (folder / "claims.csv").is_file() else b""
    recorded = [n for n in PAPERS if (folder / f"{n}.npz").exists() or f"\n{n},".encode() in claims]
    released = [f"{name}-{file}" for name in recorded for file in _RELEASED_PICTURES[name].split()]
    tables = ["report.html", "claims.csv"]
    return Outputs(folder, tables + pictures, released and tables + released)


def _section(name: str, record: Record, files: dict[str, bytes]) -> dict[str, Any]:
    """What the page says of one paper. Its figures are added to `files`."""
    package, pictures = _package(name), []
    for file_name, caption, figure in package.figures(record):
        image, pdf = Path(f"{name}-{file_name}"), None
        if isinstance(figure, bytes):
            files[image.name] = figure
        else:
            pdf = f"{image.stem}.pdf"
            files[image.name], files[pdf] = png_and_pdf(figure)
        pictures.append((caption, data_uri(files[image.name], image.suffix[1:]), pdf))
    tables = package.tables(record) if hasattr(package, "tables") else record.get("tables", {})
    return {
        "citation": package.CITATION,
        "claims": package.claims(record),
        "deviations": plain(package.deviations(record)),
        "tables": {title: pd.DataFrame(rows) for title, rows in tables.items()},
        "pictures": pictures,
        "quick": record["quick"],
    }
