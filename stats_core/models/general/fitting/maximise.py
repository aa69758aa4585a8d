"""The global maximum of the likelihood for a batch: start, descend, rescue, and try rivals."""

from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.models.general.fitting.lbfgs import approach
from stats_core.models.general.fitting.multistart import search
from stats_core.models.general.fitting.newton import descend
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.yields.arrays import ZERO
from stats_core.types import Bools, Floats


def maximise(objective: Objective, mu: Floats | None = None, *, can_fall: bool = False) -> Floats:
    """The best parameters for each outcome.

    `mu` is given if the objective holds it fixed. If it `can_fall`, it may go below zero.
    """
    start = _start(objective, mu)
    best, converged = _converge(objective, start)
    if can_fall and len(rows := np.flatnonzero(best[-1] <= ZERO)):
        part, at_zero = objective.take(rows), best[:, rows]
        # A parameter at zero can leave a channel with no mean for the barrier to hold up.
        x = np.where(objective.layout.linear & (at_zero <= ZERO), start[:, rows], at_zero)
        x[-1] = ZERO
        x = _climb_below_zero(part, x)
        best[:, rows] = np.where(part.change(part.at(at_zero), part.at(x)) < 0, x, at_zero)
    best, changed = search(objective, start, best, _climb_below_zero if can_fall else _climb)
    converged |= changed & (best[-1] < 0)
    if len(rows := np.flatnonzero(changed & (best[-1] >= 0))):
        best[:, rows], converged[rows] = _converge(objective.take(rows), best[:, rows])
    if not converged.all():
        counts = ", ".join(f"{n:g}" for n in objective.n[:8, np.argmin(converged)])
        raise InputError(
            "model",
            f"The fit did not converge for counts that begin {counts}. Check that the data can "
            "determine every free parameter, and give bounds to any that they cannot.",
        )
    return best


def _climb_below_zero(objective: Objective, start: Floats) -> Floats:
    """Let mu take either sign, keeping every channel's mean at or above zero.

    Observed events hold a mean above zero by themselves. An empty channel gets a small fraction
    of an event instead, which is then shrunk away: the barrier method.
    """
    objective = replace(objective, mu_low=-np.inf)
    empty = (objective.n == 0) & objective.layout.signal.any(axis=0)
    x, _ = _converge(replace(objective, n=objective.n + 0.1 * empty), start)
    rows = np.flatnonzero(empty.any(axis=0))
    for fraction in np.logspace(-2, -11, 10) if len(rows) else ():
        barrier = replace(objective, n=objective.n + fraction * empty).take(rows)
        x[:, rows], _ = descend(barrier, x[:, rows], tolerance=0.05 * fraction, iterations=25)
    return x


def _start(objective: Objective, mu: Floats | None) -> Floats:
    """Each parameter at its measurement, and then the linear ones scaled to the counts."""
    layout = objective.layout
    x = np.where(layout.precision > 0, objective.aux, layout.nominal)
    x[layout.poisson] = (objective.aux[layout.poisson] + 0.1) / layout.tau[layout.poisson]
    x = np.where(layout.linear & (x <= 0), 0.1 * layout.unit, x).clip(layout.low, layout.high)
    if mu is None:
        yields = layout.unit_yields(x)
        signal, background = (yields * layout.signal).sum(0), (yields * ~layout.signal).sum(0)
        weight = signal / (background + objective.n + 1)
        information = (weight * signal).sum(axis=0) + 1e-200
        estimate = (weight * (objective.n - background)).sum(axis=0) / information
        x[-1] = np.maximum(estimate, 0.2 / np.sqrt(information))
    else:
        x[-1] = mu
    scaled = np.flatnonzero(layout.precision[:-1] == 0)
    if len(scaled):
        # One step of expectation-maximisation, which is exact for an on/off measurement.
        point = objective.at(x)
        seen = (
            layout.gather(layout.slopes, point.yields * (objective.n / point.means)) + objective.aux
        )
        expected = layout.gather(layout.slopes, point.yields) + layout.tau * x
        ratio = (seen[scaled] + 1e-100) / (expected[scaled] + 1e-100)
        x[scaled] = np.clip(x[scaled] * ratio, layout.low[scaled], layout.high[scaled])
    return x


def _climb(objective: Objective, start: Floats) -> Floats:
    return descend(objective, start, tolerance=1e-5)[0]


def _converge(objective: Objective, start: Floats) -> tuple[Floats, Bools]:
    if objective.layout.quasi_newton and start.shape[1] >= objective.layout.many:
        x, converged = approach(objective, start)
        if len(rows := np.flatnonzero(~converged)):
            x[:, rows], converged[rows] = descend(objective.take(rows), x[:, rows])
    else:
        x, converged = descend(objective, start)
    if converged.all():
        return x, converged
    # Large counts make narrow, curved valleys. Follow them down from when they are wide.
    rows = np.flatnonzero(~converged)
    part, rescued = objective.take(rows), start[:, rows]
    for cap in 10.0 ** np.arange(0, np.log10(part.n.max() + 1)):
        rescued, _ = descend(replace(part, count_cap=cap), rescued, tolerance=1e-3)
    rescued, _ = descend(part, rescued, iterations=100)
    rescued, _ = descend(part, rescued, iterations=200, bold=True)
    # Where a product of parameters is all that matters, the maximum may be approached forever.
    x[:, rows], converged[rows] = descend(part, rescued, iterations=1000, tolerance=1e-5, bold=True)
    return x, converged
