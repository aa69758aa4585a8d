"""What the Compare page says."""

from collections.abc import Mapping

from markupsafe import Markup

from countlab.pages.compare.views import HEADINGS, limits_link
from countlab.pages.compare.work import log_normal, on_off
from countlab.plots.distributions import HYPOTHESES
from countlab.plots.layers import Band, Line, Points
from countlab.plots.palette import BACKGROUND, MUTED, SIGNAL
from countlab.ui import legend, md, number, tint
from stats_core.inference.comparison import MarkerLimits, MarkerReading


def key(present: bool, one_sided: bool) -> Markup:
    """The key to all the plots of a tab. A projector shows no numbers from toys."""
    toys = "Toys" if present else "Toys: 0.126(3) is 0.126 ± 0.003"
    entries = [
        *(Band([], 0, 0, colour=colour, label=name, alpha=0.8) for name, colour in HYPOTHESES),
        Line([], [], colour=MUTED, label="Exact"),
        Points([], [], colour=MUTED, label=toys),
        Line([], [], colour=MUTED, label="Asymptotic", dash="dashed"),
    ]
    at_zero = Points([], [], colour=MUTED, label="Mass at zero", shape="diamond")
    return legend([*entries, at_zero] if one_sided else entries)


def first_sentence(cl: float) -> Markup:
    return md(
        "{{p0}} is the chance that background alone looks at least as signal-like as the marker, "
        "and {{p1}} the chance that a signal looks at least as background-like; the signal is "
        "excluded when {{p1}}, or more cautiously CL<sub>s</sub> = {{p1}} / CL<sub>b</sub>, is "
        "below {{alpha}}.",
        p0=HEADINGS["p0"],
        p1=HEADINGS["p_mu"],
        alpha=f"{1 - cl:.6g}",
    )


SECOND_SENTENCE = md(
    "Each statistic grows as the data disagree with the hypothesis that it tests, so the tail to "
    "the right of its marker is that hypothesis's p-value: {{p0}} for a discovery and {{p1}} for "
    "an exclusion.",
    p0=HEADINGS["p0"],
    p1=HEADINGS["p_mu"],
)


def onward_links(
    s: float,
    b: float,
    tau: float,
    sigma_rel: float,
    cl: float,
    min_power: float,
    limits: Mapping[str, MarkerLimits],
) -> Markup:
    control, relative = limits["gamma-marginal"].n, limits["log-normal-marginal"].n
    return md(
        "Open these inputs in Limits, with the {{control}} or the {{relative}}.",
        control=limits_link("control region", on_off(s, b, tau), control, cl, min_power),
        relative=limits_link("log-normal", log_normal(s, b, sigma_rel), relative, cl, min_power),
    )


FORMULAS = md(
    r"""
The count $n$ is Poisson with mean $\mu s + b$. The plots test $\mu = 1$ against $\mu = 0$, after
G. Cowan's note *Marginal vs. Profile Likelihood for systematic uncertainties*.

**Marginalising** draws $b$ from a prior for each experiment, and puts the prior's mean $\bar b$ in
the statistic. That depends on $n$ alone, so it takes only discrete values, none above $2s$.

$$q'_m = -2\left[n \ln\frac{s + \bar b}{\bar b} - s\right]$$

**Profiling** holds $b$ fixed, lets a control measurement fluctuate along with $n$, and fits $b$
under each hypothesis.

$$q_p = -2\ln\frac{L\big(1, \hat{\hat b}(1)\big)}{L\big(0, \hat{\hat b}(0)\big)}$$

In the top row the control is a Poisson count $m$ with mean $\tau b$, and the prior that matches it
is a gamma distribution with mean $(m + 1)/\tau$. In the bottom row $\ln b$ is measured with a
normal error $\ln(1 + \sigma_{\rm rel})$, and the prior is log-normal.

Every tail includes the observed value:

$$p_0 = P(q \le q_{\rm obs} \mid 0), \quad p_1 = P(q \ge q_{\rm obs} \mid 1), \quad
{\rm CL}_b = P(q \ge q_{\rm obs} \mid 0), \quad Z = \Phi^{-1}(1 - p_0)$$

With $\alpha = 1 - {\rm CL}$, the power is $M = P(p_1 < \alpha \mid 0)$, and $\mu = 1$ is excluded

- by the **plain** rule if $p_1 < \alpha$;
- by **CL<sub>s</sub>** if $p_1 / {\rm CL}_b < \alpha$;
- by the **power-constrained** rule, PCL, if $p_1 < \alpha$ and $M \ge M_{\rm min}$.

An upper limit is the highest $\mu$ that its rule does not exclude, and it needs a count. Counting
up from zero, the marker stands for the last $n$ before the statistic falls below it. Drag it to
the right, and the plain limit collapses until no $\mu$ is left, while the other two hold.
Verdicts and limits are exact. They keep $b$ at the value that you set; the Limits page fits it to
the count instead, so its profile limits differ.
"""
)


def worked_cls(reading: MarkerReading) -> Markup:
    exact = reading.exact
    if exact.cls is None or exact.cl_b is None:
        return Markup("")
    return md(
        "In the first plot now, CL<sub>s</sub> = {{signal}} / {{background}} = {{cls}}: the "
        "two hypotheses' probabilities to the right of the marker.",
        signal=tint(number(exact.p_mu.value), SIGNAL),
        background=tint(number(exact.cl_b.value), BACKGROUND),
        cls=exact.cls.value,
    )


ONE_SIDED_FORMULAS = md(
    r"""
Both statistics come from the profile likelihood ratio, which compares the best fit at a given
$\mu$ with the best fit of all.

$$\lambda(\mu) = \frac{L\big(\mu, \hat{\hat b}(\mu)\big)}{L(\hat\mu, \hat b)}$$

$$q_0 = \begin{cases} -2\ln\lambda(0) & \hat\mu \ge 0 \\ 0 & \hat\mu < 0 \end{cases} \qquad
q_1 = \begin{cases} -2\ln\lambda(1) & \hat\mu \le 1 \\ 0 & \hat\mu > 1 \end{cases}$$

Under the hypothesis that it tests, each is zero about half of the time: that is the diamond. With
many events the other half follows a $\chi^2$ law with one degree of freedom, which gives the
asymptotic $Z = \sqrt{q_0}$ and $p_1 = 1 - \Phi(\sqrt{q_1})$ of Cowan, Cranmer, Gross and Vitells
(arXiv:1007.1727). At $q_0 = 0$ the exact $p_0$ is 1, since the tail includes the diamond, while
that formula gives 0.5.

The signal's tail is the chance that a real signal gives a $q_0$ at least this high. The power is
the chance of rejecting the tested hypothesis, at this confidence level, when the other one is true.
"""
)
