"""Self-contained HTML pages, and the figures in them."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from smc_bench.reporting.tables import as_text, write_text

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("smc_bench.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["as_text"] = as_text


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=110, layout="constrained")


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def data_uri(image: bytes, image_format: str = "png") -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(image).decode()}"


def write_page(path: Path, template: str, **values: Any) -> None:
    write_text(path, _TEMPLATES.get_template(template).render(**values))
