"""Each plot of the Compare page, and the calculations behind it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import stats_core as sc
from countlab.pages._shared.scripts import design_line, script
from countlab.plots.chart import Chart
from countlab.plots.distributions import distribution_chart
from countlab.ui import Background, Inline
from countlab.ui.reactive import wanted
from stats_core.inference import comparison
from stats_core.inference.comparison import MarkerLimits, MarkerReading, Power
from stats_core.inference.spectra import ToySample, draw_toys

_INLINE_TOYS = 25_000
"""More than this would hold up other visitors, and are drawn in the job pool."""


def on_off(s: float, b: float, tau: float) -> sc.Experiment:
    m = float(f"{tau * b:.12g}")  # 0.1 * 30 must be the whole number that it looks like
    return sc.on_off(s=s, tau=tau, m=m, n=0)


def log_normal(s: float, b: float, sigma_rel: float) -> sc.Experiment:
    return sc.log_normal(s=s, b=b, sigma_rel=sigma_rel, n=0)


def chosen(constraint: str, s: float, b: float, tau: float, sigma_rel: float) -> sc.Experiment:
    return on_off(s, b, tau) if constraint == "on_off" else log_normal(s, b, sigma_rel)


class Panel:
    """One statistic for one experiment. The parameter `marker` holds its observed value."""

    def __init__(
        self,
        name: str,
        title: str,
        build: Callable[..., sc.Experiment],
        statistic: str,
        marker: str,
    ) -> None:
        self.name, self.title, self.statistic = name, title, statistic
        self._parts: dict[str, Any] = {
            "name": name,
            "title": title,
            "statistic": statistic,
            "marker": marker,
            "experiment": Inline(build),
            "observed": _SETTINGS[marker],
            "logarithmic": _SETTINGS["log" if marker == "q" else "log_one_sided"],
        }
        self._parts["sample"] = Background(self.given(_sample), unless=_are_few_toys)
        for part, function in ("distribution", _spectrum), ("reading", _reading), ("power", _power):
            self._parts[part] = Inline(self.given(function))
        self.chart, self.python = self.given(_chart), self.given(_python)

    def given(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Return `function` with this panel's own parts bound to the arguments that name them."""
        asked = {argument.name for argument in wanted(function)}
        return partial(function, **{k: part for k, part in self._parts.items() if k in asked})


def _are_few_toys(toys: int, **_: object) -> bool:
    return toys <= _INLINE_TOYS


def _sample(experiment: sc.Experiment, statistic: str, toys: int, seed: int) -> ToySample:
    return draw_toys(experiment, statistic, toys=toys, seed=seed)


def _spectrum(experiment: sc.Experiment, statistic: str, sample: ToySample) -> sc.Spectrum:
    return sc.spectrum(experiment, statistic, toys=sample)


def _reading(
    experiment: sc.Experiment, statistic: str, observed: float, sample: ToySample
) -> MarkerReading:
    return comparison.read_marker(experiment, statistic, observed, toys=sample)


def _power(experiment: sc.Experiment, statistic: str, cl: float, sample: ToySample) -> Power:
    return comparison.marker_power(experiment, statistic, cl, toys=sample)


_SETTINGS = {
    "q": Inline(lambda q: q),
    "q0": Inline(lambda q0: q0),
    "q1": Inline(lambda q1: q1),
    "log": Inline(lambda log: log),
    "log_one_sided": Inline(lambda log_one_sided: log_one_sided),
}


def _chart(
    distribution: sc.Spectrum,
    statistic: str,
    observed: float,
    logarithmic: bool,
    title: str,
    marker: str,
) -> Chart:
    return distribution_chart(
        distribution, statistic, observed, log=logarithmic, title=title, drags=marker
    )


def _python(
    experiment: sc.Experiment,
    statistic: str,
    observed: float,
    logarithmic: bool,
    toys: int,
    seed: int,
    marker: str,
    cl: float,
    min_power: float,
) -> str:
    asked, limits = f"experiment, {statistic!r}", marker == "q"
    return script(
        design_line(experiment),
        f"print(read_marker({asked}, {observed!r}, {toys=}, {seed=}))",
        f"print(marker_power({asked}, {cl=}, {toys=}, {seed=}))",
        *[f"print(marker_limits({asked}, {observed!r}, {cl=}, {min_power=}))"] * limits,
        f"distribution = spectrum({asked}, {toys=}, {seed=})",
        chart=distribution_chart,
        of=f"distribution, {statistic!r}, {observed!r}, log={logarithmic}",
        uses=[
            comparison.read_marker,
            comparison.marker_power,
            sc.spectrum,
            *[comparison.marker_limits] * limits,
        ],
    )


LIKELIHOOD_RATIOS = (
    Panel("gamma-marginal", "Marginal $q'_m$, gamma prior", on_off, "qm_prime", "q"),
    Panel("poisson-profile", "Profile $q_p$, Poisson control", on_off, "qp", "q"),
    Panel("log-normal-marginal", "Marginal $q'_m$, log-normal prior", log_normal, "qm_prime", "q"),
    Panel("log-normal-profile", "Profile $q_p$, log-normal control", log_normal, "qp", "q"),
)
ONE_SIDED = (
    Panel("discovery", "Discovery: $q_0$ tests μ = 0", chosen, "q0", "q0"),
    Panel("exclusion", "Exclusion: $q_1$ tests μ = 1", chosen, "qmu", "q1"),
)


def all_limits(
    s: float, b: float, tau: float, sigma_rel: float, q: float, cl: float, min_power: float
) -> dict[str, MarkerLimits]:
    """Return each panel's limits. They are one job, which costs the server less than four."""
    rows = [on_off(s, b, tau)] * 2 + [log_normal(s, b, sigma_rel)] * 2
    return {
        panel.name: comparison.marker_limits(experiment, panel.statistic, q, cl, min_power)
        for panel, experiment in zip(LIKELIHOOD_RATIOS, rows, strict=True)
    }
