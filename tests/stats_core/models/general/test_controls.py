"""Control regions that hold a trace of signal, for priors and for results region by region."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special, stats

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    Linear,
    LogNormal,
    LogShape,
    Parameter,
    Process,
    to_experiment,
)
from stats_core.models.general.controls import control_channels, marked, region
from stats_core.studies.circumstances import prior_summary

NORM = Linear("k")


def channel(name, n, s, b, factor=NORM):
    return Channel(name, n, (Process("s", s, signal=True), Process("b", b, (factor,))))


def search(name="third", s=0.1, factor=NORM):
    channels = channel("low", 22, 6, 20, factor), channel("high", 6, 5, 5, factor)
    parameter = Parameter("k", None) if factor is NORM else Parameter("k")
    return Description((*channels, channel(name, 200, s, 200, factor)), (parameter,))


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (search(s=0), ("third",)),
        (search(), ("third",)),
        (search(s=15), ()),
        (search("CRtt", s=15), ("CRtt",)),
        (search("top_cr", s=15), ("top_cr",)),
        (search("CR", s=80), ()),  # it holds most of the sensitivity
        (search("SR3"), ()),
        (search("across", s=15), ()),
        (search(factor=LogNormal("k", 1.2)), ()),  # a weak signal region: it measures nothing free
        (search("control", factor=LogNormal("k", 1.2)), ("control",)),
    ],
)
def test_control_regions_are_told_by_their_share_and_their_name(description, expected):
    assert control_channels(description) == expected


def test_the_users_choice_overrules():
    assert control_channels(*marked([search()], ["low"])) == ("low",)
    assert control_channels(*marked([search()], [])) == ()
    with pytest.raises(sc.InputError, match=r"no channel named 'CR'\. There are low, high, third"):
        marked([search()], ["CR"])
    with pytest.raises(sc.InputError, match="Leave one out"):
        marked([search()], ["low", "high", "third"])


def test_a_region_takes_the_controls_of_its_controls():
    both = Process("b", 50, (NORM,)), Process("c", 50, (Linear("j"),))
    channels = (
        channel("search", 4, 2, 3),
        Channel("mixed", 100, both),
        channel("pure", 80, 0.01, 80, Linear("j")),
        channel("apart", 5, 0, 5, Linear("i")),
    )
    whole = Description(channels, [Parameter(name, None) for name in "kji"])
    alone = region(whole, "search", control_channels(whole))
    assert [each.name for each in alone.channels] == ["search", "mixed", "pure"]
    assert to_experiment(alone).signal == 2


def marginal_cls(mu, n, m, s_control):
    """Of one count over 5 k, with 40 k and some signal in the control, on a grid of k."""
    k = np.linspace(1e-3, 3, 3000)

    def tail(mu):
        prior = stats.poisson.pmf(m, 40 * k + mu * s_control)
        return prior @ special.pdtr(n, 5 * k + 3 * mu) / prior.sum()

    return tail(mu) / tail(0)


@pytest.mark.parametrize("method", [None, sc.Toys(40_000, rng=1)])
def test_the_prior_allows_for_the_signal_in_its_control_region(method):
    channels = channel("search", 5, 3, 5), channel("CR", 42, 4, 40)
    found = sc.hypotest(
        to_experiment(Description(channels, [Parameter("k", None)])), 1.5, "qm_prime", method
    )
    expected, ignoring = marginal_cls(1.5, 5, 42, 4), marginal_cls(1.5, 5, 42, 0)
    assert found.cls == pytest.approx(expected, abs=3.5 * found.cls_error)
    assert abs(ignoring - expected) > 4.5 * found.cls_error
    assert found.note == "The prior comes from the control regions CR."


def test_the_prior_follows_a_signal_that_moves_it_by_several_errors():
    channels = channel("search", 5, 3, 5), replace(channel("CR", 42, 9, 40), control=True)
    experiment = to_experiment(Description(channels, [Parameter("k", None)]))
    found = sc.hypotest(experiment, 3, "qm_prime")
    assert found.cls == pytest.approx(marginal_cls(3, 5, 42, 9), abs=3.5 * found.cls_error)
    assert found.cls_error < 0.1 * found.cls


def test_a_signal_that_its_control_region_rules_out_is_excluded():
    """With so uncertain an efficiency, the search's count alone would allow mu = 3 and more."""
    signal = Process("s", 1, (LogNormal("e", 3),), signal=True)
    search = Channel("search", 3, (signal, Process("b", 1, (NORM,))))
    channels = search, replace(channel("CR", 10, 8, 10), control=True)
    experiment = to_experiment(Description(channels, [Parameter("k", None), Parameter("e")]))
    k, e = np.linspace(1e-4, 4, 800)[:, None], np.linspace(-6, 6, 121)

    def tail_and_mass(mu):
        prior = stats.poisson.pmf(10, 10 * k + 8 * mu) * stats.norm.pdf(e)
        return (prior * special.pdtr(3, k + mu * 3**e)).sum() / prior.sum(), prior.sum()

    def cls(mu):
        tail, odds = np.divide(tail_and_mass(mu), tail_and_mass(0))
        return tail * min(1, 20 * odds)

    found = sc.upper_limit(experiment, statistic="qm_prime")
    expected = optimize.brentq(lambda mu: cls(mu) - 0.05, 1, 5)
    assert found.observed == pytest.approx(expected, rel=0.02)
    assert sc.hypotest(experiment, 2.6, "qm_prime").cls == pytest.approx(cls(2.6), rel=0.12)
    assert sc.power(experiment, [4], statistic="qm_prime") > 0.99


