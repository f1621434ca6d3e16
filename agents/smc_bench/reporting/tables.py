"""Tables as CSV, LaTeX and text, with users' names kept as plain text in each."""

from pathlib import Path
from typing import Any

import pandas as pd

from smc_agents.storage.files import atomic_write

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, these two would be read as its options
    "*": "{*}",
    "\n": " ",
}


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).map(cell_text).rename(columns=lambda name: name.replace("_", " "))


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_text(path, table.astype(object).map(_inert).to_csv(index=False))


def write_latex(path: Path, table: pd.DataFrame) -> None:
    escapes = str.maketrans(_LATEX)
    text = as_text(table)
    header, *body = (
        " & ".join(cell.translate(escapes) for cell in row) + r" \\"
        for row in [list(text.columns), *text.to_numpy()]
    )
    alignment = "".join(
        "r" if pd.api.types.is_numeric_dtype(kind) else "l" for kind in table.dtypes
    )
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    write_text(path, "\n".join([*lines, r"\end{tabular}", ""]))


def _inert(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
