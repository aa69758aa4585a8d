"""Ticks for a short logarithmic axis. Under two decades Bokeh spaces its own linearly."""

import math


def log_ticks(low: float, high: float) -> dict[float, str]:
    """Each power of ten from `low` to `high`, and three times each where there is room."""
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    steps = (1, 3) if len(powers) <= 4 else (1,)
    places = [
        float(f"{step}e{power}") for power in powers[:: len(powers) // 8 + 1] for step in steps
    ]
    return {place: f"{place:g}" for place in places if 0.999 * low <= place <= 1.001 * high}
