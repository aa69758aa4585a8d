"""The visitor's files or text, with the options for reading them."""

import re
from contextlib import suppress
from typing import Any, NamedTuple, cast

import stats_core as sc
from countlab.ui import files_in
from stats_core.io import Options, model_names
from stats_core.io.quantities import parse_number, parse_signal


class Source(NamedTuple):
    data: bytes | dict[str, bytes]
    """Never a str, which `load` could take for a path on the server."""
    options: Options
    points: dict[str, Any]
    """The further keywords of `read_signals`."""


def has_source(content: bytes | None, text: str) -> bool:
    return content is not None or bool(text.strip())


def models(content: bytes, filename: str) -> list[str]:
    """The files of which one is read."""
    with suppress(sc.InputError):  # reading them says why
        return model_names(files_in(content, filename))
    return []


def source(
    content: bytes | None,
    filename: str,
    text: str,
    signals: str,
    theory: str,
    constraint: str,
    columns: str,
    rows_are: str,
    sheet: str,
    measurement: str,
    mass: str,
    signal: str,
    member: str,
    default_bounds: bool,
) -> Source:
    if not has_source(content, text):
        raise sc.InputError("text", "Choose a file, paste one here, or start from an example.")
    roles = {int(number): role for number, role in re.findall(r"(\d{1,3})=(\w+)", columns)}
    menus = {"constraint": constraint, "rows_are": rows_are}
    chosen = {name: value for name, value in menus.items() if value != "auto"}
    typed = {
        "columns": roles,
        "sheet": sheet.strip(),
        "measurement": measurement.strip(),
        "signal": parse_signal(filter(str.strip, signal.split(";"))),
        "member": member.strip(),
        "default_bounds": default_bounds,
    }
    options = cast(Options, chosen | {name: value for name, value in typed.items() if value})
    tables = {"signals": signals, "theory": theory}
    points: dict[str, Any] = {
        name: table.encode(errors="replace") for name, table in tables.items() if table.strip()
    }
    masses = [parse_number("mass", each) for each in re.split(r"[,;]*\s+|;", mass) if each]
    if len(masses) > 1:
        points["masses"] = masses
    elif masses:
        options["mass"] = masses[0]
    data = text.encode(errors="replace") if content is None else content
    files = files_in(content, filename)
    return Source(files if len(files) > 1 else data, options, points)
