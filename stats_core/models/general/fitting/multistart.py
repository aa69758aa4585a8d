"""The search for higher maxima, along the parameters that `doubts` cannot vouch for.

Rivals are fitted from the starts that `rivals` proposes. Where one gives a better fit, the search
begins again from it.
"""

from dataclasses import replace

import numpy as np

from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.incumbent import Effort, Incumbent
from stats_core.models.general.fitting.newton import settle
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.fitting.rivals import ROUGH, starts
from stats_core.types import Bools, Floats

_SMALL = Effort(
    doubt=0.2,
    profiles=32,
    flat=0.6,
    undone=2,
    steepest=np.inf,
    distances=(0.4, 1.5, np.inf),
    scattered=32,
    sifted=24,
)
_SMALL_TOY = replace(
    _SMALL,
    doubt=0.6,
    profiles=8,
    flat=0.3,
    distances=(0.4, np.inf),
    scattered=4,
    sifted=4,
)
_LARGE = Effort(
    doubt=0.5,
    profiles=256,
    flat=0.4,
    undone=0.25,
    steepest=0.8,
    distances=(1.5,),
    scattered=64,
    sifted=24,
)
_LARGE_TOY = replace(_LARGE, doubt=0.8, profiles=16, flat=0.25, scattered=12, sifted=0, gain=2e-3)
_EFFORTS = ((_SMALL_TOY, _LARGE_TOY), (_SMALL, _LARGE))
"""For toys and then for observed and Asimov data, in small models and then in large ones."""
_FLAT_DOUBTS = (0.12, 0.06)
"""The least doubts in a small model whose valleys may be flat."""
_ROUNDS = 20
_BLOWN_UP = 20
"""A sample this many times its own size, and below zero, is no longer what was simulated."""


def search(objective: Objective, start: Floats, best: Floats) -> tuple[Floats, Bools]:
    """The highest maxima found, and which differ from `best`, the fit made from `start`."""
    changed, doubts = np.zeros(best.shape[1], dtype=bool), doubts_of(objective.space)
    if not doubts.possible:
        return best, changed
    effort = _EFFORTS[objective.thorough][objective.space.large]
    if not objective.space.large and (doubts.folds if objective.thorough else doubts.products):
        # Maxima may then lie along valleys so flat that little bend is needed to part them.
        effort = replace(effort, doubt=_FLAT_DOUBTS[objective.thorough])
    best, rows = best.copy(), np.flatnonzero(doubts.rough(objective, best) > effort.doubt)
    for turn in range(_ROUNDS):
        if not len(rows):
            break
        improved = np.zeros_like(changed)
        incumbent = Incumbent(objective.take(rows), effort, start[:, rows], best[:, rows], turn)
        # The forces that hold up the fit's empty bins lead a rival back to the same empty bins.
        afresh = objective.thorough and incumbent.supported.support is not None
        objectives = [incumbent.supported, *[incumbent.objective] * afresh]
        for (tried, x), climbed in ((s, o) for s in starts(incumbent) for o in objectives):
            outcomes = rows[tried]
            part = objective.take(outcomes)
            if part.held is not None:
                x = np.where(part.held, best[:, outcomes], x)
            tolerance, hopeless = max(ROUGH, effort.gain), incumbent.hopeless(tried)
            rival, settled = settle(climbed.take(tried), x, tolerance, hopeless)
            old, new = part.at(best[:, outcomes]), part.at(rival)
            void = absurd(part, new) & ~absurd(part, old) | part.impossible(new) & ~settled
            change = np.where(void, 0, part.change(old, new))
            # In order of rising gain, since the last of several values for one outcome is kept.
            winners = np.argsort(-change)
            winners = winners[change[winners] < -effort.gain]
            best[:, outcomes[winners]], improved[outcomes[winners]] = rival[:, winners], True
        rows = np.flatnonzero(improved & ~objective.runs_away(best))
        changed |= improved
    return best, changed


def absurd(objective: Objective, point: Point) -> Bools:
    """Where a tiny background has been blown up below zero, by more than its count's error.

    Interpolation can take a tiny sample below zero, and its factors can then multiply it until it
    hides a signal. That is no account of the data, so it does not count as a rival maximum.
    """
    space, terms = objective.space, objective.space.terms
    least = np.maximum(np.sqrt(objective.n + 1)[terms.bin], _BLOWN_UP * space.sizes[:, None])
    return np.asarray((point.cells.yields < -least)[(terms.rate >= 0) & ~terms.signal].any(axis=0))
