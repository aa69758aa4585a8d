"""Rows of cells from a LaTeX tabular."""

import re
from collections.abc import Iterator

from stats_core.io.analysis import check_size
from stats_core.io.latex import plain
from stats_core.io.separated import Row

_MAX_ROWS = 10_000
_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_BEGIN = re.compile(
    rf"\\begin\{{(?:tabular[*x]?|longtable|array|deluxetable\*?)\}}(?:\s*+\[\w\])?"
    rf"(?P<groups>(?:{_GROUP}){{1,2}})"
)
_END = re.compile(r"\\end\{(?:tabular[*x]?|longtable|array|deluxetable\*?)\}|\\enddata")
_RULE = re.compile(
    rf"\\(?:hline|(?:top|mid|bottom)rule|addlinespace|end(?:first)?head|startdata|tableline"
    rf"|(?:cline|cmidrule|noalign)(?:\(\w+\))?{_GROUP})(?:\[[^][]{{0,20}}\])?"
)
_ROW_END = re.compile(r"\\\\\*?(?:\[[^][]{0,20}\])?|\\tabularnewline")
_SPAN = re.compile(rf"\s*+\\multi(column|row)\{{(-?\d{{1,2}})\}}{_GROUP}")


def is_tabular(text: str) -> bool:
    return bool(_BEGIN.search(text) or re.search(r"&[^&\n]*+(?<=\\\\)\s*+$", text, re.MULTILINE))


def tabulars(text: str) -> Iterator[Iterator[Row]]:
    """The rows of each tabular, or of the whole text if it holds only the rows."""
    text = re.sub(r"(\\.)|%.*", r"\1", text)  # comments
    position = 0
    while begin := _BEGIN.search(text, position):
        end = _END.search(text, begin.end())
        position = end.start() if end else len(text)
        line = text.count("\n", 0, begin.end()) + 1
        yield _rows(text[begin.end() : position], line, _joined(begin["groups"]))
    if not position:
        yield _rows(text, 1, set())


def _joined(specification: str) -> set[int]:
    """The columns that a specification such as r@{$\\pm$}l prints after a ± sign."""
    marked = re.sub(rf"@{_GROUP}", lambda m: "±" * ("\\pm" in m[0]), specification[1:-1])
    letters = re.findall(r"±?[a-zA-Z]", re.sub(rf"{_GROUP}|\[.*?\]|[\s|]", "", marked))
    return {index for index, letter in enumerate(letters) if letter[0] == "±"}


def _rows(body: str, line: int, joined: set[int]) -> Iterator[Row]:
    check_size("rows in a tabular", len(sources := _ROW_END.split(body)), _MAX_ROWS)
    for source in sources:
        row, cells = _RULE.sub("", source), list[str]()
        where = f"line {line + row[: len(row) - len(row.lstrip())].count(chr(10))}"
        line += source.count("\n")
        parts = re.split(r"(?<!\\)&", row)
        if len(parts) == 1:
            continue  # a title across the table
        for part in parts:
            span = _SPAN.match(part)
            cells.append(plain(" ".join(part[span.end() if span else 0 :].split())))
            cells += [""] * (int(span[2]) - 1 if span and span[1] == "column" else 0)
        for index in sorted(joined & set(range(1, len(cells))), reverse=True):
            if error := cells.pop(index):
                cells[index - 1] += f" ± {error}"
        yield where, cells
