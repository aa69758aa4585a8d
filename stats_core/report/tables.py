"""The one table type, and its forms as text, CSV, LaTeX and HTML. Names stay text in each."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import product
from typing import Any, NamedTuple, Self, TypeAlias

from stats_core.report.latex import Tex, as_tex
from stats_core.report.numbers import Bound, Measured, tex, tex_with_sides, with_error

_PAGE_ROWS, _PAGE_LETTERS = 40, 72
"""What fits on a page of an article."""
_LONGEST_LINE = 26
"""A longer name is broken into lines, where a table must fit a page."""
_MARKUP = re.compile(r"\\[A-Za-z]*|[${}^]")


class LimitBand(NamedTuple):
    """The expected limits from -2 to +2 sigma, as one cell."""

    low_95: float | None
    low_68: float | None
    median: float | None
    high_68: float | None
    high_95: float | None


Cell: TypeAlias = str | int | float | LimitBand | Bound | Measured | None
"""None is an empty interval, or a missing number."""


@dataclass(frozen=True)
class Rows:
    """A table's contents. On a page, a heading or a cell may also be `Markup`."""

    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of(cls, records: Sequence[Mapping[str, Cell]]) -> Self:
        return cls(list(records[0]), [list(each.values()) for each in records])

    def without(self, headings: Collection[str]) -> "Rows":
        """The table less the columns with these headings."""
        kept = [index for index, heading in enumerate(self.header) if heading not in headings]
        header, *rows = ([row[index] for index in kept] for row in (self.header, *self.rows))
        return Rows(header, rows)

    def text(self) -> str:
        """Aligned columns of rounded values: words to the left, and numbers to the right."""
        columns = []
        for index, cells in enumerate(zip(*self.rows, strict=True)):
            texts = [*map(printable, self.header[index : index + 1]), *map(_rounded, cells)]
            pad = str.ljust if _are_words(cells) else str.rjust
            width = max(map(len, texts))
            columns.append([pad(text, width) for text in texts])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))

    def csv(self, line_end: str = "\r\n") -> str:
        """Values at full precision."""
        file = io.StringIO()
        flat = self.flat()
        lines = (map(_inert, row) for row in (flat.header, *flat.rows))
        csv.writer(file, lineterminator=line_end).writerows(lines)
        return file.getvalue()

    def latex(self, *comments: str, fit_page: bool = False) -> str:
        """A tabular that needs no package. All text is escaped, except that which is `Tex`.

        Parameters
        ----------
        comments
            Lines to put above it.
        fit_page
            Whether to cut a large table into several, each with the headings and the first column.
        """
        tabulars = (piece._tabular() for piece in (self._pieces() if fit_page else [self]))
        return "".join(f"% {printable(line)}\n" for line in comments) + "\n\n".join(tabulars)

    def _tabular(self) -> str:
        columns = zip(*self.rows or [self.header], strict=True)
        sides = "".join("l" if _are_words(cells) else "r" for cells in columns)
        first, *body = (" & ".join(map(_tex, row)) + r" \\" for row in (self.header, *self.rows))
        rule, ends = r"\hline", (rf"\begin{{tabular}}{{{sides}}}", r"\end{tabular}")
        return "\n".join([ends[0], rule, first, rule, *body, rule, ends[1]])

    def _pieces(self) -> Iterator["Rows"]:
        columns = zip(*filter(None, [self.header, *self.rows]), strict=True)
        widths = [3 + min(max(map(_letters, each)), _LONGEST_LINE) for each in columns]
        pairs: list[list[int]] = []  # the lower side of a pair stays with the upper
        for index in range(1, len(widths)):
            is_lower = pairs and self.header and str(self.header[index]).endswith(" down")
            pairs.append([*(pairs.pop() if is_lower else ()), index])
        groups = [[0]]
        for pair in pairs:
            if groups[-1][1:] and sum(widths[i] for i in groups[-1] + pair) > _PAGE_LETTERS:
                groups.append([0])
            groups[-1] += pair
        for group, top in product(groups, range(0, len(self.rows) or 1, _PAGE_ROWS)):
            rows = [[_wrapped(row[i]) for i in group] for row in self.rows[top : top + _PAGE_ROWS]]
            yield Rows([_wrapped(self.header[i]) for i in group if self.header], rows)

    def flat(self) -> "Rows":
        """The table with the errors of `Measured` cells in columns of their own."""
        columns = enumerate(zip(*self.rows, strict=True))
        split = {i for i, cells in columns if any(isinstance(cell, Measured) for cell in cells)}

        def spread(row: Sequence[Any], pair: Callable[[Any], Any]) -> list[Any]:
            return [x for i, cell in enumerate(row) for x in (pair(cell) if i in split else [cell])]

        return Rows(
            spread(self.header, lambda name: (name, name + ", error")),
            [spread(row, lambda x: x if isinstance(x, Measured) else (x, "")) for row in self.rows],
        )

    def __str__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return f"<table>{self.html(lambda cell: escape(_rounded(cell)), lambda _: '')}</table>"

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
    return all(isinstance(cell, str) for cell in cells)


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


def _letters(cell: Cell) -> int:
    return len(_MARKUP.sub("", _tex(cell)))


def _wrapped(cell: Cell) -> Cell:
    if not isinstance(cell, str) or _letters(cell) <= _LONGEST_LINE:
        return cell
    breakable = _tex(cell).replace(r"\_", r"\_\allowbreak{}")
    return Tex(rf"\parbox[t]{{{_LONGEST_LINE // 2}em}}{{\raggedright {breakable}\strut}}")


def _tex(cell: Cell) -> str:
    match cell:
        case LimitBand(_, first, float(median), float(last), _):
            # The band of a half-life runs downwards, and an empty interval is then endless.
            low, high = sorted([first or (0 if last >= median else math.inf), last])
            return f"${tex_with_sides(median, high - median, median - low)}$"
        case LimitBand() | None:
            return "empty"
        case Tex():
            return cell
        case str():
            return as_tex(printable(cell))
    return f"${cell if isinstance(cell, int) else tex(cell)}$"
