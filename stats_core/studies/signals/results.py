"""The limits of a grid of signal points, and what they exclude."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from stats_core.errors import InputError, choice
from stats_core.inference.limits import BAND_SIGMAS
from stats_core.io.analysis import listed
from stats_core.numerics.contours import zero_lines
from stats_core.report.numbers import name_and_unit, percent, significant
from stats_core.report.tables import Cell, LimitBand, Rows, count, printable
from stats_core.results import Result, plain
from stats_core.studies.signals.coordinates import Scale, axes_of
from stats_core.studies.signals.grid import SignalGrid, Theory
from stats_core.types import Bools, Floats

CURVES = {"observed": 0, **{f"{k:+d} sigma" if k else "expected": k + 3 for k in BAND_SIGMAS}}
"""The name of each limit, with its place after the observed one."""

_NO_SIGNAL = 1e3
"""Where a limit is infinite, it is interpolated as this."""


class PointLimit(NamedTuple):
    """One point's limits on mu.

    Attributes
    ----------
    name, signal
        The point, and its signal events at mu = 1.
    observed, expected
        The limit and its band. They are infinite without signal. When blind, `observed` is NaN.
    lhc
        The observed limit without the statistics-only guard.
    method, note
        How the limits were found, and what a reader must know of them.
    region, cls
        The one region that was used and its CLs at mu = 1, if the regions were not combined.
    kind
        Which limits they are, such as "CLs".
    """

    name: str
    signal: float
    observed: float
    expected: LimitBand
    lhc: float
    method: str
    note: str = ""
    region: str = ""
    cls: float = math.nan
    kind: str = "CLs"

    @property
    def excluded(self) -> bool:
        return self.observed <= 1


@dataclass(frozen=True, eq=False, repr=False)
class SignalLimits(Result):
    """Upper limits on mu for each signal point. One is excluded if its limit is at most 1.

    Attributes
    ----------
    points
        A `PointLimit` for each point.
    coordinates
        Those that vary, with a value for each point.
    cl, blind
        The confidence level, and whether there are only expected limits.
    theory
        What mu = 1 stands for at each point, if that was given.
    notes
        Sentences on how the files were read.
    failures
        For each point that is missing, by name, why it has no limit.
    """

    points: tuple[PointLimit, ...]
    coordinates: dict[str, Floats]
    cl: float
    blind: bool
    theory: Theory | None = None
    notes: tuple[str, ...] = ()
    failures: dict[str, Exception] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        grid: SignalGrid,
        found: Mapping[int, PointLimit | Exception],
        cl: float,
        *,
        blind: bool,
    ) -> "SignalLimits":
        """The result for those of the grid's points that are `found`, by index."""
        limits = {k: each for k, each in sorted(found.items()) if isinstance(each, PointLimit)}
        failures = {grid.names[k]: e for k, e in sorted(found.items()) if isinstance(e, Exception)}
        kept, theory = list(limits), grid.theory
        if theory:
            theory = Theory(theory.label, theory.values[kept], theory.errors[kept])
        coordinates = {name: values[kept] for name, values in grid.coordinates.items()}
        notes = grid.notes or grid.first.notes
        return cls(tuple(limits.values()), coordinates, cl, blind, theory, notes, failures)

    @cached_property
    def axes(self) -> dict[str, Floats]:
        """The coordinates to draw against: without any that follows linearly from earlier ones."""
        return axes_of(self.coordinates)

    @cached_property
    def scales(self) -> dict[str, Scale]:
        """For each of the `axes`, whether it is linear or logarithmic."""
        return {name: Scale(values) for name, values in self.axes.items()}

    @property
    def kind(self) -> str:
        """Which limits they are, such as "CLs"."""
        return next((each.kind for each in self.points if each.method), "CLs")

    @property
    def by_region(self) -> bool:
        """Whether each point was tested in its best region alone."""
        return any(each.region for each in self.points)

    def curve(self, which: str = "observed") -> Floats:
        """Each point's limit: "observed", "expected", or one of "-2 sigma" to "+2 sigma".

        Parameters
        ----------
        which
            The limit to take.
        """
        index = CURVES[choice("which", which, [n for n in CURVES if CURVES[n] or not self.blind])]
        return np.array([(each.observed, *each.expected)[index] for each in self.points], float)

    def excluded_ranges(self, which: str = "observed") -> list[tuple[float, float]]:
        """Where a limit is below 1, for one coordinate. Its logarithm is interpolated linearly.

        Parameters
        ----------
        which
            As for `curve`.
        """
        (x,), heights = self._axes(1), self._heights(which)
        x, heights, scale = np.sort(x), heights[x.argsort()], *self.scales.values()

        def edge(inside: int, outside: int) -> float:
            if not 0 <= outside < len(x):
                return float(x[inside])
            pair = [inside, outside]
            return float(scale.back(np.asarray(np.interp(0, heights[pair], scale.along(x[pair])))))

        runs = [list(run) for low, run in groupby(range(len(x)), (heights <= 0).item) if low]
        return [(edge(run[0], run[0] - 1), edge(run[-1], run[-1] + 1)) for run in runs]

    def contours(self, which: str = "observed") -> list[Floats]:
        """The lines, each (vertices, 2), on which a limit is 1, for two coordinates.

        Its logarithm is interpolated linearly over triangles of points, and never beyond them.

        Parameters
        ----------
        which
            As for `curve`.
        """
        scales = self.scales.values()
        places = np.column_stack(list(map(Scale.along, scales, self._axes(2))))
        lines = zero_lines(places, self._heights(which))
        return [np.column_stack(list(map(Scale.back, scales, line.T))) for line in lines]

    @property
    def excluded(self) -> Bools:
        return self.curve() <= 1

    def _heights(self, which: str) -> Floats:
        return np.log(np.minimum(self.curve(which), _NO_SIGNAL))

    def _axes(self, size: int) -> list[Floats]:
        axes = list(self.axes.values())
        if len(axes) != size:
            found = listed(list(self.axes)) or "none"
            raise InputError(
                "signals", f"This needs {size} varying coordinates. There are {found}."
            )
        names: dict[object, PointLimit] = {}
        for place, each in zip(zip(*axes, strict=True), self.points, strict=True):
            if (first := names.setdefault(place, each)) is not each:
                both = listed([first.name, each.name])
                raise InputError("signals", f"The points {both} have the same coordinates.")
        return axes

    def title(self) -> str:
        by_region = ", each in its best expected region" * self.by_region
        points = f"{len(self.points):,} signal point{'s' * (len(self.points) != 1)}"
        return f"{percent(self.cl)} {self.kind} upper limits on mu for {points}{by_region}"

    def records(self) -> list[dict[str, Cell]]:
        """A row for each point, with the columns that apply."""
        guarded = any(each.observed > each.lhc for each in self.points)
        by_region, theory = self.by_region, self.theory
        given = self.coordinates | ({theory.label: theory.values} if theory else {})
        columns = {name: values.tolist() for name, values in given.items()}
        records = []
        for index, each in enumerate(self.points):
            row: dict[str, Cell] = {"point": each.name}
            row |= {name: count(values[index]) for name, values in columns.items()}
            row |= {"region": each.region} if by_region else {}
            row |= {"s": each.signal, "observed": each.observed, "expected": each.expected}
            if theory:
                unit = columns[theory.label][index]
                row |= {} if self.blind else {f"limit on {theory.label}": each.observed * unit}
                band = LimitBand(*((limit or 0.0) * unit for limit in each.expected))
                row[f"expected {theory.label}"] = band
            row |= {"r": 1 / each.observed, "cls": each.cls} if by_region else {}
            row |= {"lhc_observed": each.lhc} if guarded else {}
            row |= {"excluded": "yes" if each.excluded else "no", "method": each.method}
            hidden = ("observed", "r", "cls", "excluded") if self.blind else ()
            records.append({name: cell for name, cell in row.items() if name not in hidden})
        return records

    def verdicts(self) -> list[str]:
        """What is excluded, and what is expected to be, in a sentence each."""
        found = []
        for which in ("observed", "expected")[self.blind :]:
            out = (self.curve(which) <= 1).sum()
            text = (
                f"{which.capitalize()}: {out:,} {'point is' if out == 1 else 'points are'} excluded"
            )
            axes = [*self.axes.items()]
            if len(axes) == 1 and len(set(axes[0][1])) == len(self.points):
                name, unit = name_and_unit(axes[0][0])
                ranges = self.excluded_ranges(which)
                spans = (f"{significant(a)} to {significant(b)} {unit}".strip() for a, b in ranges)
                text += f", and so {name} from {' and '.join(spans)}" * bool(ranges)
            found.append(f"{text}.")
        return found

    def point_notes(self) -> list[str]:
        """Each note on a limit, with the points that it concerns."""
        notes: dict[str, list[str]] = {}
        for each in (each for each in self.points if each.note):
            notes.setdefault(each.note, []).append(each.name)
        return [f"{listed(names)}: {note}" for note, names in notes.items()]

    def remarks(self) -> list[str]:
        """The `verdicts`, and then all the notes."""
        guarded = [each.name for each in self.points if each.observed > each.lhc]
        guard = f"{listed(guarded)}: the statistics-only limit, as that is above the LHC's."
        return [*self.verdicts(), *self.notes, *[guard] * bool(guarded), *self.point_notes()]

    def to_dict(self) -> dict[str, Any]:
        points = [
            {
                name: plain(list(cell) if isinstance(cell, LimitBand) else cell)
                for name, cell in row.items()
            }
            | ({} if self.blind else {"excluded": each.excluded})
            for row, each in zip(self.records(), self.points, strict=True)
        ]
        failures = {name: str(error) for name, error in self.failures.items()}
        return {"cl": self.cl, "points": points, "notes": self.remarks(), "failures": failures}

    def _table(self) -> Rows:
        rows = [
            [printable(each.name), *[each.observed] * (not self.blind), each.expected.median]
            for each in self.points
        ]
        blank = [""] * (2 - self.blind)
        rows += [
            [printable(f"{name} failed: {why}"), *blank] for name, why in self.failures.items()
        ]
        return Rows(["point", *["observed"] * (not self.blind), "expected"], rows)


def unexcluded(name: str, *, blind: bool) -> PointLimit:
    """The result for a point with no signal."""
    observed = math.nan if blind else math.inf
    return PointLimit(name, 0.0, observed, LimitBand(*[math.inf] * 5), observed, "", cls=1.0)
