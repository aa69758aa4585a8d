"""What a visitor can set on the Limits page, and the experiment that it describes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import param

import stats_core as sc
from countlab.pages._shared import units
from countlab.pages._shared.background import CONSTRAINTS, BackgroundState, implied_model
from countlab.pages._shared.method import least_power, rule_selector, selector
from countlab.ui.state import SWITCH, parse
from stats_core.io.background import parse_fields
from stats_core.io.quantities import parse_number

MAX_COUNT = 10**9

FIELDS = {
    "plus_minus": ("background", "constraint"),
    "on_off": ("m", "tau"),
    "off_alpha": ("m", "alpha"),
    "known": ("b",),
    "log_normal": ("b", "sigma_rel"),
    "gaussian": ("b", "sigma_b"),
}
"""The parameters that each way of giving the background uses."""

BACKGROUND_FIELDS = dict.fromkeys(name for names in FIELDS.values() for name in names).keys()


class LimitsState(BackgroundState, units.UnitState):
    kept = wipes = ("blind",)

    n = param.Integer(
        12, bounds=(0, MAX_COUNT), softbounds=(0, 60), allow_None=True, label="n, observed count"
    )
    background = param.String(
        "9.1 ± 2.2",
        label="b ± error, expected background",
        doc="As 9.1 +- 2.2, 9.1 +- 20%, 9.1 +2.2 -1.8, or 9.1 if it is known.",
    )
    constraint: Any = param.Selector(objects=CONSTRAINTS, label="Shape of the error")
    m = param.Number(
        20, bounds=(0, MAX_COUNT), softbounds=(0, 100), step=1, label="m, control count"
    )
    tau = param.Number(
        2,
        bounds=(1e-6, 1e9),
        softbounds=(0.01, 1000),
        label=r"$\tau$, control / signal exposure",
        doc=r"The background is $m / \tau$.",
    )
    alpha = param.Number(
        0.5,
        bounds=(1e-9, 1e6),
        softbounds=(0.001, 100),
        label=r"$\alpha$, on / off exposure",
        doc=r"The background is $\alpha m$.",
    )
    b = param.Number(
        9.1, bounds=(0, MAX_COUNT), softbounds=(0, 60), step=0.1, label="b, expected background"
    )
    sigma_rel = param.String(
        "20%", label=r"$\sigma_\mathrm{rel}$, its relative error", doc="As 20%, 0.2 or +20% -15%."
    )
    sigma_b = param.Number(
        2.2, bounds=(0, MAX_COUNT), softbounds=(0, 20), step=0.1, label=r"$\sigma_b$, its error"
    )
    model: Any = param.Selector(
        objects={
            "b ± error": "plus_minus",
            "Control region: m and τ": "on_off",
            "Off region: m and α": "off_alpha",
            "Percentage (log-normal)": "log_normal",
            "Gaussian": "gaussian",
            "Known exactly": "known",
        },
        label="Given as",
    )
    s = param.Number(
        1,
        bounds=(1e-30, 1e50),
        softbounds=(0.1, 100),
        label="s, expected signal",
        doc=r"In events, at $\mu = 1$.",
    )
    sigma_s_rel = param.String(
        "0%",
        label=r"$\sigma_s$, its relative error",
        doc="Log-normal, as 10% or +10% -5%. Above 0%, limits take toys and some seconds.",
    )
    blind = param.Boolean(False, label="Blind: expected results only")
    cl = param.Number(0.95, bounds=(0.5, 0.9999), label="Confidence level")
    rule = rule_selector()
    method = selector()
    min_power = least_power()

    @classmethod
    def completed(cls, link: Mapping[str, str]) -> Mapping[str, str]:
        """Read a link's background as the command line reads the options of the same names."""
        found = dict(link)
        if SWITCH.get(link.get("blind", "0").lower(), True):  # in doubt, stay blind
            found |= {"blind": "1", "n": ""}  # unblinding must not make up a count
            with suppress(KeyError, sc.InputError):
                parse(cls.param.n, link["n"])
                found["n"] = link["n"]
        if "m" not in link and link.get("model", "on_off") == "on_off":
            with suppress(KeyError, sc.InputError):  # a bad value is reported when it is entered
                found["m"] = repr(parse_number("b", link["b"]) * parse_number("tau", link["tau"]))
                del found["b"]
        if link.keys() & {"model", "background"}:
            return found
        if "alpha" in link:
            return found | {"model": "off_alpha"}
        model = "on_off" if "m" in link else implied_model(link)
        if model == "gaussian":  # here an error is "b ± error", whose shape is a choice of its own
            b = found.pop("b", cls.b)
            found["background"] = f"{b} ± {found.pop('sigma_b')}"
        elif model:
            found["model"] = model
        elif "b" in link:
            found["background"] = found.pop("b")
        return found

    def read_as(self, model: str) -> tuple[float, float | None]:
        if model == "on_off":  # an empty control sample is still uncertain by about one event
            return self.m / self.tau, math.sqrt(self.m or 1) / self.tau
        if model == "off_alpha":
            return self.m * self.alpha, math.sqrt(self.m or 1) * self.alpha
        if model == "plus_minus":
            given = parse_fields({"b": self.background})
            return given["b"], float(np.max(given.get("sigma_b", 0)))  # the larger of two sides
        if model == "log_normal":
            given = parse_fields({"sigma_rel": self.sigma_rel})
            return self.b, self.b * float(np.max(given["sigma_rel"]))
        return self.b, self.sigma_b if model == "gaussian" else None

    def write_as(self, b: float, error: float, previous: str) -> dict[str, Any]:
        if self.model == "plus_minus":
            shape = previous if previous in CONSTRAINTS.values() else self.constraint
            return {"background": f"{b:.6g}" + f" ± {error:.6g}" * bool(error), "constraint": shape}
        if self.model == "on_off":
            tau = self.within("tau", (b / error or 1) / error if error else self.tau)
            return {"m": b * tau, "tau": tau}
        if self.model == "off_alpha":
            alpha = self.within("alpha", error / (b / error or 1) if error else self.alpha)
            return {"m": b / alpha, "alpha": alpha}
        values = {"b": b, "sigma_b": error, "sigma_rel": f"{100 * error / (b or math.inf):.6g}%"}
        return {name: values[name] for name in FIELDS[self.model]}

    def withheld(self) -> set[str]:
        unused = BACKGROUND_FIELDS - set(FIELDS[self.model])
        unused |= set(self.unused_units() or ("s", "sigma_s_rel"))
        return unused | ({"n"} if self.blind else set())