def test_the_explanation_of_a_marginal_limit_leaves_out_the_control_regions_events():
    channels = channel("search", 5, 3, 5), channel("CR", 42, 0.1, 40)
    experiment = to_experiment(Description(channels, [Parameter("k", None)]))
    summary = prior_summary(sc.upper_limit(experiment, method=sc.Asymptotic()))
    assert summary.mean == pytest.approx(5 * 43 / 40, rel=0.01)


def test_a_count_with_a_rounding_error_is_whole():
    assert Channel("any", (465.00000000000006, 2.5), ()).observed == (465, 2.5)


def test_the_marginal_likelihood_allows_for_it_too():
    channels = channel("search", 5, 3, 5), channel("CR", 42, 4, 40)
    found = sc.likelihood_curves(to_experiment(Description(channels, [Parameter("k", None)])))
    k, mu = np.linspace(1e-3, 3, 3000), found.mu[:, None]
    terms = stats.poisson.pmf(5, 5 * k + 3 * mu) * stats.poisson.pmf(42, 40 * k + 4 * mu)
    assert found.marginal == pytest.approx(terms.sum(axis=1) / terms.sum(axis=1).max(), abs=0.02)


def test_a_histograms_sidebands_give_the_prior():
    """A shape that keeps the total moves the peak's background against the sidebands'."""
    tilt = LogShape("t", (1.1, 1.0, 0.5), (1 / 1.1, 1.0, 2.0))
    background = Process("b", (60, 30, 10), (NORM, tilt), normalised=True)
    peak = Channel("mass", (55, 33, 25), (Process("s", (0, 0.01, 8), signal=True), background))
    description = Description((peak,), (Parameter("k", None), Parameter("t")))
    k, t = np.linspace(0.4, 2.5, 400)[:, None, None], np.linspace(-6, 6, 301)[:, None]
    shape = np.array([60, 30, 10]) * np.array([1.1, 1, 0.5]) ** t
    means = k * 100 * shape / shape.sum(axis=1, keepdims=True)
    prior = stats.poisson.pmf(55, means[..., 0]) * stats.norm.pdf(t[:, 0])
    experiment = to_experiment(description)
    found = experiment.model.prior(experiment.data)
    assert "mass (1 of its bins)" in found.note
    expected = (prior * means[..., 2]).sum() / prior.sum()
    assert found.mean_yields()[1][2] == pytest.approx(expected, rel=0.03)


def test_a_normalisation_that_sidebands_barely_measure_keeps_its_whole_prior():
    """Fits to these bins all rest at k = 0, from where the chains must still spread out."""
    shape = Process("b", (40, 0.2, 0.1), (NORM,), normalised=True)
    processes = Process("s", (9, 0, 0), signal=True), shape, Process("c", (0, 30, 20))
    description = Description([Channel("mass", (45, 9, 4), processes)], [Parameter("k", None)])
    k = np.linspace(0, 100, 5000)
    prior = stats.poisson.pmf(9, 30 + 0.2 * k) * stats.poisson.pmf(4, 20 + 0.1 * k)
    experiment = to_experiment(description)
    _, background = experiment.model.prior(experiment.data).mean_yields()
    assert background[0] == pytest.approx(40 * (prior @ k) / prior.sum(), rel=0.05)


def test_the_emptiest_bins_stand_in_where_none_is_free_of_signal():
    score = channel("score", (400, 90, 12), (0.5, 1, 8), (400, 100, 10))
    found = sc.upper_limit(
        to_experiment(Description((score,), [Parameter("k", None)])), statistic="qm_prime"
    )
    assert "score (2 of its bins)" in found.note
    mu, k = np.linspace(0, 4, 800)[:, None, None], np.linspace(0.7, 1.3, 300)[:, None]
    means = mu * np.array([0.5, 1, 8]) + k * np.array([400, 100, 10])
    prior = stats.poisson.pmf([400, 90], means[..., :2]).prod(axis=-1)
    tails = (prior * special.pdtr(12, means[..., 2])).sum(axis=1) / prior.sum(axis=1)
    expected = np.interp(-0.05, -tails / tails[0], mu.ravel())
    assert found.observed == pytest.approx(expected, abs=3.5 * found.error)


CARD = """bin SR_lo SR_hi CR
observation 22 6 200
bin SR_lo SR_lo SR_hi SR_hi CR CR
process sig tt sig tt sig tt
process 0 1 0 1 0 1
rate 6 20 5 5 {} 200
tt_norm rateParam * tt 1 [0,5]
"""


def test_a_card_with_a_trace_gives_the_regions_of_one_without():
    analysis = sc.load(CARD.format(0.1))
    assert analysis.controls == ("CR",)
    assert "Control regions, though they hold some signal: 'CR'" in analysis.notes[-1]
    limits = [sc.upper_limit(to_experiment(each)).observed for each in analysis.regions.values()]
    exact = [
        sc.upper_limit(sc.on_off(s=s, tau=200 / b, n=n, m=200)).observed
        for s, b, n in ((6, 20, 22), (5, 5, 6))
    ]
    assert limits == pytest.approx(exact, rel=0.02)
    assert list(sc.load(CARD.format(0.1), controls=[]).regions) == ["SR_lo", "SR_hi", "CR"]
    assert list(sc.load(CARD.format(0.1), controls=["CR", "SR_lo"]).regions) == ["SR_hi"]


def test_blinding_keeps_a_control_region_and_forgets_the_rest():
    card = CARD.format(0.1).replace("6 200\n", "6 300\n")
    first, second = (sc.blinded(sc.read(card.replace("22 6", n))) for n in ("22 6", "90 0"))
    assert first.data.n.tolist() == second.data.n.tolist()
    assert first.data.n[0] == pytest.approx([30, 7.5, 300], rel=1e-5)
