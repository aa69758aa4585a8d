"""Where marginalising and profiling part ways, parameter by parameter.

Both limits here come from one rule, that of the Bayesian limit with a flat prior on mu. It is
applied to the marginal likelihood and to the profile likelihood, so that all that separates them
is the treatment of the nuisance parameters.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stats_core.inference import checks
from stats_core.inference.bayesian import bayesian_limit
from stats_core.methods.toys import to_seed
from stats_core.models.base import Experiment, PosteriorQuantile
from stats_core.models.general.bayes.densities import Densities, densities, parameter_densities
from stats_core.models.general.bayes.posterior import profile_scan, run_chains
from stats_core.models.general.bayes.profiles import NamedParameters
from stats_core.models.general.bayes.volume import FlatPriorLimit, volume_shifts
from stats_core.models.general.convert import as_general
from stats_core.progress import stages
from stats_core.report.numbers import Measured, percent, with_error
from stats_core.report.tables import Cell, printable
from stats_core.results import ExperimentResult
from stats_core.types import Progress, Seed

_CLEAR = 3
"""A shift counts as an effect from this many errors."""
_SMALLEST = 1e-3
"""And only from this share of the limit."""
_NAMED, _LISTED = 3, 15
"""How many of the ranking the summary names, and how many are printed."""
_NO_DATA = "The observation is not used: these are the results for counts equal to the background."
_SPLIT = (
    "The likelihood has more than one maximum, as in {!r}. A shift follows the highest only, so it "
    "is rougher than its error says."
)
_OVERLAP = 0.05
"""An interplay is mentioned if it is above this share of the limit, and above the whole shift."""


class VolumeEffect(NamedTuple):
    """What it does to integrate over one nuisance parameter, while all the others are profiled.

    Attributes
    ----------
    name
        The parameter, as the file names it.
    shift
        The change of the limit, as a fraction of the profile one: 0.02 is 2% higher.
    error
        The error that numerical integration leaves on `shift`. No random numbers enter it.
    densities
        The parameter's posterior and profile likelihood, with mu free in both.
    """

    name: str
    shift: float
    error: float
    densities: Densities


@dataclass(frozen=True, repr=False, kw_only=True)
class MarginalAgainstProfile(ExperimentResult):
    """The two limits, and the parameters that make them differ.

    Attributes
    ----------
    cl
        The share of either likelihood's area that lies below its limit.
    profile
        The limit from the profile likelihood. It is not the CLs limit, whose rule differs.
    marginal, error
        The limit from the marginal likelihood, which is the Bayesian limit, and its error.
    r_hat
        The convergence check of the chains. It is at most 1.05.
    mu
        The two likelihoods of mu, from which the limits come.
    parameters
        A `VolumeEffect` for each nuisance parameter that acts on the yields, the largest first.
    """

    cl: float
    profile: float
    marginal: float
    error: float
    r_hat: float | None
    mu: Densities
    parameters: Mapping[str, VolumeEffect]

    derived = ("shift", "shift_error", "together", "together_error", "ranked")

    @property
    def shift(self) -> float:
        """How far the marginal limit is from the profile one, as a fraction of that."""
        return self.marginal / self.profile - 1

    @property
    def shift_error(self) -> float:
        """Its Monte Carlo error."""
        return self.error / self.profile

    @property
    def ranking(self) -> tuple[VolumeEffect, ...]:
        """The effects that reach 0.1% of the limit and three of their errors, the largest first."""
        return tuple(each for each in self.parameters.values() if _is_clear(each.shift, each.error))

    @property
    def ranked(self) -> tuple[str, ...]:
        """The names in the `ranking`."""
        return tuple(each.name for each in self.ranking)

    @property
    def together(self) -> float:
        """What is left of `shift` after every parameter's own: the effect of their interplay."""
        return self.shift - sum(each.shift for each in self.parameters.values())

    @property
    def together_error(self) -> float:
        """Its error, which is mostly that of the chains."""
        errors = [self.shift_error, *(each.error for each in self.parameters.values())]
        return float(np.linalg.norm(errors))

    def title(self) -> str:
        on = self.name_of_mu
        return f"{percent(self.cl)} upper limit on {on} with a flat prior, marginal against profile"

    def summary(self) -> str:
        """The finding in words."""
        first = (
            f"Marginalising in place of profiling moves the limit from {with_error(self.profile)} "
            f"to {Measured(self.marginal, self.error)}"
        )
        clear = _is_clear(self.shift, self.shift_error)
        first += f", by {self.shift:+.1%}." if clear else ", which is no clear difference."
        if not (largest := self.ranking[:_NAMED]):
            return f"{first} No single parameter has a clear effect."
        named = ", ".join(f"{printable(each.name)} ({each.shift:+.1%})" for each in largest)
        second = f"The parameters that move it most, each taken alone: {named}."
        if abs(self.together) > max(abs(self.shift), _OVERLAP):
            second += " They act on the same bins, so their shifts are far from adding up."
        return f"{first} {second}"

    def account(self, most: int | None = None) -> list[tuple[str, float, float]]:
        """Labels, shifts and errors that add up to the last, which is the whole `shift`.

        Parameters
        ----------
        most
            How many of the `ranking` have a row of their own. By default all do.
        """
        own = {each.name: each for each in self.ranking[:most]}
        rest = [each for name, each in self.parameters.items() if name not in own]
        rows = [(each.name, each.shift, each.error) for each in own.values()]
        if rest:
            label = f"the other {len(rest)}, summed" if own else "each alone, summed"
            error = float(np.linalg.norm([each.error for each in rest]))
            rows.append((label, sum(each.shift for each in rest), error))
        if len(self.parameters) > 1:
            rows.append(("their interplay", self.together, self.together_error))
        return [*rows, ("all marginalised", self.shift, self.shift_error)]

    def records(self) -> list[dict[str, Cell]]:
        """A table row for each parameter. Its shift is in per cent, and it may have no rank."""
        ranks = {name: rank for rank, name in enumerate(self.ranked, 1)}
        return [
            {
                "parameter": name,
                "rank": ranks.get(name, ""),
                "shift_percent": Measured(100 * shift, 100 * error),
                "best_fit": own.best,
                "posterior_mean": Measured(own.mean, own.mean_error),
                "posterior_spread": own.spread,
            }
            for name, shift, error, own in self.parameters.values()
        ]

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("profile likelihood", with_error(self.profile)),
            ("marginal likelihood", with_error(self.marginal, self.error)),
            *(
                (label, f"{shift:+.2%} ± {error:.2%}")
                for label, shift, error in self.account(_LISTED)
            ),
        ]


