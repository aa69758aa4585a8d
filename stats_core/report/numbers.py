"""Numbers for a reader: no digit that the uncertainty makes meaningless."""

import math

EVIDENCE = 3.0
DISCOVERY = 5.0

_PLAIN_POWERS = range(-4, 10)


def level(cl: float) -> str:
    """A confidence level in full: 0.99865 must not become 100%."""
    return f"{100 * cl:.10g}% CL"


def place_of(value: float, digits: int) -> int:
    """The power of ten of the last of `digits` significant digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2]) - digits + 1


def at_place(value: float, place: int) -> str:
    """`value` rounded to a multiple of 10 ** place."""
    rounded = round(value, -place) + 0.0
    if not rounded:
        return "0"
    power = math.floor(math.log10(abs(rounded)) + 1e-12)
    if power in _PLAIN_POWERS:
        return f"{rounded:.{max(-place, 0)}f}"
    return f"{rounded / 10.0**power:.{max(power - place, 0)}f}e{power}"


def significant(value: float, digits: int = 3) -> str:
    """`value` to at most `digits` significant digits, but with every digit of its whole part."""
    place = min(place_of(value, digits), 0)
    return at_place(value, _without_padding(place, 0, value))


def plus_minus(value: float, error: float) -> str:
    """Two digits of the error and as many of the value, or one if both were given that roughly."""
    place = place_of(error, 2)
    place = _without_padding(place, place + 1, value, error)
    return f"{at_place(value, place)} ± {at_place(error, place)}"


def sigmas(z: float, decimals: int) -> str:
    """A significance, with more decimals if rounding would carry it up to evidence or discovery."""
    while z < round(z, decimals) in (EVIDENCE, DISCOVERY):
        decimals += 1
    return f"{z:.{decimals}f}" if z < math.inf else "∞"


def _without_padding(place: int, coarsest: int, *values: float) -> int:
    while place < coarsest and all(math.isclose(round(x, -place - 1), x) for x in values):
        place += 1
    return place
