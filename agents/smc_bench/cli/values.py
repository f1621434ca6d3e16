"""Reads the numbers, lists and settings that users type."""

import ast
import re
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

_WORDS = {"none": None, "true": True, "false": False}


def path(text: str) -> Path:
    return Path(text).expanduser().absolute()


def count(text: str) -> int:
    """Takes 400000, 400_000 and 4e5 alike."""
    try:
        if float(text) >= 1 and float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a whole number of at least 1; got {text!r}")


def budgets(text: str) -> list[int]:
    if re.search(r"\d,0\d", text):
        raise ArgumentTypeError(
            f"a comma parts two budgets, so {text!r} is ambiguous; write 10000, 10_000 or 1e4"
        )
    return [count(budget) for budget in text.split(",")]


def learner_and_budgets(text: str) -> tuple[str, list[int]]:
    learner, _, given = text.rpartition("@")
    if not learner or ".py:" in given:  # no budgets, or an @ in a path
        return text, []
    return learner, budgets(given)


def setting(text: str) -> tuple[str, list[Any]]:
    """`KEY=V[,V...]`. A value in brackets is one value."""
    key, _, given = text.partition("=")
    if not key.strip() or not given.strip():
        raise ArgumentTypeError(f"expected KEY=VALUE or KEY=VALUE,VALUE; got {text!r}")
    return key.strip(), _values(given)


def _values(text: str) -> list[Any]:
    parts, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise ArgumentTypeError(f"the brackets in {text!r} do not match")
    return [_value(part.strip()) for part in parts if part.strip()]


def _value(text: str) -> Any:
    if text[0] + text[-1] in ("[]", "()"):
        return (list if text[0] == "[" else tuple)(_values(text[1:-1]))
    if re.fullmatch(r"[\d.]+e\+?\d\d?", text, re.IGNORECASE) and float(text).is_integer():
        return int(float(text))
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return _WORDS.get(text.lower(), text)
