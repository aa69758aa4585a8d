"""Rows of results as aligned text, CSV or LaTeX. Names from files stay text in each."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from countlab.export.csv import csv_text
from stats_core.inference.limits import BAND_SIGMAS
from stats_core.report.numbers import Bound, tex, with_error


class Band(NamedTuple):
    """Expected limits from -2 to +2 sigma."""

    limits: Sequence[float | None]


Cell: TypeAlias = str | int | float | Band | Bound | None
Row: TypeAlias = Mapping[str, Cell]

_TEX_HEADINGS = {
    "n": "$n$",
    "s": "$s$",
    "b": "$b$",
    "q": "$q$",
    "z": "$Z$",
    "mu": r"$\mu$",
    "p0": "$p_0$",
    "p_mu": r"$p_\mu$",
    "cl_b": "CL$_b$",
    "cls": "CL$_s$",
    "observed": r"Observed $\mu$",
    "expected": r"Expected $\mu$",
    "observed_events": "Observed limit",
    "expected_events": "Expected limit",
}
_TEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {"[": "{[}", "*": "{*}"}
)


def add_arguments(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("output (default: a readable table)")
    formats = group.add_mutually_exclusive_group()
    for name, text in {
        "json": "strict JSON, with the fields of the Python results",
        "csv": "CSV at full precision; notes go to standard error",
        "latex": "a LaTeX tabular",
    }.items():
        formats.add_argument(
            f"--{name}", dest="format", action="store_const", const=name, help=text
        )
    return group


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Row], format: str | None, title: str, notes: Iterable[str]) -> None:
    remarks = [printable(note) for note in dict.fromkeys(notes)]
    if format == "latex":
        print(*(f"% {line}" for line in (title, *remarks)), _latex(rows), sep="\n")
    elif format == "csv":
        flat = [_flat(row, lambda name, k: f"{name}_{k:+d}sigma" if k else name) for row in rows]
        print(csv_text([list(flat[0]), *(map(_full, row.values()) for row in flat)], "\n"), end="")
        print_notes(remarks)
    else:
        print(title, "", aligned(rows), *([""] if remarks else []), *remarks, sep="\n")


def print_notes(notes: Iterable[str]) -> None:
    """For output that has no room for them."""
    for note in notes:
        print(printable(note), file=sys.stderr)


def count(events: float) -> int | float:
    """A cell that shows a whole number of events without decimals."""
    return int(events) if events == int(events) else events


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def aligned(rows: Sequence[Row]) -> str:
    flat = [_flat(row, lambda name, k: f"{k:+d} sigma" if k else name) for row in rows]
    columns = []
    for name, first in flat[0].items():
        texts = [name.replace("_events", ""), *(_rounded(row[name]) for row in flat)]
        pad = str.ljust if isinstance(first, str) else str.rjust
        columns.append([pad(text, max(map(len, texts))) for text in texts])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _flat(row: Row, heading: Callable[[str, int], str]) -> dict[str, Cell]:
    flat: dict[str, Cell] = {}
    for name, cell in row.items():
        if isinstance(cell, Band):
            flat |= {heading(name, k): x for k, x in zip(BAND_SIGMAS, cell.limits, strict=True)}
        else:
            flat[name] = cell
    return flat


def _full(cell: Cell) -> Cell:
    if isinstance(cell, Bound):
        return f"{cell.side} {cell.value}"
    return printable(cell) if isinstance(cell, str) else cell


def _rounded(cell: Cell) -> str:
    return with_error(cell) if isinstance(cell, float | Bound | None) else printable(str(cell))


def _latex(rows: Sequence[Row]) -> str:
    sides = "".join("l" if isinstance(cell, str) else "r" for cell in rows[0].values())
    header = [_tex_heading(name) for name in rows[0]]
    first, *body = (
        " & ".join(cells) + r" \\" for cells in (header, *(map(_tex, row.values()) for row in rows))
    )
    rule = r"\hline"
    return "\n".join([rf"\begin{{tabular}}{{{sides}}}", rule, first, rule, *body, rule]) + (
        "\n" + r"\end{tabular}"
    )


def _tex_heading(name: str) -> str:
    if name.startswith("lhc_"):
        return f"{_tex_heading(name.removeprefix('lhc_'))} (LHC)"
    return _TEX_HEADINGS.get(name, name.replace("_", " ").capitalize())


def _tex(cell: Cell) -> str:
    match cell:
        case Band([_, low, float(median), float(high), _]):
            up, down = tex(high - median), tex(median - (low or 0))
            return f"${{{tex(median)}}}^{{+{up}}}_{{-{down}}}$"
        case Band() | None:
            return "empty"
        case str():
            return printable(cell).translate(_TEX_ESCAPES)
    return f"${cell if isinstance(cell, int) else tex(cell)}$"
