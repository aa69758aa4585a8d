"""What a visitor can take away: a figure, its numbers, its Python, and a QR code of the link."""

import base64
from typing import Any

import segno

from countlab import jobs
from countlab.plots.chart import IMAGE_FORMATS
from countlab.ui.blocks import Figure, Table
from countlab.ui.reactive import Function, Results
from countlab.ui.tables import as_csv, as_json, as_latex, chart_rows
from stats_core.errors import choice

MAX_QR_BYTES = 1_000
"""A longer link gives a code too fine to scan from a projector."""
_WRITERS = {"csv": as_csv, "json": as_json, "tex": as_latex}


async def download(
    block: Figure | Table, kind: str, results: Results, inputs: dict[str, Any]
) -> dict[str, Any]:
    """Return the reply that hands a block over in the format `kind`."""

    def current(function: Function) -> Any:
        return results.call(function).value

    if isinstance(block, Figure) and kind == "python":
        return {"python": _with_saving(current(block.python), block.name)}
    if isinstance(block, Figure) and kind in IMAGE_FORMATS:
        content = await jobs.run(current(block.chart).image, kind)
    else:
        choice("format", kind, tuple(_WRITERS))
        if isinstance(block, Table):
            rows = current(block.rows)
        else:
            rows = current(block.numbers) if block.numbers else chart_rows(current(block.chart))
        content = _WRITERS[kind](rows, inputs)
    return {"file": {"name": f"{block.name}.{kind}", "data": base64.b64encode(content).decode()}}


def _with_saving(code: str, name: str) -> str:
    """Complete a figure's code with the line that writes it out."""
    return f'{code.strip()}\nchart.save("{name}.pdf")  # or, in a notebook, chart.holoviews()\n'


def qr_code(link: str) -> str:
    """Return an image's URL, or nothing if the link is too long."""
    if len(link.encode()) > MAX_QR_BYTES:
        return ""
    return segno.make(link, micro=False).svg_data_uri(light="white", omitsize=True)
