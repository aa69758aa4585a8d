"""The visitor's choice of method."""

import param

import stats_core as sc

DEFAULT = "default"
_METHODS: dict[str, tuple[sc.Method | None, str]] = {
    DEFAULT: (None, ""),
    "exact": (sc.Exact(), "sc.Exact()"),
    "toys": (sc.Toys(rng=0), "sc.Toys(rng=0)"),
    "asymptotic": (sc.Asymptotic(), "sc.Asymptotic()"),
}


def selector() -> "param.Selector[str]":
    return param.Selector(
        objects={"Default: the safest": DEFAULT} | {key.title(): key for key in [*_METHODS][1:]},
        label="Method",
        doc="A named method gives the textbook result, without the statistics-only guard.",
    )


def named(method: str) -> sc.Method | None:
    return _METHODS[method][0]


def argument(method: str) -> str:
    """What a call in a script ends with to use this method."""
    return f", method={source}" if (source := _METHODS[method][1]) else ""
