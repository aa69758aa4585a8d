"""Combine datacards."""

import re

from stats_core.io.base import Format, Reader
from stats_core.io.datacard.reader import read_datacard
from stats_core.io.datacard.writer import write_datacard

_KEYWORDS = re.compile(
    r"^[^\S\n]*+(?:[ijk]max\s++[\d*]|process(?:[^\S\n]++-?\d++)++[^\S\n]*+$)", re.MULTILINE
)

FORMAT = Format(
    "datacard",
    lambda file: not file.is_workbook and _KEYWORDS.search(file.text),
    lambda file: {
        "": Reader(lambda: read_datacard(file.text, file.files, file.options.get("mass")))
    },
    write_datacard,
)
