"""What a visitor can set on the Compare page."""

import param

import stats_core as sc
from countlab.ui import State
from stats_core.inference.spectra import MAX_TOYS

_OPEN = (False, False)


# The page is worked out as the slider moves, so the bounds keep to counts at which that is quick.
class CompareState(State):
    s = param.Number(
        10, bounds=(0.01, 1e4), softbounds=(0.5, 50), step=0.5, label="s, expected signal"
    )
    b = param.Number(
        20, bounds=(0, 1e4), softbounds=(0, 100), step=0.5, label="b, expected background"
    )
    tau = param.Number(
        1,
        bounds=(0.01, 1000),
        softbounds=(0.1, 10),
        step=0.1,
        label="τ, control exposure",
        doc="The control region counts m = τb.",
    )
    sigma_rel = param.Number(
        0.2,
        bounds=(0, 2),
        softbounds=(0, 1),
        step=0.01,
        label=r"σ$_{\rm rel}$, uncertainty on b",
        doc="For the log-normal: 0.2 means 20%.",
    )
    q = param.Number(
        -2,
        bounds=(-1e6, 1e6),
        softbounds=(-40, 40),
        step=0.1,
        label="q, observed value",
        doc="Or drag the marker on any plot. Lower is more like a signal.",
    )
    tab: param.Selector[str] = param.Selector(
        objects={"Signal against background": "ratio", "Discovery and exclusion": "one_sided"},
        label="Test statistics",
    )
    constraint: param.Selector[str] = param.Selector(
        objects={"Log-normal": "log_normal", "Poisson control": "on_off"}, label="Constraint on b"
    )
    q0 = param.Number(4, bounds=(0, 1e6), softbounds=(0, 40), step=0.1, label="q₀, observed value")
    q1 = param.Number(2, bounds=(0, 1e6), softbounds=(0, 40), step=0.1, label="q₁, observed value")
    cl = param.Number(
        0.95,
        bounds=(0.5, 1),
        inclusive_bounds=_OPEN,
        softbounds=(0.68, 0.99),
        step=0.01,
        label="CL, confidence level",
    )
    min_power = param.Number(
        sc.MIN_POWER,
        bounds=(0, 1),
        inclusive_bounds=_OPEN,
        softbounds=(0.01, 0.99),
        step=0.01,
        label=r"M$_{\rm min}$, least power",
        doc="PCL excludes only where the test has this much power.",
    )
    toys = param.Integer(
        10_000, bounds=(1, MAX_TOYS), softbounds=(100, MAX_TOYS), label="N, number of toys"
    )
    seed = param.Integer(1, bounds=(0, 2**32 - 1), label="Seed of the toys")
    log = param.Boolean(False, label="Log scale")
    log_one_sided = param.Boolean(True, label="Log scale")


PRESETS: dict[str, dict[str, float]] = {
    "s = 10, b = 20": {},
    "Rare search": {"s": 3, "b": 0.5, "tau": 5, "sigma_rel": 0.3, "q0": 5},
    "Downward fluctuation": {"q": 12, "q0": 0, "q1": 14},
    "Poorly known background": {"tau": 0.2, "sigma_rel": 0.6, "q": -0.5, "q0": 1, "q1": 0.5},
    "5σ excess": {"s": 40, "q": -23.8, "q0": 25, "q1": 0},
}
