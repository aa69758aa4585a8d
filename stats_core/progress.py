"""One progress report for work that has several stages."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

from stats_core.types import Progress


def stages(progress: Progress | None, *weights: float) -> list[Progress]:
    """A report for each stage, which takes a share of `progress` in proportion to its weight."""
    total = sum(weights)

    def report(end: float, weight: float, fraction: float) -> None:
        if progress is not None:
            progress((end - weight * (1 - fraction)) / total)

    return [partial(report, *stage) for stage in zip(accumulate(weights), weights, strict=True)]


def open_ended(progress: Progress | None, share: float) -> Iterator[Progress]:
    """Reports for stages whose number is not known. Each takes this `share` of what is left."""
    left = 1.0
    while True:
        yield stages(progress, 1 - left, share * left, (1 - share) * left)[1]
        left *= 1 - share
