"""The names that users' scripts import, from the docs and from the Python that pages offer."""

import inspect
import re

import pytest

import stats_core as sc

PUBLIC = {
    "countlab": "ui",
    "countlab.pages.basu": "bars_chart joint_chart running_chart",
    "countlab.pages.ensemble": "histogram_chart limits_chart",
    "countlab.pages.magnitudes": """
        bend_chart chosen_chart population_chart slope_chart small_chart
    """,
    "countlab.pages.neyman_scott": "curves_chart running_chart source_chart",
    "countlab.pages.sn1987a.charts": """
        accretion_chart cooling_chart events_chart prior_chart volume_chart
    """,
    "countlab.pages.volume": "curves_chart joint_chart slice_chart width_chart",
    "countlab.pages.wilks": """
        contour_chart estimate_chart quantile_chart ratio_chart
    """,
    "countlab.plots.analysis": "limits_chart tested_chart yields_chart",
    "countlab.plots.chart": "Axis Chart Line",
    "countlab.plots.coverage": """
        coverage_chart coverage_map_chart false_discovery_chart false_discovery_map_chart
        repeats_chart tally_chart
    """,
    "countlab.plots.distributions": "distribution_chart",
    "countlab.plots.fits": "correlation_chart profile_chart pulls_chart ranking_chart",
    "countlab.plots.predictions": "prediction_chart",
    "countlab.plots.limits": """
        likelihood_chart limits_by_count_chart power_chart scan_chart
    """,
    "countlab.plots.marginal": "densities_chart ranking_chart",
    "countlab.plots.sensitivity": "limit_chart significance_chart",
    "countlab.plots.signals": "contour_chart mass_chart region_chart signals_chart",
    "stats_core": """
        GlobalSignificance SignalGrid SignalLimits best_regions global_significance hepdata_library
        hepdata_archive limits_by_name read_signals signal_limits write_hepdata
        Excess ExpectedIntervals ModelIndependent QUANTITIES excess expected_intervals in_units
        Unit model_independent stacked
        BestMu FitResult GoodnessOfFit Impacts Yields asimov best_mu fit goodness_of_fit impacts
        Prediction yields
        MarginalAgainstProfile marginal_against_profile
        Asymptotic Auto BAND_SIGMAS BatchError BayesianLimit Coverage CoverageMap DiscoveryReach
        ENSEMBLES Exact ExpectedLimits Experiment FalseDiscoveryRate Finding Headline
        HypothesisTest InputError Interval LIMIT_TOLERANCE Likelihoods LimitScan LimitsByCount
        MAX_COVERAGE_POINTS MIN_POWER Method MethodAnswer MethodComparison PROCEDURES PowerCurve
        Procedure RULES Reliability Repeats Result Rule Scan Sensitivity Significance Spectrum
        TooLargeError Toys UNCERTAINTIES Uncertainty UpperLimit Z_TOLERANCE bayesian_limit blinded
        combine compare_methods correlated counted coverage coverage_map default_method
        discovery_reach
        each_procedure expected_limits false_discovery_rate find_headline gaussian hypotest
        interval known likelihood_curves likelihoods limit_scan limits_by_count load log_normal
        map_files on_off one_channel power power_curve read reliability repeat_experiment scan
        sensitivity signed_significance significance spectrum statement toy_seconds toys upper_limit
        write
        OnOffEnsemble on_off_ensemble adjust is_exact
    """,
    "stats_core.inference.comparison": "read_marker",
    "stats_core.inference.spectra": "spectrum",
    "stats_core.io": "load points to_text",
    "stats_core.io.background": "one_channel",
    "stats_core.io.summary": "blinded stack",
    "stats_core.lessons": "basu magnitudes neyman_scott sn1987a volume wilks",
    "stats_core.models.general": """
        Channel Description Linear LogNormal Parameter Poisson Process to_experiment
    """,
}


@pytest.mark.parametrize("module", PUBLIC)
def test_each_name_is_where_users_were_told(module):
    found = {}
    exec(f"from {module} import {', '.join(PUBLIC[module].split())}", found)
    assert set(PUBLIC[module].split()) <= found.keys()


def test_nothing_is_exported_by_accident():
    assert sorted(sc.__all__) == sorted(PUBLIC["stats_core"].split())


@pytest.mark.parametrize(
    ("function", "defaults"),
    [
        (sc.significance, {"statistic": "q0", "method": None}),
        (sc.hypotest, {"mu": 1, "statistic": "qtilde", "method": None}),
        (sc.upper_limit, {"rule": "cls", "cl": 0.95, "statistic": "qtilde", "method": None}),
        (sc.bayesian_limit, {"cl": 0.95}),
        (sc.interval, {"cl": 0.90}),
    ],
)
def test_public_signatures(function, defaults):
    found = list(inspect.signature(function).parameters.values())[1 : 1 + len(defaults)]
    assert [(each.name, each.default) for each in found] == list(defaults.items())


@pytest.mark.parametrize("name", [n for n in sc.__all__ if inspect.isfunction(getattr(sc, n))])
def test_the_reference_lists_every_parameter(name):
    function = getattr(sc, name)
    section = inspect.getdoc(function).partition("Parameters\n---")[2]
    listed = re.findall(r"\w+", " ".join(re.findall(r"^\S.*", section, re.M)))
    assert set(inspect.signature(function).parameters) <= set(listed)
