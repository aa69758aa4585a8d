"""Printing results and notes in the format that the user asked for."""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import stats_core as sc
from stats_core.report.latex import Tex, as_tex
from stats_core.report.tables import Cell, LimitBand, Rows, printable

_TEX_HEADINGS = {
    "n": "$n$",
    "s": "$s$",
    "b": "$b$",
    "z": "$Z$",
    "z_asimov": "$Z$ (Asimov)",
    "limit_asimov": "Limit (Asimov)",
    "shift_percent": r"Shift [\%]",
    "mu": r"$\mu$",
    "p0": "$p_0$",
    "p_mu": r"$p_\mu$",
    "cl_b": "CL$_b$",
    "cls": "CL$_s$",
    "sigma_vis": r"$\sigma_\mathrm{vis}$",
    "s95": r"$S^{95}_\mathrm{obs}$",
    "s95_expected": r"$S^{95}_\mathrm{exp}$",
    "s95_lhc": r"$S^{95}_\mathrm{obs}$ (LHC)",
    "n_on": r"$n_\mathrm{on}$",
    "n_off": r"$n_\mathrm{off}$",
    "alpha": r"$\alpha$",
    "observed": r"Observed $\mu$",
    "expected": r"Expected $\mu$",
    "observed_events": "Observed limit",
    "expected_events": "Expected limit",
}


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


def print_records(records: Sequence[Any], single: bool) -> None:
    """JSON: one object for a `single` input, and otherwise a list, however few have an answer."""
    print_json(records[0] if single else records)


def print_table(
    records: Sequence[Mapping[str, Cell]], format: str | None, title: str, notes: Iterable[str]
) -> None:
    """Print records whose keys are the names of fields, under headings that suit the format."""
    if format == "latex":
        table = Rows.of(records)
        table = Rows([Tex(_tex_heading(name)) for name in table.header], table.rows)
    elif format == "csv":
        table = Rows.of([_flat(each, "{name}_{k:+d}sigma") for each in records])
    else:
        table = Rows.of([_flat(each, "{k:+d} sigma") for each in records])
        table = Rows([name.removesuffix("_events") for name in table.header], table.rows)
    print_rows(table, format, title, notes, fit_page=False)  # a paper wants one table of results


def print_rows(
    table: Rows, format: str | None, title: str, notes: Iterable[str], *, fit_page: bool = True
) -> None:
    remarks = [printable(note) for note in dict.fromkeys(notes)]
    if format == "latex":
        print(table.latex(title, *remarks, fit_page=fit_page))
    elif format == "csv":
        header, *rows = (
            [printable(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (table.header, *table.rows)
        )
        print(Rows(header, rows).csv("\n"), end="")
        print_notes(remarks)
    else:
        print(title, "", table.text(), *([""] if remarks else []), *remarks, sep="\n")


def print_notes(notes: Iterable[str]) -> None:
    """For output that has no room for them."""
    for note in notes:
        print(printable(note), file=sys.stderr)


def _flat(record: Mapping[str, Cell], heading: str) -> dict[str, Cell]:
    """The record with a column for each limit of a band. The median keeps the band's name."""
    flat: dict[str, Cell] = {}
    for name, cell in record.items():
        if isinstance(cell, LimitBand):
            names = (heading.format(name=name, k=k) if k else name for k in sc.BAND_SIGMAS)
            for key, limit in zip(names, cell, strict=True):
                flat.setdefault(key, limit)  # where headings repeat, the first band has them
        else:
            flat[name] = cell
    return flat


def _tex_heading(name: str) -> str:
    if name.startswith("lhc_"):
        return f"{_tex_heading(name.removeprefix('lhc_'))} (LHC)"
    is_word = re.fullmatch(r"[a-z]{3}[a-z_]*", name)  # symbols and units keep their case
    return _TEX_HEADINGS.get(name, as_tex(name.replace("_", " ").capitalize() if is_word else name))
