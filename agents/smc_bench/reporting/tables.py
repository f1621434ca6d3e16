"""Tables as CSV, LaTeX and text, with users' words kept as plain text in each."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

# Controls but for tab and newline, lone surrogates, and marks that reorder or break lines.
_UNPRINTABLE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BEYOND_LATEX = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # what its default fonts lack
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after a line break, these two would be read as its options
        "*": "{*}",
    }
)


def escaped(characters: str) -> str:
    return characters.encode("unicode_escape").decode()


def plain(value: Any) -> Any:
    """`value`, with the unprintable characters of all its strings written as escapes."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, str) and not value.isprintable():
        return _UNPRINTABLE.sub(lambda match: escaped(match[0]), value)
    return value


def cell_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-4 else f"{value:,.3f}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return re.sub("[\t\n]", " ", plain(str(value)))


def text_rows(table: pd.DataFrame) -> list[list[str]]:
    """The header, then the body. A setting's name and values stay as they were typed."""
    is_setting = [name.startswith(("env.", "learner.")) for name in table.columns]
    names = zip(table.columns, is_setting, strict=True)
    header = [cell_text(name if keep else name.replace("_", " ")) for name, keep in names]
    body = [
        [
            cell_text(str(value) if keep and pd.notna(value) else value)
            for value, keep in zip(row, is_setting, strict=True)
        ]
        for row in table.to_numpy(object)
    ]
    return [header, *body]


def as_csv(table: pd.DataFrame) -> bytes:
    file = io.StringIO()
    rows = [table.columns, *table.to_numpy(object, na_value=None)]
    csv.writer(file, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return file.getvalue().encode()


def as_latex(table: pd.DataFrame) -> bytes:
    header, *body = ([latex_text(cell) for cell in row] for row in text_rows(table))
    has_text = [any(isinstance(cell, str) for cell in cells) for cells in table.to_numpy(object).T]
    return tabular("".join("l" if is_text else "r" for is_text in has_text), [header], body)


def latex_text(text: str) -> str:
    return _BEYOND_LATEX.sub(lambda match: escaped(match[0]), text).translate(_LATEX)


def tabular(alignment: str, *parts: Iterable[list[str]]) -> bytes:
    """Parts of rows of LaTeX cells, between rules. It needs no package."""
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline"]
    for part in filter(None, parts):
        lines += [*(" & ".join(row) + r" \\" for row in part), r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""]).encode()


def _inert(value: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running the cell as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return plain(f"'{value}" if is_formula else value)
