"""One progress report for work that has several stages."""

from collections.abc import Collection
from functools import partial
from itertools import accumulate
from typing import TypeVar

from stats_core.types import Progress

_Item = TypeVar("_Item")
_EARLIEST, _NOTICEABLE = 0.01, 2.0
_UNITS = ((3600, "h"), (60, "min"), (1, "s"))


def stages(progress: Progress | None, *weights: float) -> list[Progress]:
    """A report for each stage, which takes a share of `progress` in proportion to its weight."""
    total = sum(weights)

    def report(end: float, weight: float, fraction: float) -> None:
        if progress is not None:
            progress((end - weight * (1 - fraction)) / total)

    return [partial(report, *stage) for stage in zip(accumulate(weights), weights, strict=True)]


def in_turn(items: Collection[_Item], progress: Progress | None) -> list[tuple[_Item, Progress]]:
    """Each item with its own report, which takes an even share of `progress`."""
    return list(zip(items, stages(progress, *[1] * len(items)), strict=True))


class OpenEnded:
    """Reports for stages whose number is not known."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress, self._left = progress, 1.0

    def stage(self, share: float) -> Progress:
        """The report for the next stage, which takes this share of what is left."""
        left, self._left = self._left, self._left * (1 - share)
        return stages(self._progress, 1 - left, left - self._left, self._left)[1]


def time_left(elapsed: float, fraction: float) -> str:
    """As "about 40 s left". It is empty while it is too early to say, or too short to matter."""
    left = elapsed * (1 - fraction) / fraction if fraction >= _EARLIEST else 0.0
    return f"about {duration(left)} left" if min(elapsed, left) >= _NOTICEABLE else ""


def duration(seconds: float) -> str:
    """A rough time, with no more digits than an estimate has."""
    size, unit = next((each for each in _UNITS if seconds >= 1.5 * each[0]), _UNITS[-1])
    return f"{float(f'{seconds / size:.1g}'):.0f} {unit}"
