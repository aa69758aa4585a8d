"""The table of a search paper that lets anyone test a model of their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.hypotests import hypotest
from stats_core.io import Analysis
from stats_core.methods.base import Method
from stats_core.models.base import Experiment
from stats_core.models.general import to_experiment
from stats_core.progress import stages
from stats_core.report.numbers import Bound, percent
from stats_core.report.tables import Cell, LimitBand, Rows
from stats_core.results import Result
from stats_core.studies.headline import find_headline
from stats_core.types import Progress


class RegionLimits(NamedTuple):
    region: str
    sigma_vis: float | None
    """S95 over the luminosity: the limit on cross-section × acceptance × efficiency."""
    s95: float
    s95_expected: LimitBand
    cl_b: float | Bound
    """At the observed limit."""
    p0: float | Bound
    """At most 0.5, as papers print it."""
    z: float | Bound
    s95_lhc: float
    """In the LHC's convention, without the statistics-only guard."""


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelIndependent(Result):
    cl: float
    luminosity: float | None
    regions: tuple[RegionLimits, ...]

    def title(self) -> str:
        visible = (
            f", and on sigma_vis for a luminosity of {self.luminosity:g}" if self.luminosity else ""
        )
        return f"Model-independent {percent(self.cl)} CLs upper limits in events{visible}"

    def records(self) -> list[dict[str, Cell]]:
        """A row for each region, without the columns that would say nothing."""
        idle = {
            "sigma_vis": self.luminosity is None,
            "s95_lhc": all(each.s95 == each.s95_lhc for each in self.regions),
        }
        return [
            {name: cell for name, cell in each._asdict().items() if not idle.get(name)}
            for each in self.regions
        ]

    def _table(self) -> Rows:
        return Rows.of(
            [
                row | {"s95_expected": each.s95_expected.median}
                for row, each in zip(self.records(), self.regions, strict=True)
            ]
        )


def model_independent(
    regions: Analysis | Mapping[str, Experiment],
    luminosity: float | None = None,
    cl: float = 0.95,
    method: Method | None = None,
    *,
    progress: Progress | None = None,
) -> ModelIndependent:
    """For each region alone: sigma_vis, S95 observed and expected, CL_b and p0.

    Parameters
    ----------
    regions
        What `load` gives, or experiments by name.
    luminosity
        In fb⁻¹ for a sigma_vis in fb. Without it that column is left out.
    cl, method
        As for `upper_limit`.
    progress
        Called with the fraction of the work done.
    """
    if isinstance(regions, Analysis):
        if not regions.has_data:
            raise InputError("n", "There is no observation, and this table needs one.")
        regions = {name: to_experiment(each) for name, each in regions.regions.items()}
    if not isinstance(regions, Mapping) or not regions:
        raise InputError(
            "regions", "Give a loaded file with signal regions, or experiments by name."
        )
    if luminosity is not None:
        luminosity = errors.positive("luminosity", luminosity, "It is in fb⁻¹, for limits in fb.")
    rows = []
    for name, report in zip(regions, stages(progress, *[1] * len(regions)), strict=True):
        experiment = checks.usable(regions[name])
        limit, discovery = find_headline(experiment, "cls", cl, method=method, progress=report)
        assert discovery is not None
        mu, lhc = (each.seen.value or 0.0 if each.seen else 0.0 for each in (limit, limit.lhc))
        s95, tails = mu * limit.signal, discovery.tails()
        rows.append(
            RegionLimits(
                str(name),
                s95 / luminosity if luminosity else None,
                s95,
                LimitBand(*(each and each * limit.signal for each in limit.expected)),
                hypotest(experiment, mu, method=method).tails()["cl_b"],
                tails["p0"] if discovery.p0 < 0.5 else 0.5,
                tails["z"],
                lhc * limit.signal,
            )
        )
    return ModelIndependent(cl=float(cl), luminosity=luminosity, regions=tuple(rows))
