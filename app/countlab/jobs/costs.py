"""Which kinds of job are light, judged by the CPU time that they have lately taken."""

from collections import defaultdict, deque
from statistics import median_low

LIGHT_SECONDS = 0.2
ALWAYS_LIGHT_SECONDS = 0.03
TIMES_USUAL = 4
"""A job this many times as long as most would hold up too many of them in an express lane."""


class Costs:
    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=64)
        self._by_kind: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=5))

    def note(self, kind: str, seconds: float) -> None:
        self._recent.append(seconds)
        self._by_kind[kind].append(seconds)

    def forget(self, kind: str) -> None:
        self._by_kind.pop(kind, None)

    def is_light(self, kind: str) -> bool:
        if kind not in self._by_kind:
            return False
        tolerated = max(TIMES_USUAL * median_low(self._recent), ALWAYS_LIGHT_SECONDS)
        return median_low(self._by_kind[kind]) < min(tolerated, LIGHT_SECONDS)
