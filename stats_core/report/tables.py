"""The one table type, and its forms as text, CSV, LaTeX and HTML. Names stay text in each."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

from stats_core.report.numbers import Bound, tex, with_error

_TEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {"[": "{[}", "*": "{*}"}
)


class LimitBand(NamedTuple):
    """The expected limits from -2 to +2 sigma, as one cell."""

    low_95: float | None
    low_68: float | None
    median: float | None
    high_68: float | None
    high_95: float | None


Cell: TypeAlias = str | int | float | LimitBand | Bound | None
"""None is an empty interval, or a missing number."""


@dataclass(frozen=True)
class Rows:
    """A table's contents. On a page, a heading or a cell may also be `Markup`."""

    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Cell]]) -> Self:
        return cls(list(records[0]), [list(each.values()) for each in records])

    def text(self) -> str:
        """Aligned columns of rounded values: words to the left, and numbers to the right."""
        columns = []
        for index, cells in enumerate(zip(*self.rows, strict=True)):
            texts = [*self.header[index : index + 1], *map(_rounded, cells)]
            pad = str.ljust if _are_words(cells) else str.rjust
            width = max(map(len, texts))
            columns.append([pad(text, width) for text in texts])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))

    def csv(self, line_end: str = "\r\n") -> str:
        """Values at full precision."""
        file = io.StringIO()
        lines = (map(_inert, row) for row in (self.header, *self.rows))
        csv.writer(file, lineterminator=line_end).writerows(lines)
        return file.getvalue()

    def latex(self) -> str:
        """A tabular that needs no package. The header is taken to be LaTeX already."""
        sides = "".join("l" if _are_words(cells) else "r" for cells in zip(*self.rows, strict=True))
        lines = (self.header, *(map(_tex, row) for row in self.rows))
        first, *body = (" & ".join(cells) + r" \\" for cells in lines)
        rule, ends = r"\hline", (rf"\begin{{tabular}}{{{sides}}}", r"\end{tabular}")
        return "\n".join([ends[0], rule, first, rule, *body, rule, ends[1]])

    def html(self, show: Callable[[Any], str], attributes: Callable[[Any], str]) -> str:
        """What goes inside <table>. `show` must escape. Each row's first cell heads it."""
        header = "".join(
            f'<th scope="col">{show(cell)}</th>' if cell else "<td></td>" for cell in self.header
        )
        body = "".join(
            f'<tr><th scope="row">{show(first)}</th>'
            + "".join(f"<td{attributes(cell)}>{show(cell)}</td>" for cell in rest)
            + "</tr>"
            for first, *rest in self.rows
        )
        return f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody>"


def _are_words(cells: Sequence[Any]) -> bool:
    return isinstance(next((cell for cell in cells if cell != ""), ""), str)


def as_tex(text: str) -> str:
    return text.translate(_TEX_ESCAPES)


def count(events: float) -> int | float:
    """A cell that shows a whole number of events without decimals."""
    return int(events) if events == int(events) else events


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _rounded(cell: Cell) -> str:
    return with_error(cell) if isinstance(cell, float | Bound | None) else printable(str(cell))


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell


def _tex(cell: Cell) -> str:
    match cell:
        case LimitBand(_, low, float(median), float(high), _):
            return f"${{{tex(median)}}}^{{+{tex(high - median)}}}_{{-{tex(median - (low or 0))}}}$"
        case LimitBand() | None:
            return "empty"
        case str():
            return printable(cell).translate(_TEX_ESCAPES)
    return f"${cell if isinstance(cell, int) else tex(cell)}$"
