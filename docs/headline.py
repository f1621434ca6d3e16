"""Draws the README's plot from the comparisons of `make reference`."""

from pathlib import Path

import pandas as pd

from smc_bench import TASKS
from smc_bench.reporting.pages import png
from smc_bench.reporting.plots import score_figure

FOLDERS = {"retina-search": "retina", "ceiling-homing": "ceiling", "arm-follow": "arm"}

scores = pd.concat(pd.read_csv(f"runs/{folder}/scores.csv") for folder in FOLDERS.values())
panels = [(task, "steps") for task in FOLDERS]
figure = score_figure(scores, panels, {task: TASKS[task].metric for task in FOLDERS})
Path("docs/images/results.png").write_bytes(png(figure))
