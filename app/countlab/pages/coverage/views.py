"""The words and tables of the Coverage page."""

from collections.abc import Sequence

from markupsafe import Markup

import stats_core as sc
from countlab.plots.palette import PROCEDURE_COLOURS
from countlab.ui import Rows, md, number, tint

DEFINITIONS = md(
    r"""
**Coverage** is the share of experiments whose upper limit lies at or above the true signal. An
empty interval never covers. The **false-discovery rate** is the share with $p_0 < \alpha$ when
there is no signal. Both are sums over every outcome, with no sampling:

$$C(b, \mu) = \sum_{n,\, m} P(n \mid \mu s + b) \, P(m \mid b) \;
\mathbf{1}\left[ \mu_\mathrm{up}(n, m) \ge \mu \right]$$

The experimenter does not know $b$, so each outcome gets its own fit or its own prior. That is why
even an exact profile limit can fall short of its nominal level.

- **Default** is what the Limits page reports, and what you would publish. It is the weaker of
  the exact profile result and the statistics-only one, which takes the measured $b$ as known.
- **Profile** sums the exact distribution of $\tilde q_\mu$ or $q_0$ at the fitted background.
  In a rare search it falls short, because a small error on $b$ acts like half an event.
- **Marginal** averages over the prior that matches the auxiliary measurement, and uses $q'_m$. It
  promises coverage on average over that prior, and not at each true $b$.
- **Asymptotic** uses the large-sample formulas for $\tilde q_\mu$ and $q_0$.

Counts are whole numbers, so no procedure can cover exactly: the curves are saws.
"""
)

_SYMBOLS = {"tau": "τ", "sigma_rel": "σ_rel", "sigma_b": "σ_b"}
_SLACK = 0.1
"""A procedure that errs less than this share more often than it claims counts as sound."""


def _name(procedure: sc.Procedure) -> Markup:
    return tint(procedure.capitalize(), PROCEDURE_COLOURS[procedure])


def _percent(share: float, cl: float) -> str:
    return f"{100 * share:.{1 if cl < 0.98 else 3}f}%"


def _listed(parts: Sequence[Markup]) -> Markup:
    return Markup("; ").join(parts)


def summary(at_truth: list[sc.Coverage], false_at_truth: list[sc.FalseDiscoveryRate]) -> Markup:
    first, loosest = at_truth[0], max(false_at_truth, key=lambda each: each.worst)
    shares = [
        md("{{name}} **{{low}}**", low=_percent(each.worst, each.cl), name=_name(each.procedure))
        for each in at_truth
    ]
    excess = loosest.worst / loosest.alpha
    claims = md("At this $b$, none makes too many false discoveries.")
    if excess > 1 + _SLACK:
        claims = md(
            "{{name}} makes **{{excess}}×** the false discoveries that it promises, at this $b$.",
            name=_name(loosest.procedure),
            excess=number(excess),
        )
    return md(
        "How often a {{limit}} covers a true signal of {{signal}} events at your background, "
        "$b$ = {{b}}: {{shares}}. {{claims}}",
        limit=first.limit_name,
        signal=f"{first.mu.flat[0]:g}",
        b=f"{first.b.flat[0]:g}",
        shares=_listed(shares),
        claims=claims,
    )


def worst_rows(
    at_truth: list[sc.Coverage],
    false_at_truth: list[sc.FalseDiscoveryRate],
    by_background: list[sc.Coverage],
    by_signal: list[sc.Coverage],
    discoveries: list[sc.FalseDiscoveryRate],
) -> Rows:
    """The verdicts are for the visitor's own b and signal. The worst cases follow them."""

    def verdict(excess: float) -> str:
        return "fails" if excess > 1 + _SLACK else "sound"

    def share(result: sc.Coverage) -> str:
        return number(result.worst, 4 if result.cl < 0.995 else 6)

    here, most = ([x.worst / x.alpha for x in each] for each in (false_at_truth, discoveries))
    return Rows(
        ["", *(_name(each.procedure) for each in at_truth)],
        [
            ["Your coverage", *map(share, at_truth)],
            ["Verdict on limits", *(verdict((1 - x.worst) / (1 - x.cl)) for x in at_truth)],
            [md(r"Your false discoveries / $\alpha$"), *here],
            ["Verdict on discoveries", *map(verdict, here)],
            [md("Lowest coverage over $b$"), *map(share, by_background)],
            ["Lowest over the signal", *map(share, by_signal)],
            [md(r"Most false discoveries / $\alpha$"), *most],
        ],
    )


