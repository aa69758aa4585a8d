"""The options that commands share: those of their input, and the types of their values."""

import argparse
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

import stats_core as sc
from stats_core.errors import whole
from stats_core.io import ROLES, Options
from stats_core.io.background import CONSTRAINTS
from stats_core.io.quantities import parse_number, parse_share, parse_signal

SERIES = "numbers separated by commas, or FIRST:LAST:POINTS"
COUNTS = {
    "n": "events observed",
    "s": "expected signal at mu = 1 (default 1, which gives limits in events)",
    "b": 'expected background; alone it is known, or with its error: "9.1 +- 2.2", "9 +2 -1"',
    "sigma_b": "its uncertainty in events, read as on/off unless --constraint is given",
    "sigma_rel": "its relative uncertainty, 0.2 or 20%%, read as log-normal",
    "m": "events observed in the control region",
    "tau": "the control region's exposure divided by the signal region's",
    "alpha": "instead of tau, its inverse",
    "sigma_s_rel": "relative uncertainty of the signal, log-normal",
}


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def series(field: str, text: str) -> list[float]:
    if text.count(":") != 2:
        return [parse_number(field, word) for word in text.split(",")]
    first, last, points = (parse_number(field, word) for word in text.split(":"))
    size = whole(
        f"POINTS of {field}", points, "It is how many.", low=1, high=sc.MAX_COVERAGE_POINTS
    )
    return [float(value) for value in np.linspace(first, last, size)]


def _option(parse: Callable[[str, str], float], text: str) -> float:
    try:
        return parse("it", text)
    except sc.InputError as error:
        raise argparse.ArgumentTypeError(error.message) from None


share = partial(_option, parse_share)
"""The type of an option that takes 0.95 or 95%."""
number = partial(_option, parse_number)
"""The type of one that takes 1e27 or 1×10^27."""


def one_of(names: Collection[str]) -> dict[str, Any]:
    """The keywords of an option that takes one of these names, with hyphens or underscores."""
    shown = f"{{{','.join(names)}}}".replace("_", "-")
    return {"choices": names, "type": lambda text: text.replace("-", "_"), "metavar": shown}


def add_level(group: "argparse._ArgumentGroup", default: float = 0.95) -> None:
    group.add_argument(
        "--cl", type=share, default=default, help="confidence level (default %(default)s)"
    )


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


class _Roles(argparse.Action):
    """Gathers each HEADING=ROLE into one mapping."""

    def __call__(self, parser: Any, args: Any, text: Any, option: Any = None) -> None:
        heading, sign, role = text.rpartition("=")
        if not sign:
            parser.error(f"--column needs HEADING=ROLE, as in JES=sigma_b; got {text!r}")
        args.columns = {**(args.columns or {}), heading: role.strip().replace("-", "_")}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("one channel, instead of a file")
    for name, text in COUNTS.items():
        group.add_argument(flag(name), metavar="X", help=text)
    add_file_arguments(parser)


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="Combine datacard, pyhf workspace or yield table; - is standard input",
    )
    group = parser.add_argument_group("files")
    group.add_argument(
        "--constraint",
        **one_of(CONSTRAINTS),
        help="how an uncertainty on b is read, as an option or in a yield table",
    )
    group.add_argument(
        "--column",
        dest="columns",
        action=_Roles,
        metavar="HEADING=ROLE",
        help=f"what a table's column, by heading or number, holds: {', '.join(ROLES)}; may repeat",
    )
    group.add_argument(
        "--rows-are", choices=["regions", "points"], help="if a table's rows are misjudged"
    )
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    group.add_argument("--measurement", metavar="NAME", help="the measurement of a workspace")
    group.add_argument(
        "-p", "--patch", metavar="FILE", help="a workspace's signal patch or patch set"
    )
    group.add_argument("--point", metavar="NAME", help="one signal point (default: each in turn)")
    group.add_argument(
        "--signal",
        metavar="BIN=EVENTS",
        action="append",
        help='a signal for a background-only workspace, as "SR[0]=3" or "SR=3,1.5"; may repeat',
    )
    group.add_argument("-m", "--mass", metavar="M", type=float, help="the $MASS of a datacard")
    group.add_argument("--covariance", metavar="FILE", help="the matrix of a table's backgrounds")
    group.add_argument("--member", metavar="NAME", help="the file to read from an archive")
    group.add_argument(
        "--controls",
        metavar="A,B",
        type=_names,
        help='the channels to take as control regions, or "" for none that holds signal',
    )
    group.add_argument(
        "--default-bounds",
        action="store_true",
        help="keep parameters in pyhf's or Combine's default ranges",
    )


def add_adjustments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what if (in names, * stands for any text)")
    for name, text in (("off", "channels to leave out"), ("freeze", "parameters to hold fixed")):
        group.add_argument(flag(name), metavar="A,B", type=_names, action="extend", help=text)
    group.add_argument("--signal-scale", metavar="X", type=float, help="multiplies the signal")


def adjustments(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name, None) for name in ("off", "freeze", "signal_scale")}
    return {name: value for name, value in given.items() if value is not None}


def of_readers(args: argparse.Namespace) -> Any:
    """The keywords of `stats_core.read`."""
    found = {name: getattr(args, name, None) for name in Options.__annotations__}
    return found | {"signal": args.signal and parse_signal(args.signal)}
