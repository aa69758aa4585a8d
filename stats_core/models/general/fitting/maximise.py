"""The global maximum of the likelihood for a batch: start, descend, rescue, and try rivals."""

from dataclasses import replace
from typing import Any

import numpy as np

from stats_core.errors import InputError
from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.multistart import search
from stats_core.models.general.fitting.newton import TIGHT, narrow_down, settle
from stats_core.models.general.fitting.objective import NO_EVENTS, Objective
from stats_core.numerics.sparse import dot
from stats_core.types import Bools, Floats

_LOOSE = ((1e-10, 1e-4), (1e-11, 1e-7))
"""The error in -2 ln L that serves an outcome which cannot tie with another: for toys and then for
observed data, in small models and then in large ones."""
_STALLED = 1e-6
"""A fit has ended if a whole further descent gains less than this."""
_ATTEMPTS = 30
_VARIANTS: tuple[dict[str, Any], ...] = ({"ridge": 1e-2}, {"positive": True}, {})
"""The descents of an attempt. The first is damped, for steps that a flat valley leads astray."""
_RETREATS = 6


def maximise(
    objective: Objective,
    mu: Floats | None = None,
    *,
    can_fall: bool = False,
    near: Floats | None = None,
) -> Floats:
    """The best parameters for each outcome.

    `mu` is given if the objective holds it fixed. If it `can_fall`, it may go below zero.
    `near` is another fit to the same outcomes.
    """
    start = starting_point(objective, mu, near)
    if can_fall:
        objective = replace(objective, mu_low=-np.inf)
    best, converged = highest(objective, start)
    if not converged.all():
        counts = ", ".join(f"{n:g}" for n in objective.n[:8, np.argmin(converged)])
        raise InputError(
            "model",
            f"The fit did not converge for counts that begin {counts}. Check that the data can "
            "determine every free parameter, and give bounds to any that they cannot.",
        )
    return best


def highest(objective: Objective, start: Floats, *, quick: bool = False) -> tuple[Floats, Bools]:
    """The maximum uphill from `start` or any higher one, and whether each has been reached.

    A `quick` search is that of toys, even for observed data.
    """
    best, converged = converge(objective, start)
    best, changed = search(replace(objective, thorough=False) if quick else objective, start, best)
    if len(rows := np.flatnonzero(changed)):
        part, found = objective.take(rows), best[:, rows]
        best[:, rows], converged[rows] = converge(part.supported(part.at(found)), found)
    return best, converged


def starting_point(objective: Objective, mu: Floats | None, near: Floats | None = None) -> Floats:
    """Each parameter at its measurement or as in `near`, with linear ones scaled to the counts."""
    space, kernel = objective.space, objective.space.kernel
    x = space.each(lambda c, aux: c.start(aux), objective.aux) + space.free * space.nominal
    x = x if near is None else np.where(space.linear & (near <= ZERO), x, near)
    x = np.where(space.linear & (x <= 0), 0.1 * space.unit, x).clip(space.low, space.high)
    x[-1] = 1 if mu is None else mu
    scaled = np.flatnonzero((space.linear & (space.free | space.counted))[:-1])
    if mu is not None and not len(scaled) and not space.signed.any():
        return x
    yields = kernel.at(x).yields
    if mu is None:
        signal = kernel.by_bin @ (yields * space.terms.signal[:, None])
        background = np.abs(kernel.by_bin @ yields - signal)
        weight = signal / (background + objective.n + 1)
        information = dot(weight, signal) + 1e-200
        estimate = dot(weight, objective.n - background) / information
        x[-1] = np.maximum(estimate, 0.2 / np.sqrt(information))
        yields[kernel.signal] *= x[-1]
    if space.signed.any():
        _retreat(objective, x, yields)
    if len(scaled):
        # One step of expectation-maximisation, which is exact for an on/off measurement.
        ratio = objective.n / (np.abs(kernel.by_bin @ yields) + NO_EVENTS)
        np.abs(yields, out=yields)
        expected = space.each(lambda c, x: c.expected(x), x) + space.rising @ yields
        seen = objective.aux + space.rising @ (yields * ratio[space.terms.bin])
        growth = (seen[scaled] + 1e-100) / (expected[scaled] + 1e-100)
        growth **= 1 / space.degree[scaled]
        x[scaled] = np.clip(x[scaled] * growth, space.low[scaled], space.high[scaled])
    return x


def _retreat(objective: Objective, x: Floats, yields: Floats) -> None:
    """Shrink the shifts while they leave too little under observed events. Both arrays change."""
    space = objective.space
    least = np.where(
        space.signed & (objective.n > 0), np.minimum(space.events, objective.n), -np.inf
    )
    for _ in range(_RETREATS):
        short = space.kernel.by_bin @ yields < 0.02 * least
        if not len(rows := np.flatnonzero(short.any(axis=0))):
            return
        halved = (x[:, rows] / 2).clip(space.low, space.high)
        x[:, rows] = np.where(space.linear, x[:, rows], halved)
        yields[:, rows] = space.kernel.at(x[:, rows]).yields


def converge(objective: Objective, start: Floats) -> tuple[Floats, Bools]:
    """The maximum uphill from `start`, by all means, and whether each outcome has reached it."""
    space = objective.space
    # Outcomes tie only if all their measurements are counts, or if they hold no sign of a signal.
    may_tie = (space.free | space.counted).all() | ~(objective.n * space.has_signal).any(axis=0)
    loose = _LOOSE[objective.thorough][space.large]
    tolerance = np.where(may_tie, TIGHT, loose)
    x, converged = settle(objective, start, tolerance)
    if converged.all():
        return x, converged
    rows = np.flatnonzero(~converged)
    part = objective.take(rows)
    rescued = narrow_down(part, start[:, rows], 1e-4)
    x[:, rows] = np.where(
        part.change(part.at(x[:, rows]), part.at(rescued)) < 0, rescued, x[:, rows]
    )
    for _ in range(_ATTEMPTS):
        part, before = objective.take(rows), x[:, rows]
        for variant in _VARIANTS:
            steady = replace(part.supported(part.at(x[:, rows])), **variant)
            x[:, rows], converged[rows] = settle(steady, x[:, rows], tolerance[rows])
        # At a corner, or where the maximum is approached forever, steps promise more than is left.
        converged[rows] |= np.abs(part.change(part.at(before), part.at(x[:, rows]))) < _STALLED
        if not len(rows := np.flatnonzero(~converged)):
            break
    return x, converged
