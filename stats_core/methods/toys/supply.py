"""Where the toys for one tail come from, and whether all of them are evaluated."""

from concurrent.futures import Executor

from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.importance import ToyPool
from stats_core.methods.toys.marginal_pool import MarginalPool
from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.methods.toys.run import Run, Streamed
from stats_core.methods.toys.screening import Screened

_POOL_REACH = 0.6
"""How far from its own mu a pool is used, in units of the scale of mu."""


def mixed_pool(
    question: Question, mu: float, seed: int, level: float, *, excess: bool = False
) -> ToyPool:
    """A pool for background alone and for signals near `mu`, that reaches the outcome at `level`.

    Its tails are those of a deficit, or the background's tail of an `excess`.
    """
    if question.statistic.marginal:
        return MarginalPool(question, mu, seed, level, excess=excess)
    return ProfilePool(question, mu, level)


def supply(
    question: Question,
    mu: float,
    level: float,
    seed: tuple[int, ...],
    executor: Executor | None,
    wanted: slice,
    *,
    screen: bool,
    scale: float = 0.0,
    upper: bool = True,
) -> Streamed | Screened:
    """The toys of a `mixed_pool`. Given the `scale` of mu, they also serve the mu nearby."""
    pool = mixed_pool(question, mu, seed[0], level, excess=not upper)
    # The observed data lie on no edge of a nominal ensemble's tail.
    has_edge = level != OBSERVED or question.ensemble == "fitted"
    if screen and has_edge and isinstance(pool, ProfilePool):
        toys = Screened(pool, seed, executor, scale=scale, upper=upper, wanted=wanted)
        if toys.is_sound:
            return toys
    return Streamed(Run(pool, (0.0, mu), mu, seed, executor), _POOL_REACH * scale, upper=upper)
