"""The figures that go with an upper limit."""

import numpy as np

import stats_core as sc
from countlab.plots.chart import Axis, Chart
from countlab.plots.distributions import symbol_at_any_mu
from countlab.plots.layers import Band, Line, Points, Rule
from countlab.plots.palette import BACKGROUND, BAND_68, BAND_95, MARGINAL, MUTED, PROFILE, SIGNAL
from countlab.plots.strength import MU, limit_axis, mu_axis
from stats_core.report.numbers import level

CLS = r"$\mathrm{CL}_s$"
_OFF_CURVE = 0.9
"""A limit at which the curve is below this share of alpha was raised to its floor."""


def scan_chart(result: sc.LimitScan) -> Chart:
    """The Brazil plot: CL_s against mu, or p_mu under the other rules. The limit is at alpha."""
    limit, scan = result.limit, result.scan
    alpha, by_ratio = 1 - limit.cl, limit.rule == "cls"
    observed, (low_95, low_68, median, high_68, high_95) = result.curves()
    label, scale = mu_axis(
        limit.experiment.unit, scan.mu[-1], MU + ", in events" * (limit.signal == 1)
    )
    mu = scan.mu / scale
    # The power constraint can lift a limit off the curve, so its marker stays on the line.
    marked = [limit.seen.value / scale] if limit.seen and limit.seen.value else []
    seen = np.empty((2, 0)) if observed is None else np.array([mu, observed])
    lhc, _ = result.curves(lhc=True)
    replaced = np.array([mu, lhc]) if lhc is not None and limit.statistics_only else seen[:, :0]
    name = CLS if by_ratio else r"$p_\mu$"
    statistic = symbol_at_any_mu(limit.statistic)
    raised = limit.rule == "pcl" and marked and np.interp(marked[0], *seen) < _OFF_CURVE * alpha
    protected = [0, *marked] if raised else []
    return Chart(
        [
            Band(protected, alpha / 25, 1.15, colour=MUTED, label="Below the PCL floor"),
            Band(mu, low_95, high_95, colour=BAND_95, alpha=1, label="95% expected"),
            Band(mu, low_68, high_68, colour=BAND_68, alpha=0.85, label="68% expected"),
            Line(mu, median, dash="dashed", label=f"Median expected ({limit.expected_kind})"),
            Line(seen[0], seen[1], width=2.5, label="Observed"),
            Line(
                replaced[0],
                replaced[1],
                colour=PROFILE,
                dash="dotted",
                label="Observed, LHC convention",
            ),
            Rule(y=alpha, colour=SIGNAL, label=rf"$\alpha$ = {alpha:.3g}"),
            Points(marked, [alpha] * len(marked), colour=SIGNAL, size=9),
        ],
        x=Axis(label, low=0, high=mu[-1]),
        y=Axis(name, low=alpha / 25, high=1.15, log=True),
        title=f"{name} scan ({statistic}, {scan.method.label})"
        + ", power-constrained" * (limit.rule == "pcl"),
    )


def power_chart(curve: sc.PowerCurve) -> Chart:
    """The power against mu, and the signals that PCL does not exclude for want of it."""
    label, scale = mu_axis(curve.unit, curve.mu[-1])
    protected = [0, curve.floor / scale] if curve.floor else []
    return Chart(
        [
            Band(protected, 0, [1.03] * len(protected), colour=MUTED, label="Below the PCL floor"),
            Line(curve.mu / scale, curve.power, colour=BACKGROUND, width=2.5, label="Power"),
            Rule(
                y=curve.min_power,
                colour=SIGNAL,
                dash="dashed",
                label=rf"$M_\mathrm{{min}}$ = {curve.min_power:.3g}",
            ),
        ],
        x=Axis(label, low=0, high=curve.mu[-1] / scale),
        y=Axis(r"Power $M(\mu)$", low=0, high=1.03),
        title=f"Power at {level(curve.cl)} ({curve.method.label})",
    )


def limits_by_count_chart(limits: sc.LimitsByCount) -> Chart:
    """The plain, CL_s and power-constrained limits against the count."""
    n = limits.n
    plain, cls, pcl = (np.array(each, float) for each in (limits.plain, limits.cls, limits.pcl))
    label, scale = limit_axis(limits.unit, np.nanmax(cls))
    plain, cls, pcl = plain / scale, cls / scale, pcl / scale
    empty = n[np.isnan(plain)]
    return Chart(
        [
            Line(n, cls, width=2.5, label=CLS),
            Line(n, pcl, colour=BACKGROUND, width=2.5, dash="dashed", label="PCL"),
            Line(n, plain, colour=SIGNAL, dash="dotted", label="Plain"),
            Points(empty, 0 * empty, colour=SIGNAL, shape="cross", label="Plain is empty"),
            Rule(x=limits.observed, colour=MUTED, label="Observed $n$"),
        ],
        x=Axis("Events seen, $n$"),
        y=Axis(label, low=-0.04 * np.nanmax(cls)),
        title=f"Upper limits at {level(limits.cl)} ({limits.method.label})",
    )


def likelihood_chart(curves: sc.Likelihoods) -> Chart:
    """The likelihood of mu, with the nuisance parameters profiled and marginalised."""
    label, scale = mu_axis(curves.unit, curves.mu[-1])
    mu = curves.mu / scale
    return Chart(
        [
            Line(mu, curves.profile, colour=PROFILE, width=2.5, label="Profile"),
            Line(mu, curves.marginal, colour=MARGINAL, width=2.5, dash="dashed", label="Marginal"),
        ],
        x=Axis(label, low=mu[0], high=mu[-1]),
        y=Axis("Likelihood / its maximum", low=0, high=1.05),
        title="Profile and marginal likelihoods",
    )