def inputs(
    n: int | None,
    s: float,
    sigma_s_rel: str,
    blind: bool,
    model: str,
    background: str,
    constraint: str,
    m: float,
    tau: float,
    alpha: float,
    quantity: str,
    b: float,
    sigma_rel: str,
    sigma_b: float,
) -> dict[str, Any]:
    """The keywords of `one_channel`. Nothing else reads n, so a blind page cannot depend on it."""
    if n is None and not blind:
        raise sc.InputError("n", "Enter the number of events that you observed.")
    if units.is_physical(quantity):
        s, sigma_s_rel = 1, "0"
    found: dict[str, Any] = {"s": s, "n": 0 if blind else n}
    numbers = {"m": m, "tau": tau, "alpha": alpha, "b": b, "sigma_b": sigma_b}
    found |= {name: numbers[name] for name in FIELDS[model] if name in numbers}
    texts = {"plus_minus": {"b": background}, "log_normal": {"sigma_rel": sigma_rel}}.get(model, {})
    with _beside_its_control(model):
        found |= parse_fields(texts | {"sigma_s_rel": sigma_s_rel.strip() or "0"})
    if found.get("sigma_b"):
        found["constraint"] = constraint if model == "plus_minus" else model
    return {name: value for name, value in found.items() if value or "sigma" not in name}


def experiment(
    inputs: dict[str, Any], unit: dict[str, Any], model: str, blind: bool
) -> sc.Experiment:
    with _beside_its_control(model):
        built = sc.one_channel(**inputs)
    built = units.in_unit(built, unit)
    return sc.blinded(built) if blind else built


@contextmanager
def _beside_its_control(model: str) -> Iterator[None]:
    try:
        yield
    except sc.InputError as error:
        if model == "plus_minus" and error.field in BACKGROUND_FIELDS:
            raise sc.InputError("background", error.message) from error
        raise