def worst_note(least_b: float, largest_b: float) -> Markup:
    return md(
        "“Sound” is wrong at most {{factor}} times as often as stated, at your $b$ and signal. "
        "The last three rows are the curves' worst points, for $b$ from {{span}}.",
        factor=f"{1 + _SLACK:g}",
        span=f"{least_b:g} to {largest_b:g}",
    )


def background_note(signal: float) -> Markup:
    return md(
        "At {{signal}} signal events. Below the dashed line, limits miss too often.",
        signal=f"{signal:g}",
    )


def discovery_note(discoveries: list[sc.FalseDiscoveryRate]) -> Markup:
    return md(
        r"Above the dashed line, background alone gives $p_0$ < {{alpha}} too often.",
        alpha=f"{discoveries[0].alpha:.3g}",
    )


def signal_note(by_signal: list[sc.Coverage]) -> Markup:
    return md(
        "For a true background of {{b}}. CLs and PCL never exclude a signal too small to see.",
        b=f"{by_signal[0].b[0]:g}",
    )


def map_summary(maps: list[sc.CoverageMap], model: str) -> Markup:
    known = "A known background has no constraint to vary, so this is the map for a control region."
    return md(
        "**Red is where a procedure fails**: its {{limit}} covers a signal of {{signal}} events "
        "too rarely, or it discovers too often. White is nominal, and blue is "
        "cautious. The ring marks your settings. {{known}}",
        limit=maps[0].limit_name,
        signal=f"{maps[0].mu:g}",
        known=known if model == "known" else "",
    )


def lowest_coverage(index: int, maps: list[sc.CoverageMap]) -> str:
    found = maps[index]
    place = found.place(found.coverage.argmin(), _SYMBOLS[found.parameter])
    return f"Worst: {found.worst:.4f} {place}"


def most_discoveries(index: int, maps: list[sc.CoverageMap]) -> str:
    found = maps[index]
    excess = found.false_discovery_rate / found.alpha
    return f"Worst: {excess.max():.3g} {found.place(excess.argmax(), _SYMBOLS[found.parameter])}"


def chosen(runs: list[sc.Repeats], procedure: str) -> sc.Repeats:
    return next(each for each in runs if each.procedure == procedure)


def repeat_summary(chosen: sc.Repeats, at_truth: list[sc.Coverage], repeats: int) -> Markup:
    exact = next(each for each in at_truth if each.procedure == chosen.procedure)
    return md(
        "{{name}}: **{{misses}} of {{repeats}}** limits missed the true signal. In the long run "
        "**{{share}}** would, where a {{limit}} allows {{allowed}}.",
        name=_name(chosen.procedure),
        misses=int((~chosen.covered[:repeats]).sum()),
        repeats=repeats,
        share=_percent(1 - exact.worst, chosen.cl),
        limit=chosen.limit_name,
        allowed=f"{100 * (1 - chosen.cl):.3g}%",
    )


def latest_note(chosen: sc.Repeats, repeats: int) -> Markup:
    last = repeats - 1
    limit, verb = chosen.limits[last], "covers" if chosen.covered[last] else "misses"
    return md(
        "Experiment {{repeats}} counted $n$ = {{n}} and measured $b$ as {{b}}. Its limit is "
        "{{limit}}, which **{{verb}}** the truth.",
        repeats=repeats,
        n=int(chosen.n[last]),
        b=f"{chosen.measured_b[last]:.3g}",
        limit=f"{number(limit)} events" if limit else "empty",
        verb=verb,
    )


def tally_note(runs: list[sc.Repeats], repeats: int) -> Markup:
    counts = [
        md("{{name}} {{hits}}", name=_name(each.procedure), hits=int(each.covered[:repeats].sum()))
        for each in runs
    ]
    return md(
        "Hits on the same data: {{counts}}. Dotted lines are the exact coverage.",
        counts=_listed(counts),
    )


def repeat_rows(runs: list[sc.Repeats], repeats: int) -> Rows:
    columns = [runs[0].n.astype(int), runs[0].measured_b, *(each.limits for each in runs)]
    return Rows(
        ["experiment", "n", "measured b", *(f"{each.procedure} limit, events" for each in runs)],
        [[index + 1, *(column[index] for column in columns)] for index in range(repeats)],
    )
