"""The experiments that a command is asked about: from files, or from counts given as options."""

import argparse
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import stats_core as sc
from countlab.cli.options import COUNTS, adjustments, flag, of_readers
from stats_core import io
from stats_core.io import MAX_BYTES, Analysis
from stats_core.io.analysis import change_note, listed, located
from stats_core.io.background import parse_fields, readings
from stats_core.io.quantities import PLUS_MINUS
from stats_core.io.summary import Yields, region_yields
from stats_core.models.general import to_experiment

Attempt: TypeAlias = Callable[[], AbstractContextManager[None]]
"""Surrounds the reading of each file or region. It may let the others go on after an error."""


@dataclass(frozen=True)
class Item:
    source: sc.Experiment | Analysis
    labels: dict[str, str] = field(default_factory=dict)
    """Its "file", "point" and "region", if it has them."""
    notes: tuple[str, ...] = ()
    yields: Yields | None = None
    """Those of its region."""
    in_events: bool = False
    """Its file gives no signal."""
    coordinates: dict[str, float | str] = field(default_factory=dict)
    """Those of its signal point."""
    is_run: bool = False
    """It is one of several runs, which another item stacks."""

    @cached_property
    def experiment(self) -> sc.Experiment:
        return self.source.experiment if isinstance(self.source, Analysis) else self.source

    @property
    def name(self) -> str:
        return ", ".join(self.labels.values())

    def record(self, result: sc.Result) -> dict[str, Any]:
        """The result's fields for JSON, with where its input came from and how that was read."""
        place = {"coordinates": self.coordinates} if self.coordinates else {}
        reading = {"reading": list(self.notes)} if self.notes else {}
        return self.labels | place | result.to_dict() | reading


def items(
    args: argparse.Namespace,
    *,
    rows: bool = False,
    blind: bool = False,
    attempt: Attempt = nullcontext,
) -> list[Item]:
    """With `rows`, each region of each file is an item. A `blind` item needs no --n."""
    found = _as_given(args, rows, blind, attempt)
    if not (note := change_note(**(changes := adjustments(args)))):
        return found
    if any("region" in item.labels for item in found):
        name = next(iter(changes))
        raise sc.InputError(name, f"{flag(name)} is for regions that are combined, not row by row.")
    return [
        replace(item, source=sc.adjust(item.experiment, **changes), notes=(*item.notes, note))
        for item in found
    ]


def is_one(args: argparse.Namespace, found: list[Item]) -> bool:
    """Whether the command was given one experiment, and not several of which one could be read."""
    by_region = any("region" in item.labels for item in found)
    by_point = not args.point and any(item.coordinates for item in found)
    return len(args.files) <= 1 and len(found) == 1 and not (by_region or by_point)


def _as_given(args: argparse.Namespace, rows: bool, blind: bool, attempt: Attempt) -> list[Item]:
    if not args.files:
        if rows:
            raise sc.InputError("rows", "--rows needs a file.")
        return [typed(args, needs_n=not blind)]
    found: list[Item] = []
    for path, analysis in analyses(args, attempt):
        with attempt():
            # Rows without a signal cannot be combined.
            if rows or (analysis.in_events and len(analysis.parts) > 1):
                found += _regions(path, analysis, attempt)
            else:
                labels, place = labels_of(path, analysis), analysis.coordinates
                found.append(Item(analysis, labels, analysis.notes, coordinates=place))
    return found


def analyses(
    args: argparse.Namespace, attempt: Attempt = nullcontext
) -> list[tuple[str, Analysis]]:
    if given := [name for name in COUNTS if getattr(args, name) is not None]:
        advice = f"Give a file or counts such as {flag(given[0])}, not both."
        if PLUS_MINUS.match(args.files[0]):
            advice = 'Put a value and its uncertainty in quotes, as in --b "9.1 +- 2.2".'
        raise sc.InputError(given[0], advice)
    chosen = of_readers(args)
    found = []
    for path in args.files:
        with attempt():
            if path == "-":
                data = sys.stdin.buffer.read(MAX_BYTES + 1)
                readers = io.points(data, **chosen | {"folder": Path()})
            else:
                readers = io.points(path, **chosen)
            for reader in readers.values():
                with attempt():
                    found.append((path, reader()))
    return found


def labels_of(path: str, analysis: Analysis) -> dict[str, str]:
    return {"file": path} | ({"point": analysis.point} if analysis.point else {})


def typed(args: argparse.Namespace, *, needs_n: bool) -> Item:
    texts = {name: text for name in COUNTS if (text := getattr(args, name)) is not None}
    if not texts or (needs_n and "n" not in texts):
        raise sc.InputError(
            "n",
            f"{'--n, the number of events observed, is missing' if texts else 'There is no input'}"
            ". Give a file, or counts such as --s 10 --n 25 --m 20 --tau 1.",
        )
    if args.mass is not None:
        raise sc.InputError("mass", "-m is a datacard's mass. The control count is --m.")
    if unused := [
        name for name, value in of_readers(args).items() if value and name != "constraint"
    ]:
        name = flag(unused[0].replace("columns", "column"))
        raise sc.InputError(unused[0], f"{name} says how to read a file. Give one, or drop it.")
    values: dict[str, Any] = {"s": 1.0, "n": 0.0} | parse_fields(texts)
    implied = (None, "on_off") if values.keys() & {"tau", "alpha"} else (None,)
    if args.constraint not in implied and not values.keys() & {"sigma_b", "sigma_rel"}:
        raise sc.InputError(
            "constraint", "--constraint shapes --sigma-b or --sigma-rel. Give one, or drop it."
        )
    experiment = sc.one_channel(constraint=args.constraint, **values)
    notes = tuple(readings(values, args.constraint)) if "sigma_b" in values else ()
    return Item(experiment, notes=notes)


def _regions(path: str, analysis: Analysis, attempt: Attempt) -> list[Item]:
    regions, notes = analysis.regions, analysis.notes
    if not regions:
        is_table = analysis.format == "table"
        advice = "For limits in events, remove the column s." if is_table else "Give --patch."
        raise sc.InputError("s", f"{path}: No region has a signal. {advice}")
    channels = [
        each for part in analysis.parts for each in part.channels if each.name not in regions
    ]
    names = [name for channel in channels for name in channel.bin_names]
    if controls := [name for name in names if name not in regions]:
        notes = (*notes, f"Control regions have no row of their own: {listed(controls)}.")
    found = []
    for name, region in regions.items():
        with attempt(), located(f"{path}: region {name!r}"):
            labels = labels_of(path, analysis) | {"region": name}
            experiment = replace(to_experiment(region), has_data=analysis.has_data)
            yields = region_yields(region, name)
            item = Item(experiment, labels, notes, yields, analysis.in_events, analysis.coordinates)
            found.append(replace(item, is_run=analysis.stacked and name != list(regions)[-1]))
    return found
