"""The numbers behind the Analysis page's figures of channels, with one row for each channel."""

import stats_core as sc
from countlab.pages.analysis.work import Reading, Region, observed
from countlab.ui import Rows


def yields(reading: Reading) -> Rows:
    stack = reading.yields
    low, high = stack.interval
    columns = [("observed", stack.n), ("68% interval, low", low), ("68% interval, high", high)]
    columns += [] if stack.signal is None else [("signal events at μ = 1", stack.signal)]
    columns += [(f"events of {name}", events) for name, events in stack.backgrounds.items()]
    names, values = zip(*columns, strict=True)
    return Rows(["channel", *names], list(zip(stack.channels, *values, strict=True)))


def limits(reading: Reading, compared: list[Region]) -> Rows:
    """An empty cell is an empty interval."""
    unit = "in events" if reading.analysis.in_events else "on μ"
    names = ["observed", *(f"expected {k:+d} sigma" if k else "median" for k in sc.BAND_SIGMAS)]
    header = [f"{name} limit {unit}" for name in (*names, "LHC-convention observed")]
    rows = []
    for name, result, _, provisional in compared:
        if result:
            limit = result.limit
            how = limit.method.label + ", provisional" * provisional
            rows.append([name, observed(limit), *limit.expected, observed(limit.lhc), how])
    return Rows(["channel", *header, "method"], rows)
