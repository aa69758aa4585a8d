"""The probability that an outcome is rejected, at many true backgrounds and signals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stats_core.errors import TooLargeError
from stats_core.numerics import poisson
from stats_core.numerics.roots import ranks
from stats_core.progress import in_turn
from stats_core.studies.coverage.exact.limit_table import LimitTable
from stats_core.studies.coverage.exact.outcomes import OutcomeRows, Spans
from stats_core.studies.coverage.exact.regions import rejected
from stats_core.studies.coverage.exact.verdicts import SMALLEST_SIGNAL, OutcomeTest
from stats_core.types import Bools, Floats, Indices, Progress

MAX_COUNTS = 5_000_000
"""Values of n, over all true points together."""
MAX_TERMS = 20_000_000
"""Searches, times the terms in one p-value."""

_MARGIN = 12.0
"""Outcomes are left out only if exp(_MARGIN) times rarer than the expected answer."""
_TERMS_AT_ONCE = 100_000
_NODES_IN_A_ROW = 40


class _Counts(NamedTuple):
    """The counts that matter at each true point, and their probabilities."""

    point: Indices
    n: Floats
    weight: Floats

    def take(self, which: Indices | Bools) -> "_Counts":
        return _Counts(self.point[which], self.n[which], self.weight[which])


class Rejections(NamedTuple):
    """The probability that every test rejects, at each true point."""

    final: Floats
    unguarded: Floats
    """Without the statistics-only tests."""


def rejection_probability(
    tests: Sequence[OutcomeTest],
    b: Floats,
    signal: Floats,
    progress: Progress | None = None,
    *,
    about: float | None = None,
) -> Rejections:
    """Sum the rejected outcomes for each true b and signal in events. Limits test the true signal.

    The answer is expected to be `about` this large, or else about alpha.
    """
    model, depth = tests[0].model, _MARGIN - np.log(about or tests[0].alpha)
    counts, tested = _counts(b + signal, depth), np.maximum(signal, SMALLEST_SIGNAL)
    total = np.zeros(b.size)
    if model.known:
        for batch in _batches(np.full_like(counts.n, 2 * len(tests)), progress):
            left = counts.take(batch)
            for test in tests:
                if left.n.size:
                    left = left.take(test.margin(left.n, b[left.point], tested[left.point]) < 0)
            total += np.bincount(left.point, left.weight, b.size)
        return Rejections(*np.clip([total, total], 0.0, 1.0))

    # Points with the same signal share their rows.
    point, n, weight = counts.take(np.lexsort((tested[counts.point], counts.n)))
    starts = np.flatnonzero(np.append(True, (np.diff(n) != 0) | (np.diff(tested[point]) != 0)))
    sharing = np.diff(starts, append=n.size)
    low, high = model.aux_window(b[point], depth + np.log(weight))
    rows = OutcomeRows(
        model,
        n[starts],
        tested[point[starts]],
        np.maximum.reduceat(weight, starts),
        np.minimum.reduceat(low, starts),
        np.maximum.reduceat(high, starts),
        float(b.min()),
        float(b.max()),
    )

    def probability(spans: Spans) -> Floats:
        # What is rejected up to the end of a row's window is rejected beyond it too.
        first = np.where(spans.low > rows.low[spans.row], spans.low, -np.inf)
        after = np.where(spans.high < rows.high[spans.row], spans.high + model.discrete, np.inf)
        span = np.repeat(np.arange(spans.row.size), sharing[spans.row])
        cell = starts[spans.row[span]] + ranks(sharing[spans.row])
        below_first, below_after = (
            np.exp(model.aux_log_tail(edge[span], b[point[cell]], upper=False))
            for edge in (first, after)
        )
        shares = weight[cell] * (below_after - below_first)
        return np.bincount(point[cell], shares, b.size).astype(float)

    guards, found = [test for test in tests if test.frozen], []
    for spans in _rejected_spans([test for test in tests if not test.frozen], rows, progress):
        total += probability(spans)
        found.append(rows.inside(spans))
    unguarded = np.clip(total, 0.0, 1.0)
    if not guards:
        return Rejections(unguarded, unguarded)
    spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
    for guard in guards:
        spans = rejected(guard, rows, spans)
    return Rejections(np.clip(probability(spans), 0.0, unguarded), unguarded)


def _counts(mean: Floats, depth: float) -> _Counts:
    first, last = poisson.window(mean, depth)
    lengths = (last - first + 1).astype(np.intp)
    _require_at_most(MAX_COUNTS, "values of n", lengths.sum())
    point = np.repeat(np.arange(mean.size), lengths)
    n = first[point] + ranks(lengths)
    log_weight = poisson.log_pmf(n, mean[point])
    return _Counts(point, n, np.exp(log_weight)).take(log_weight > -depth)


def _rejected_spans(
    tests: Sequence[OutcomeTest], rows: OutcomeRows, progress: Progress | None
) -> Iterator[Spans]:
    """The rejected outcomes, part by part, by whichever search is less work."""
    terms = sum(test.terms(rows.n) for test in tests) + np.zeros_like(rows.n)
    starts = np.flatnonzero(np.diff(rows.n, prepend=-1))
    nodes = np.full(starts.size, float(_NODES_IN_A_ROW))
    if rows.model.discrete:
        nodes = np.maximum.reduceat(rows.high, starts) - np.minimum.reduceat(rows.low, starts) + 1
    sharing = np.diff(starts, append=rows.n.size)
    if tests[0].procedure != "asymptotic" and sharing.max() > 10 and nodes.sum() < 2 * rows.n.size:
        for batch in _batches(0.5 * nodes * terms[starts], progress):
            row = np.arange(starts[batch[0]], starts[batch[-1]] + sharing[batch[-1]])
            yield LimitTable(tests, rows, row).rejected()
        return
    for batch in _batches(terms, progress):
        spans = rows.whole(batch)
        for test in tests:
            spans = rejected(test, rows, spans)
        yield spans


def _batches(terms: Floats, progress: Progress | None) -> Iterator[Indices]:
    """The searches in parts of about equal work, which bounds memory and lets progress show."""
    work = np.cumsum(terms)
    _require_at_most(MAX_TERMS, "terms", work[-1])
    batches = np.split(np.arange(work.size), np.flatnonzero(np.diff(work // _TERMS_AT_ONCE)) + 1)
    for batch, report in in_turn(batches, progress):
        yield batch
        report(1)


def _require_at_most(limit: int, things: str, needed: float) -> None:
    if needed > limit:
        raise TooLargeError(
            "b",
            f"This exact sum needs {needed:,.0f} {things}; the limit is {limit:,}. "
            "Ask for a smaller b or signal, or for fewer points.",
        )