def marginal_against_profile(
    experiment: Experiment, cl: float = 0.95, *, rng: Seed = 0, progress: Progress | None = None
) -> MarginalAgainstProfile:
    """Each nuisance parameter's posterior beside its profile curve, ranked by its volume effect.

    The effect of a parameter is how far the limit moves when it alone is integrated over, in
    place of being profiled. It is zero where the likelihood is Gaussian.

    Parameters
    ----------
    experiment
        Any experiment with a signal. If it has no observation, the expected background stands in.
    cl
        The share of the likelihood's area that lies below a limit.
    rng
        The seed of the chains that draw the posterior. The ranking does not depend on it.
    progress
        Is called with the fraction of the work that is done.

    Examples
    --------
    >>> import stats_core as sc
    >>> found = sc.marginal_against_profile(sc.on_off(s=1, tau=0.5, n=4, m=2))
    >>> round(found.profile, 1), round(found.marginal, 1)
    (6.9, 6.6)
    """
    question = checks.ask(experiment, "qm", "fitted", None)
    cl, model = 1 - checks.alpha_of(cl), as_general(experiment).unrotated
    data, named = model.observed, NamedParameters(model)
    sampling, ranking, drawing = stages(progress, 4, 3, 1)
    scan = profile_scan(model, data)
    found, draws = run_chains(model, data, scan, cl, np.random.default_rng(to_seed(rng)), sampling)
    if question.channel and question.has_whole_counts and experiment.has_data:
        exact = bayesian_limit(experiment, cl)
        found = PosteriorQuantile(exact.observed, exact.error, found.r_hat)
    limit, best = FlatPriorLimit(model, scan, cl), model.fit_free(data, non_negative=True)
    shifts, errors = volume_shifts(named, limit, ranking)

    pairs = parameter_densities(named, best, draws, drawing)
    effects = list(map(VolumeEffect, named.names, shifts.tolist(), errors.tolist(), pairs))
    split = [each.name for each in effects if each.densities.has_two_peaks]
    notes = [_NO_DATA] * (not experiment.has_data) + [_SPLIT.format(each) for each in split[:1]]
    effects.sort(key=lambda each: (not _is_clear(each.shift, each.error), -abs(each.shift)))
    return MarginalAgainstProfile(
        experiment=experiment,
        cl=cl,
        profile=limit.value,
        marginal=found.mu,
        error=found.error,
        r_hat=found.r_hat,
        mu=densities(draws[..., -1], limit.density_at, limit.mu[[0, -1]], best.mu.item()),
        parameters={each.name: each for each in effects},
        note=" ".join(notes),
    )


def _is_clear(shift: float, error: float) -> bool:
    return abs(shift) >= max(_CLEAR * error, _SMALLEST)
