"""Rows of cells from text copied out of a PDF, where spaces part both cells and words."""

import io
import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from stats_core.io.quantities import PLUS_MINUS
from stats_core.io.separated import Row
from stats_core.io.table.headings import read_heading

_SIZE = r"\d[\d.,]*+(?:[eE][-+]?\d++)?(?: ?%)?(?: ?\((?:stat|syst?)\.?\))?"
_CELL = re.compile(
    rf"(?<!\S)(?:(?:< ?|[-−])?{_SIZE}(?:\([\d.]++\))?"
    rf"(?: ?± ?{_SIZE}| ?\^?\+ ?{_SIZE} ?[/_]?[-−–] ?{_SIZE}| ?[-−–]{_SIZE} ?\+{_SIZE})*+"
    r"|[-–—])(?!\S)"
)
_WRAPPED = re.compile(r"(?<=\d)[ ]*+\n(?=[-−–][\d.]++(?:\s|$))")
_MAX_WORDS = 14
_MAX_LINE = 20_000


def pasted_rows(text: str) -> Iterator[Row]:
    """A row is a label and then numbers. Lines of words are cut to match the rows below them."""
    # A PDF puts the lower error, and what follows it, on a line of its own.
    text = _WRAPPED.sub(" ", PLUS_MINUS.sub("±", text))
    lines = [
        (f"line {number}", " ".join(line[:_MAX_LINE].split()))
        for number, line in enumerate(io.StringIO(text), 1)
        if not line.isspace()
    ]
    rows = [_label_and_numbers(line) for _, line in lines]
    if not (has_labels := any(row[0] for row in rows if len(row) > 1)):
        rows = [row[1:] or row for row in rows]
    if not (widths := sorted(len(row) for row in rows if len(row) > 1)):
        return
    width = widths[(len(widths) - 1) // 2]
    for index, ((where, line), row) in enumerate(zip(lines, rows, strict=True)):
        if len(row) >= width or (len(row) > 1 and index):
            yield where, row
        elif len(rows[index + 1 : index + 2]) and len(rows[index + 1]) >= width:
            yield where, _headings(line.split(), width, has_labels=has_labels)
        else:
            yield where, [line]


def _label_and_numbers(line: str) -> list[str]:
    cells, end = [], len(line)
    for match in reversed(list(_CELL.finditer(line))):
        if match.end() < end - 1:
            break
        cells.append(match[0])
        end = match.start()
    return [line[:end].strip(), *reversed(cells)]


def _headings(words: list[str], width: int, *, has_labels: bool) -> list[str]:
    """The cut into headings that all have a meaning, if all such cuts agree, or else by word."""
    found: dict[object, list[str]] = {}
    for count in (width, width - 1)[: 1 + has_labels] if len(words) <= _MAX_WORDS else ():
        for cuts in combinations(range(1, len(words)), count - 1):
            parts = [" ".join(words[a:b]) for a, b in pairwise((0, *cuts, len(words)))]
            meanings = [read_heading(part) for part in parts]
            kinds = [(each.subject, each.is_error, each.side, each.part) for each in meanings]
            is_labelled = meanings[0].subject in ("region", "run", "point")
            if (
                all(each.is_clear for each in meanings)
                and is_labelled == (has_labels and count == width)
                and len({*kinds}) == count
            ):
                roles = tuple(kind[:3] for kind in kinds[is_labelled:])
                found.setdefault(roles, [""] * (width - count) + parts)
    if len(found) == 1:
        return found.popitem()[1]
    # The names of regions, over a table with one column for each.
    return [" ".join(words[: max(len(words) - width + 1, 0)]), *words[1 - width :]]
