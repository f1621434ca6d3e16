"""Self-contained HTML pages, and the figures in them."""

import base64
import io
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from smc_bench.reporting.tables import text_rows

# Okabe and Ito's colours, with two of Tol's for their yellow: colour-blind readers tell them apart.
COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #332288 #882255".split()
DPI = 110
_PDF: Any = {
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("smc_bench.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _page_rows(table: pd.DataFrame) -> list[tuple[str, ...]]:
    """Without empty columns, or that of the task, which the heading names."""
    columns = zip(*text_rows(table), strict=True)
    return [*zip(*(each for each in columns if any(each[1:]) and each[0] != "task"), strict=True)]


_TEMPLATES.filters["page_rows"] = _page_rows


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=DPI, layout="constrained")


def png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def png_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    """The same figure always gives the same bytes."""
    image, file = png(figure), io.BytesIO()
    with mpl.rc_context(_PDF):
        figure.set_layout_engine(None)  # laying it out again would double the time
        figure.savefig(file, format="pdf", dpi=200, metadata={"CreationDate": None})
    return image, file.getvalue()


def data_uri(image: bytes, image_format: str = "png") -> str:
    return f"data:image/{image_format};base64,{base64.b64encode(image).decode()}"


def page(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(**values).encode()
