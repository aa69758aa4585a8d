"""The best signal strength with its profile-likelihood interval, and what makes up its width."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.inference import checks
from stats_core.inference.diagnostics import fit_of_mu
from stats_core.models.base import Experiment
from stats_core.numerics.roots import Bracket, narrow
from stats_core.progress import stages
from stats_core.report.numbers import Decimals, level, place_of, tex
from stats_core.report.tables import Rows
from stats_core.results import ExperimentResult
from stats_core.types import Floats, Progress

ONE_SIGMA = math.erf(math.sqrt(0.5))

_DRAWN_TO = 4.5
"""The rise in -2 ln L up to which a curve is followed: a little beyond two standard deviations."""
_POINTS = 14
"""On each side of a curve."""
_DOUBLINGS = 16
"""A curve that is still low after its range has doubled this often is taken never to rise."""
_ROUGH, _PRECISION = 0.03, 1e-6
"""The relative errors on the first guess at an end of the interval, and on the end itself."""
_FEW_EVENTS = 10
"""If the statistical error is that of fewer events, Wilks's theorem is doubtful."""

_AT_ZERO = "The interval stops at mu = 0, which shortens its lower errors."
_AT_NO_EVENTS = "A lower error stops where a bin would expect fewer than no events."
_OPEN = "The likelihood does not fall far enough to close the interval."
_FEW = (
    "With so few events the interval may cover less often than stated. "
    "For a confidence interval, use that of Feldman and Cousins."
)


class Errors(NamedTuple):
    """How far an interval reaches below and above the best value. Neither is negative."""

    down: float
    up: float


class Curve(NamedTuple):
    """The rise of -2 ln L above its least value, against mu."""

    mu: Floats
    rise: Floats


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

        best = tex(self.rounded(self.mu))
        return (
            rf"$\hat{{\mu}} = {best}{errors(self.total)} = {best}{errors(self.statistical)}$"
            rf" (stat.) ${{}}{errors(self.systematic)}$ (syst.)"
        )

    def sentence(self) -> str:
        """The result with its errors, as plain text."""
        mu, total, statistical, systematic = (text for _, text in self.rows())
        return f"The best mu is {mu} {total} (statistical {statistical}, systematic {systematic})."

    def table(self) -> Rows:
        """The best value, with a row for each kind of error."""
        rows = [
            [name.capitalize(), *map(self.rounded, (self.mu, -errors.down, errors.up))]
            for name, errors in self._kinds().items()
        ]
        return Rows(["Uncertainty", "Best μ", "Down", "Up"], rows)

    def title(self) -> str:
        size = "1 sigma" if self.cl == ONE_SIGMA else level(self.cl)
        return f"Best mu with its profile-likelihood interval ({size})"

    def rows(self) -> list[tuple[str, str]]:
        def text(value: float) -> str:
            return self.rounded(value).rounded()

        rows = [(name, f"+{text(up)} -{text(down)}") for name, (down, up) in self._kinds().items()]
        return [("mu", text(self.mu)), *rows]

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
        _interval(partial(best.profile, statistical=frozen), best.mu, scale, floor, threshold, step)
        for frozen, step in zip((False, True), stages(progress, 4, 1), strict=True)
    )
    few = (statistical.up * experiment.signal) ** 2 < _FEW_EVENTS * threshold
    curves = (total, curve), (statistical, statistical_curve)
    notes = {
        _AT_ZERO: non_negative and total.down == best.mu,
        _AT_NO_EVENTS: any(_is_cut_short(best.mu - e.down, c, threshold) for e, c in curves),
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


def _interval(
    profile: Callable[[Floats], Floats],
    best: float,
    scale: float,
    floor: float,
    threshold: float,
    progress: Progress,
) -> tuple[Errors, Curve]:
    down = _side(lambda away: profile(best - away), scale, best - floor, threshold)
    progress(0.5)
    up = _side(lambda away: profile(best + away), scale, math.inf, threshold)
    progress(1.0)
    mu = np.concatenate([best - down.away[:0:-1], best + up.away])
    return Errors(down.error, up.error), Curve(mu, np.concatenate([down.rise[:0:-1], up.rise]))


def _is_cut_short(lower: float, curve: Curve, threshold: float) -> bool:
    """Whether the curve leaps to infinity at the interval's lower end."""
    below = curve.mu < lower
    return bool(below.any() and curve.rise[~below][0] < 0.99 * threshold)


class _Side(NamedTuple):
    error: float
    away: Floats
    rise: Floats


def _side(rise: Callable[[Floats], Floats], scale: float, room: float, threshold: float) -> _Side:
    """Follow a curve at most `room` from its minimum, and find where it last crosses."""
    if not room:
        return _Side(0.0, np.zeros(1), np.zeros(1))

    def crossing(away: Floats, rises: Floats, precision: float) -> Bracket:
        """The root of a parabola is straight, so a secant step nearly hits it."""
        level = math.sqrt(threshold)
        bracket = Bracket(*away[:, None], *np.sqrt(rises[:, None]) - level)
        return narrow(lambda x, _: np.sqrt(rise(x)) - level, bracket, precision * away[1:])

    reach = min(1.1 * scale * math.sqrt(threshold), room)
    for _ in range(_DOUBLINGS):
        if (top := rise(np.array([reach])).item()) >= threshold or reach == room:
            break
        reach = min(2 * reach, room)
    if top >= threshold:
        near = crossing(np.array([0, reach]), np.array([0, top]), _ROUGH).high.item()
        reach = min(1.1 * near * math.sqrt(max(_DRAWN_TO / threshold, 1.2)), room)
    away = np.linspace(0, reach, _POINTS + 1)
    rises = np.append(0.0, rise(away[1:]))
    last = np.flatnonzero(rises < threshold)[-1]
    if last == _POINTS:  # it has not risen, or has come down again
        return (
            _Side(room, away, rises)
            if top < threshold or reach == room
            else _side(rise, reach, room, threshold)
        )
    end = crossing(away[last : last + 2], rises[last : last + 2], _PRECISION).low
    return _Side(end.item(), np.insert(away, last + 1, end), np.insert(rises, last + 1, rise(end)))
