"""The ways to give a background, for Python, tables, the command line and pages alike."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias, get_args

from stats_core.errors import MAX_COUNT, InputError, choice, count, number
from stats_core.io.quantities import (
    POINT,
    Marks,
    parse_error,
    parse_fraction,
    parse_number,
    parse_quantity,
)
from stats_core.models.base import Experiment
from stats_core.models.constructors import gaussian, known, log_normal, on_off

Constraint: TypeAlias = Literal["on_off", "log_normal", "gaussian"]
CONSTRAINTS: tuple[Constraint, ...] = get_args(Constraint)

READINGS = {
    "on_off": "as on/off, a continuous measurement with tau = b / sigma_b^2 and m = tau * b",
    "log_normal": "as log-normal, with sigma_rel = sigma_b / b",
    "gaussian": "as Gaussian, of width sigma_b",
}
"""How each constraint reads b ± sigma_b, in words."""

_DEFAULTS: dict[str, Constraint] = {"sigma_b": "on_off", "sigma_rel": "log_normal"}
_FORMS = "Give m and tau, or b with sigma_b or sigma_rel, or b alone if it is known."


def readings(keywords: Mapping[str, Any], constraint: Constraint | None) -> list[str]:
    """Sentences that say how `one_channel` reads the uncertainty among these keywords."""
    given = (field for field in _DEFAULTS if keywords.get(field))
    return [f"{field} is read {READINGS[constraint or _DEFAULTS[field]]}." for field in given]


def parse_fields(texts: Mapping[str, str], marks: Marks = POINT) -> dict[str, Any]:
    """The keywords of `one_channel`, from text as people type it.

    s and b may hold their own uncertainty, after ±. sigma_s is the signal's, in events.
    """
    found, errors = dict[str, Any](), list[tuple[str, float]]()
    for field in sorted(texts, key=lambda field: field.startswith("sigma")):
        text, subject = texts[field], "s" if field.startswith("sigma_s") else "b"
        if field in ("s", "b"):
            found[field], error = parse_quantity(field, text, marks)
            errors += [] if error is None else [(field, error)]
        elif field in ("sigma_s", "sigma_b"):
            errors.append((subject, parse_error(field, text, found.get(subject, 0), marks)))
        else:
            parse = parse_fraction if field.endswith("rel") else parse_number
            found[field] = parse(field, text, marks)
    for subject, error in errors:
        field, unit = ("sigma_b", 1) if subject == "b" else ("sigma_s_rel", found.get("s", 1))
        if field in found:
            raise InputError(field, f"The uncertainty of {subject} is given twice. Keep one.")
        found[field] = error / unit if unit else 0
    return found


def one_channel(
    *,
    s: float,
    n: float,
    b: float | None = None,
    sigma_b: float | None = None,
    sigma_rel: float | None = None,
    m: float | None = None,
    tau: float | None = None,
    constraint: Constraint | None = None,
    sigma_s_rel: float = 0.0,
    continuous: bool | None = None,
) -> Experiment:
    """Choose the model from the fields that are given.

    `tau` with `m` or `b` is on/off, `continuous` as in `on_off`, and `b` alone is known. Unless
    `constraint` says otherwise, `sigma_rel` is read as log-normal, and `sigma_b` with the
    likelihood of on/off, as pyhf does. No control sample was counted then, so that is continuous.
    """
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
    size = number(given[-1], fields[given[-1]], "It is the background's uncertainty.", low=0)
    width = size if sigma_rel is None else size * b
    if given == ["b"] or width == 0:
        return known(b=b, **common)
    constraint = constraint or _DEFAULTS[given[-1]]
    if constraint == "gaussian":
        return gaussian(b=b, sigma_b=width, **common)
    if b == 0:
        raise InputError(
            "b",
            f"b = 0 ± {width:g} has no relative uncertainty, which the {constraint} constraint "
            "needs. Give m = 0 and tau, or choose the gaussian constraint.",
        )
    if constraint == "log_normal":
        return log_normal(b=b, sigma_rel=width / b if sigma_rel is None else size, **common)
    if b > MAX_COUNT**0.5 * width:  # so large a control sample is Gaussian
        return gaussian(b=b, sigma_b=width, **common)
    tau = b / width / width
    return on_off(tau=tau, m=tau * b, continuous=True, **common)
