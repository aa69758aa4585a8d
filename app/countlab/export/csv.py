"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable


def csv_text(rows: Iterable[Iterable[object]], line_end: str = "\r\n") -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator=line_end).writerows(map(_inert, row) for row in rows)
    return file.getvalue()


def _inert(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
