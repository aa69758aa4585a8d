"""The options that put mu in physical units."""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

import stats_core as sc
from countlab.cli.inputs import Item
from countlab.cli.options import number, one_of
from stats_core.io.background import parse_efficiency
from stats_core.io.quantities import Quantity, Uncertainty

_STACK_ALONE = "The exposure is taken as that of all runs together, so only their stack is listed."


def add_arguments(parser: argparse.ArgumentParser, exposure: str = "--exposure") -> None:
    group = parser.add_argument_group("physical units")
    group.add_argument(
        "--quantity",
        **one_of(sc.QUANTITIES),
        help="what mu stands for (default: cross-section)",
    )
    group.add_argument(
        exposure,
        "--luminosity",
        dest="unit_exposure",
        type=number,
        metavar="X",
        help="luminosity, area × time, number of parents, or atoms × time",
    )
    group.add_argument("--efficiency", metavar="X", help='as 0.3 or "30%% +- 3%%" (default 1)')
    group.add_argument(
        "--reference", type=number, metavar="X", help="instead, the quantity's value at mu = 1"
    )
    group.add_argument("--unit", help="its name (default: fb, cm⁻² s⁻¹, none or yr)")


def applied(args: argparse.Namespace, items: list[Item]) -> list[Item]:
    given = {"exposure": args.unit_exposure, "reference": args.reference, "unit": args.unit}
    if args.efficiency is not None:
        given |= parse_efficiency(args.efficiency)
    if args.quantity is None and all(value is None for value in given.values()):
        return items
    quantity: Any = args.quantity or "cross_section"
    notes = (_STACK_ALONE,) * any(item.is_run for item in items)
    if error := given.get("efficiency_error"):
        sides = Uncertainty(*np.broadcast_to(error, 2))
        notes += (f"The efficiency is read as {Quantity(given['efficiency'], sides)}.",)
    return [
        replace(
            item, source=sc.in_units(item.experiment, quantity, **given), notes=item.notes + notes
        )
        for item in items
        if not item.is_run
    ]
