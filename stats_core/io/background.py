"""The ways to give a background, for Python, tables, the command line and pages alike."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

from stats_core.errors import MAX_COUNT, InputError, choice, count, number
from stats_core.io.notes import BackgroundNote, SignalNote
from stats_core.io.quantities import (
    POINT,
    Marks,
    Uncertainty,
    parse_error,
    parse_number,
    parse_quantity,
    parse_relative,
    parse_share,
)
from stats_core.models.base import Experiment
from stats_core.models.constructors import gaussian, known, log_normal, on_off, sides, tau_of
from stats_core.types import Size

Constraint: TypeAlias = Literal["on_off", "log_normal", "gaussian"]
CONSTRAINTS: tuple[Constraint, ...] = get_args(Constraint)

_READINGS = {
    "on_off": "{} is read as on/off, a continuous measurement with tau = b / sigma_b^2 and "
    "m = tau * b.",
    "log_normal": "{} is read as log-normal, with sigma_rel = sigma_b / b.",
    "gaussian": "{} is read as Gaussian, of width sigma_b.",
    "asymmetric": "An asymmetric error is read as an asymmetric lnN, with the factors "
    "(b + up) / b and (b - down) / b.",
    "reaches_zero": "Where the lower error reaches b = 0, the background is read as a Gaussian "
    "that is cut off at 0, with the larger error as its width.",
}
EXACTLY_KNOWN = BackgroundNote("A background with no uncertainty is taken as exactly known.")
_DEFAULTS: dict[str, Constraint] = {"sigma_b": "on_off", "sigma_rel": "log_normal"}
_FORMS = "Give m and tau, or b with sigma_b or sigma_rel, or b alone if it is known."


def readings(keywords: Mapping[str, Any], constraint: Constraint | None) -> list[str]:
    """Sentences that say how `one_channel` reads the uncertainties among these keywords."""
    found: list[str] = []
    for field in (field for field in _DEFAULTS if keywords.get(field)):
        shape = _shape(
            keywords["b"], _in_events(field, keywords[field], keywords["b"]), field, constraint
        )
        found.append(BackgroundNote(_READINGS[shape].format(field)))
    if isinstance(size := keywords.get("sigma_s_rel"), tuple) and size[1] >= 1:
        found.append(
            SignalNote("Where the lower error reaches s = 0, it divides s by 1 + down / s.")
        )
    return found


def parse_fields(texts: Mapping[str, str], marks: Marks = POINT) -> dict[str, Any]:
    """The keywords of `one_channel`, from text as people type it.

    s and b may hold their own uncertainty, as in 9.1 ± 2.2 or 9.1 +2.2 -1.8.
    sigma_s is the signal's, in events.
    """
    found, errors = dict[str, Any](), list[tuple[str, Uncertainty]]()
    for field in sorted(texts, key=lambda field: field.startswith("sigma")):
        text, subject = texts[field], "s" if field.startswith("sigma_s") else "b"
        if field in ("s", "b"):
            found[field], error = parse_quantity(field, text, marks)
            errors += [] if error is None else [(field, error)]
        elif field == "alpha":
            found[field] = parse_share(field, text, marks)
        elif field in ("sigma_s", "sigma_b"):
            errors.append((subject, parse_error(field, text, found.get(subject, 0), marks)))
        else:
            parse = parse_relative if field.endswith("rel") else parse_number
            found[field] = parse(field, text, marks)
    for subject, error in errors:
        field, unit = ("sigma_b", 1) if subject == "b" else ("sigma_s_rel", found.get("s", 1))
        if field in found:
            raise InputError(field, f"The uncertainty of {subject} is given twice. Keep one.")
        found[field] = error.over(unit) if unit else 0
    return found


def parse_efficiency(text: str) -> dict[str, Any]:
    """The keywords of `in_units`, from "0.3", "30% ± 3%", "(30 ± 3)%" or "0.3 +0.02 -0.03"."""
    bracketed = re.fullmatch(r"\((.*)\) ?%", text := text.strip())
    value, *rest = re.split(r"(?<![eE])(?=[-+±−])", bracketed[1] if bracketed else text, maxsplit=1)
    # No efficiency is above 1, so in "30 ± 3%" too the sign is meant for both numbers.
    if bracketed or (rest and text.endswith("%") and parse_share("efficiency", value) > 1):
        value, *rest = (re.sub(r"([\d.]+) ?%?", r"\1%", part) for part in (value, *rest))
    efficiency = parse_share("efficiency", value)
    # After a percentage, an error is in points too. After a fraction, a percentage is relative.
    error = rest and parse_error("efficiency", rest[0], 1 if "%" in value else efficiency)
    if error and "%" in value and "%" not in rest[0]:
        raise InputError("efficiency", "Write the error with % too, as in 30% ± 3%.")
    return {"efficiency": efficiency} | ({"efficiency_error": error.over(1)} if error else {})


def one_channel(
    *,
    s: float,
    n: float,
    b: float | None = None,
    sigma_b: Size | None = None,
    sigma_rel: Size | None = None,
    m: float | None = None,
    tau: float | None = None,
    alpha: float | None = None,
    constraint: Constraint | None = None,
    sigma_s_rel: Size = 0.0,
    continuous: bool | None = None,
) -> Experiment:
    """Choose the model from the fields that are given.

    `tau` with `m` or `b` is on/off, and `b` alone is known. Unless
    `constraint` says otherwise, `sigma_rel` is read as log-normal, and `sigma_b` with the
    likelihood of on/off, as pyhf does. No control sample was counted then, so that is continuous.

    Parameters
    ----------
    s, n
        The expected signal at mu = 1, and the events seen.
    b, m, tau, alpha
        The expected background, or the control count and its relative exposure: tau or 1 / tau.
    sigma_b, sigma_rel, sigma_s_rel
        Uncertainties: on b in events, and on b or s as a fraction. A pair (up, down) is an
        asymmetric lnN, whatever the constraint.
    constraint
        "on_off", "log_normal" or "gaussian".
    continuous
        As in `on_off`.
    """
    tau = tau_of(tau, alpha)
    fields = {"b": b, "sigma_b": sigma_b, "sigma_rel": sigma_rel, "m": m, "tau": tau}
    given = [name for name, value in fields.items() if value is not None]
    common: dict[str, Any] = {"s": s, "n": n, "sigma_s_rel": sigma_s_rel}
    if constraint is not None:
        choice("constraint", constraint, CONSTRAINTS)
    if tau is not None and given in (["m", "tau"], ["b", "tau"]):
        if m is None:
            m = tau * count("b", b, "It is the expected background.")
        return on_off(tau=tau, m=m, continuous=continuous if m else None, **common)
    if given not in (["b"], ["b", "sigma_b"], ["b", "sigma_rel"]):
        found = f"The background is given by {' and '.join(given)}" if given else "No background"
        raise InputError(given[-1] if given else "b", f"{found}. {_FORMS}")

    b = count("b", b, "It is the expected background.")
    field = given[-1]
    width, down = errors = (0, 0) if field == "b" else _in_events(field, fields[field], b)
    if not any(errors):
        return known(b=b, **common)
    shape = _shape(b, errors, field, constraint)
    if shape in ("gaussian", "reaches_zero"):
        return gaussian(b=b, sigma_b=max(errors), **common)
    if b == 0:
        raise InputError(
            "b",
            f"b = 0 ± {width:g} has no relative uncertainty, which the {shape} constraint "
            "needs. Give m = 0 and tau, or choose the gaussian constraint.",
        )
    if shape == "asymmetric":
        return log_normal(b=b, sigma_rel=sigma_rel or (width / b, down / b), **common)
    if shape == "log_normal":
        relative = sigma_rel if isinstance(sigma_rel, float) else width / b
        return log_normal(b=b, sigma_rel=relative, **common)
    if b > MAX_COUNT**0.5 * width:  # so large a control sample is Gaussian
        return gaussian(b=b, sigma_b=width, **common)
    tau = b / width / width
    return on_off(tau=tau, m=tau * b, continuous=True, **common)


def stacked_control(m: Sequence[float], tau: Sequence[float]) -> dict[str, Any]:
    """The m and tau of several runs together. Alpha is averaged over the control events."""
    weights = m if sum(m) else [1.0] * len(m)
    alpha = sum(weight / each for weight, each in zip(weights, tau, strict=True)) / sum(weights)
    return {"m": sum(m), "tau": 1 / alpha}


def _in_events(field: str, size: Any, b: float) -> tuple[float, float]:
    """How far the background's error reaches up and down."""
    check = partial(number, meaning="It is the background's uncertainty.", low=0)
    up, down = sides(field, size if isinstance(size, tuple | list) else (size, size), check)
    return (up, down) if field == "sigma_b" else (up * b, down * b)


def _shape(b: float, errors: tuple[float, float], field: str, constraint: Constraint | None) -> str:
    """A key of `_READINGS`."""
    up, down = errors
    if up != down:
        return "asymmetric" if down < b else "reaches_zero"
    return constraint or (_DEFAULTS[field] if b else "reaches_zero")
