"""The events of each process, at parameters that are given by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stats_core.models.description import Description
from stats_core.models.general.yields.kernel import Kernel, exact_yields
from stats_core.models.general.yields.tabulate import layout_of, tabulate


def yields_at(
    description: Description, values: Mapping[str, float], mu: float = 1.0
) -> tuple[tuple[Any, ...], ...]:
    """For each channel, the events expected of each process: a number, or an array of bins.

    Parameters
    ----------
    description
        The analysis.
    values
        Values of parameters, by name. The others take their nominal values.
    mu
        The signal strength.
    """
    placed = {p.name: values.get(p.name, p.nominal) for p in description.parameters}
    at_zero = {name for name in placed if not placed[name]}
    terms = tabulate(layout_of(description), description.parameters, merge=False, at_zero=at_zero)
    x = np.array([*placed.values(), mu], dtype=float)[:, None]
    events = exact_yields(Kernel(terms, rounded=False), x)[:, 0]
    each = iter(np.split(events, np.flatnonzero(np.diff(terms.sample)) + 1))
    return tuple(
        tuple(
            next(each) if isinstance(c.observed, tuple) else next(each).item() for _ in c.processes
        )
        for c in description.channels
    )


def nominal_yields(description: Description) -> tuple[tuple[Any, ...], ...]:
    """`yields_at` the nominal parameters and mu = 1."""
    return yields_at(description, {})
