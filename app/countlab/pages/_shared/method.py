"""The visitor's choice of method and of rule."""

from typing import Any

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


def rule_selector(label: str = "Rule") -> "param.Selector[str]":
    return param.Selector(objects={"CLs": "cls", "PCL": "pcl", "Plain": "plain"}, label=label)


def least_power() -> Any:
    label = r"$M_\mathrm{min}$, least power for PCL"
    return param.Number(sc.MIN_POWER, bounds=(0, 1), inclusive_bounds=(False, False), label=label)


def named(method: str) -> sc.Method | None:
    return _METHODS[method][0]


def argument(method: str) -> str:
    """What a call in a script ends with to use this method."""
    return f", method={source}" if (source := _METHODS[method][1]) else ""
