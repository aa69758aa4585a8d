"""The best signal strength with its profile-likelihood interval, and what makes up its width."""

import math
from dataclasses import dataclass, field
from functools import partial

from scipy import special

from stats_core.inference import checks
from stats_core.inference.diagnostics import fit_of_mu
from stats_core.models.base import Experiment
from stats_core.numerics.likelihood_interval import Curve, Errors, interval
from stats_core.progress import stages
from stats_core.report.numbers import Decimals, level, place_of, tex
from stats_core.report.tables import Rows
from stats_core.results import ExperimentResult
from stats_core.types import Progress

ONE_SIGMA = math.erf(math.sqrt(0.5))

_FEW_EVENTS = 10
"""If the statistical error is that of fewer events, Wilks's theorem is doubtful."""

_AT_ZERO = "The interval stops at mu = 0, which shortens its lower errors."
_AT_NO_EVENTS = "A lower error stops where a bin would expect fewer than no events."
_OPEN = "The likelihood does not fall far enough to close the interval."
_FEW = (
    "With so few events the interval may cover less often than stated. "
    "For a confidence interval, use that of Feldman and Cousins."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class BestMu(ExperimentResult):
    """The fitted signal strength, and the range over which the profile likelihood allows it.

    Attributes
    ----------
    mu
        The best value.
    lower, upper
        The ends of the interval.
    cl
        Its confidence level, by Wilks's theorem.
    total
        The distances `down` and `up` to those ends.
    statistical
        The same, with every constrained parameter held at its best value. Free ones still float.
    systematic
        What is left of `total` once `statistical` is subtracted in quadrature.
    curve, statistical_curve
        The two likelihood curves, each as `mu` and the `rise` of -2 ln L.
    """

    mu: float
    cl: float
    total: Errors
    statistical: Errors
    curve: Curve = field(repr=False)
    statistical_curve: Curve = field(repr=False)

    derived = ("lower", "upper", "systematic")

    @property
    def lower(self) -> float:
        return self.mu - self.total.down

    @property
    def upper(self) -> float:
        return self.mu + self.total.up

    @property
    def systematic(self) -> Errors:
        pairs = zip(self.total, self.statistical, strict=True)
        return Errors(*(math.sqrt(a**2 - b**2) if a > b else 0.0 for a, b in pairs))

    def rounded(self, value: float) -> Decimals:
        """`value` to the third digit of the larger total error."""
        scale = max((error for error in self.total if error < math.inf), default=0) or 1.0
        return Decimals(value, max(-place_of(scale, 3), 0))

    def formula(self) -> str:
        """The result with its errors, as a line of LaTeX."""

        def errors(sides: Errors) -> str:
            down, up = (tex(self.rounded(side)) for side in sides)
            return f"^{{+{up}}}_{{-{down}}}"

        best = f"{{{tex(self.rounded(self.mu))}}}"  # it may end in a power of ten
        return (
            rf"$\hat{{\mu}} = {best}{errors(self.total)} = {best}{errors(self.statistical)}$"
            rf" (stat.) ${{}}{errors(self.systematic)}$ (syst.)"
        )

    def sentence(self) -> str:
        """The result with its errors, as plain text."""
        mu, total, statistical, systematic = (text for _, text in self.rows())
        parts = f"statistical {statistical}, systematic {systematic}"
        return f"The best {self.name_of_mu} is {mu} {total} ({parts})."

    def table(self) -> Rows:
        """The best value, with a row for each kind of error."""
        rows = [
            [name.capitalize(), *map(self.rounded, (self.mu, -errors.down, errors.up))]
            for name, errors in self._kinds().items()
        ]
        best = unit.of_mu if (unit := self.experiment.unit) else "μ"
        return Rows(["Uncertainty", f"Best {best}", "Down", "Up"], rows)

    def title(self) -> str:
        size = "1 sigma" if self.cl == ONE_SIGMA else level(self.cl)
        return f"Best {self.name_of_mu} with its profile-likelihood interval ({size})"

    def rows(self) -> list[tuple[str, str]]:
        def text(value: float) -> str:
            return self.rounded(value).rounded()

        rows = [(name, f"+{text(up)} -{text(down)}") for name, (down, up) in self._kinds().items()]
        return [(self.name_of_mu, text(self.mu)), *rows]

    def _kinds(self) -> dict[str, Errors]:
        return {"total": self.total, "statistical": self.statistical, "systematic": self.systematic}


def best_mu(
    experiment: Experiment,
    cl: float = ONE_SIGMA,
    *,
    non_negative: bool = True,
    progress: Progress | None = None,
) -> BestMu:
    """The best mu with its interval, split into statistical and systematic parts.

    The interval holds every mu at which -2 ln L, with the nuisance parameters refitted, is within
    a chi-squared quantile of its least value. It is what MINOS gives.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    cl
        The confidence level. By default it is one standard deviation, where -2 ln L rises by 1.
    non_negative
        Whether mu stays at or above zero.
    progress
        Called with the fraction of the work done.
    """
    threshold = float(special.chdtri(1, checks.alpha_of(cl)))
    _, best = fit_of_mu(experiment, non_negative=non_negative)
    scale = best.mu_error if 0 < best.mu_error < math.inf else 1 / experiment.signal
    floor = 0.0 if non_negative else -math.inf
    (total, curve), (statistical, statistical_curve) = (
        interval(partial(best.profile, statistical=frozen), best.mu, scale, floor, threshold, step)
        for frozen, step in zip((False, True), stages(progress, 4, 1), strict=True)
    )
    few = (statistical.up * experiment.signal) ** 2 < _FEW_EVENTS * threshold
    curves = (total, curve), (statistical, statistical_curve)
    notes = {
        _AT_ZERO: non_negative and total.down == best.mu,
        _AT_NO_EVENTS: any(c.leaps_at(best.mu - e.down, threshold) for e, c in curves),
        _OPEN: math.inf in total,
        _FEW: few,
    }
    return BestMu(
        experiment=experiment,
        mu=best.mu,
        cl=cl,
        total=total,
        statistical=statistical,
        curve=curve,
        statistical_curve=statistical_curve,
        note=" ".join(note for note, applies in notes.items() if applies),
    )
