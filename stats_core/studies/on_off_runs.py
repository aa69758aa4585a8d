"""On/off observations as gamma-ray astronomers quote them, with alpha = 1 / tau."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.hypotests import signed_significance
from stats_core.io.background import stacked_control
from stats_core.models.base import Experiment
from stats_core.models.constructors import on_off
from stats_core.report.numbers import plus_minus, sigmas, significant, with_error
from stats_core.results import ExperimentResult


@dataclass(frozen=True, repr=False, kw_only=True)
class Excess(ExperimentResult):
    """The events in the on region beyond those that the off region predicts.

    Attributes
    ----------
    n_on, n_off, alpha
        The two counts, and the ratio of their exposures.
    background
        alpha n_off.
    excess, error
        n_on - alpha n_off, and sqrt(n_on + alpha^2 n_off).
    significance
        Equation 17 of Li and Ma (ApJ 272 (1983) 317), with the sign of the excess.
    """

    n_on: float
    n_off: float
    alpha: float
    background: float
    excess: float
    error: float
    significance: float

    def title(self) -> str:
        return "Excess of an on/off observation"

    def sentence(self) -> str:
        """The counts, the excess and its significance, as a gamma-ray paper gives them."""
        counts = f"N_on = {self.n_on:.12g} and N_off = {self.n_off:.12g}"
        excess = plus_minus(self.excess, self.error) if self.error else "0"
        sign = "-" * (self.significance < 0)
        return (
            f"With {counts} at α = {significant(self.alpha, 4)}, the excess is {excess} events, "
            f"and its significance is {sign}{sigmas(abs(self.significance), 1)}σ (Li and Ma, "
            "equation 17)."
        )

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("alpha", with_error(self.alpha)),
            ("background", with_error(self.background)),
            ("excess", f"{with_error(self.excess)} ± {with_error(self.error)}"),
            ("Li and Ma significance", with_error(self.significance)),
        ]


def excess(experiment: Experiment) -> Excess:
    """The excess events and Li and Ma's signed significance, which is asymptotic.

    Parameters
    ----------
    experiment
        One on/off experiment.
    """
    n, m, tau = _counts(experiment)
    return Excess(
        experiment=experiment,
        n_on=n,
        n_off=m,
        alpha=1 / tau,
        background=m / tau,
        excess=n - m / tau,
        error=math.sqrt(n + m / tau**2),
        significance=signed_significance(on_off(s=1, n=n, m=m, tau=tau)),
    )


def stacked(runs: Iterable[Experiment]) -> Experiment:
    """Runs on one source as one on/off experiment, with alpha averaged over the off events.

    Parameters
    ----------
    runs
        On/off experiments. Their signals add up, unless each is 1: limits then stay in events.
    """
    runs = list(runs) if isinstance(runs, Iterable) else []
    if not runs:
        raise InputError("runs", "runs must be a list of one or more on/off experiments.")
    n, m, tau = zip(*map(_counts, runs), strict=True)
    if any("sigma_s_rel" in run.inputs or run.unit for run in runs):
        raise InputError(
            "runs", "Stack the runs first, and then give the signal its error or unit."
        )
    signals = [run.signal for run in runs]
    s = 1.0 if set(signals) == {1} else sum(signals)
    return on_off(s=s, n=sum(n), **stacked_control(m, tau))


def _counts(experiment: Experiment) -> tuple[float, float, float]:
    match checks.usable(experiment).inputs:
        case {"n": n, "m": m, "tau": tau}:
            return n, m, tau
    raise InputError("experiment", "This needs one on/off region: n with m, and alpha or tau.")
