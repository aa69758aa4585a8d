"""What the fits to a toy cost. Steps are counted, not timed, so that a seed gives one result."""

from dataclasses import replace

import numpy as np

from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.maximise import maximise
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.fitting.space import Space

_WIDE = 0.5
"""An error of ln(yield) at which many toys are searched for other maxima."""
_PILOT_WORK, _PILOT_TOYS = 200_000, (4, 48)
_WORK_PER_STEP = 0.5
"""The cost of a toy's two fits for each step that one of them takes, in `Space.work`."""


def pilot_size(space: Space) -> int:
    """How many toys to count the steps of. 0 if fits take so few that `Space.work` holds."""
    doubts = doubts_of(space)
    if not (doubts.folds or space.signed.any() or doubts.width.max(initial=0) > _WIDE):
        return 0
    return int(np.clip(_PILOT_WORK // space.work, *_PILOT_TOYS))


def pilot_work(toys: Objective) -> int:
    """The work for each toy, from fits to these at mu = 0, or with mu free if that is dearer."""
    held: list[int] = []
    free: list[int] = []
    size = toys.n.shape[1]
    maximise(replace(toys, steps=held), np.zeros(size))
    maximise(replace(toys, mu_low=ZERO, steps=free))
    return int(toys.space.work * max(_WORK_PER_STEP * max(sum(held), sum(free)) / size, 1))
