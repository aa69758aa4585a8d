"""The table of a search paper that lets anyone test a model of their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.hypotests import hypotest
from stats_core.io import Analysis
from stats_core.io.additions import with_certain_signal
from stats_core.io.analysis import located
from stats_core.methods.base import Method
from stats_core.models.base import Described, Experiment, able
from stats_core.models.general import to_description, to_experiment
from stats_core.progress import in_turn
from stats_core.report.numbers import Bound, percent
from stats_core.report.tables import Cell, LimitBand, Rows
from stats_core.results import Result
from stats_core.studies.headline import find_headline
from stats_core.types import Progress


class RegionLimits(NamedTuple):
    """One row. Without an observation it has only the expected limits.

    Attributes
    ----------
    region
        Its name.
    sigma_vis
        S95 over the luminosity: the limit on cross-section × acceptance × efficiency.
    s95, s95_expected
        The limit on signal events, and its band.
    cl_b
        CL_b at the observed limit.
    p0, z
        The p-value of background alone, at most 0.5 as papers print it, and the significance.
    s95_lhc
        S95 in the LHC's convention, without the statistics-only guard.
    """

    region: str
    sigma_vis: float | None
    s95: float | None
    s95_expected: LimitBand
    cl_b: float | Bound | None = None
    p0: float | Bound | None = None
    z: float | Bound | None = None
    s95_lhc: float | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelIndependent(Result):
    """The limits of each region, for any signal.

    Attributes
    ----------
    cl, luminosity
        As they were given.
    regions
        A `RegionLimits` for each region.
    """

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
            name: all(getattr(each, name) is None for each in self.regions)
            for name in RegionLimits._fields
        }
        idle["s95_lhc"] = all(each.s95 == each.s95_lhc for each in self.regions)
        return [
            {name: cell for name, cell in each._asdict().items() if not idle[name]}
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
        What `load` gives, or experiments by name. Any uncertainty on their signals is left out.
    luminosity
        In fb⁻¹ for a sigma_vis in fb. Without it that column is left out.
    cl, method
        As for `upper_limit`.
    progress
        Called with the fraction of the work done.
    """
    if isinstance(regions, Analysis):
        regions = {name: regions.experiment_of(each) for name, each in regions.regions.items()}
    if not isinstance(regions, Mapping) or not regions:
        raise InputError(
            "regions", "Give a loaded file with signal regions, or experiments by name."
        )
    if luminosity is not None:
        luminosity = errors.positive("luminosity", luminosity, "It is in fb⁻¹, for limits in fb.")
    rows = []
    for name, report in in_turn(regions, progress):
        with located(f"region {name!r}"):
            row = _row(checks.usable(regions[name], observed=False), cl, method, report)
        visible = (row.s95 or row.s95_expected.median or 0.0) / luminosity if luminosity else None
        rows.append(row._replace(region=str(name), sigma_vis=visible))
    return ModelIndependent(cl=float(cl), luminosity=luminosity, regions=tuple(rows))


def _row(
    experiment: Experiment, cl: float, method: Method | None, progress: Progress
) -> RegionLimits:
    blind, experiment = not experiment.has_data, _with_known_signal(experiment)
    limit, discovery = find_headline(
        experiment, "cls", cl, method=method, blind=blind, progress=progress
    )
    band = LimitBand(*(each and each * limit.signal for each in limit.expected))
    if discovery is None:
        return RegionLimits("", None, None, band)
    mu, lhc = (each.seen.value or 0.0 if each.seen else 0.0 for each in (limit, limit.lhc))
    tails, cl_b = discovery.tails(), hypotest(experiment, mu, method=method).tails()["cl_b"]
    p0 = tails["p0"] if discovery.p0 < 0.5 else 0.5
    return RegionLimits("", None, mu * limit.signal, band, cl_b, p0, tails["z"], lhc * limit.signal)


def _with_known_signal(experiment: Experiment) -> Experiment:
    """The uncertainties of one model's signal have no place in a limit on any signal."""
    if not able(experiment.model, Described):
        return experiment
    description = to_description(experiment)
    certain = with_certain_signal(description)
    return experiment if certain is description else to_experiment(certain)
