"""Statistics for counting experiments with an uncertain background.

Describe the experiment, then ask a question of it:

>>> import stats_core as sc
>>> experiment = sc.on_off(s=10, tau=1, n=25, m=20)
>>> round(sc.upper_limit(experiment).observed, 3)
1.731

Use `on_off` if a control region measures the background, `log_normal` for a relative
uncertainty, `gaussian` for an absolute one, and `known` for none.
"""

from stats_core.errors import InputError, TooLargeError
from stats_core.inference.bayesian import BayesianLimit, bayesian_limit
from stats_core.inference.best_mu import BestMu, best_mu
from stats_core.inference.checks import is_exact
from stats_core.inference.diagnostics import FitResult, Impacts, fit, impacts
from stats_core.inference.goodness import GoodnessOfFit, goodness_of_fit
from stats_core.inference.hypotests import (
    HypothesisTest,
    Significance,
    hypotest,
    signed_significance,
    significance,
)
from stats_core.inference.interval_bands import ExpectedIntervals, expected_intervals
from stats_core.inference.intervals import Interval, interval
from stats_core.inference.limits import (
    BAND_SIGMAS,
    MIN_POWER,
    RULES,
    ExpectedLimits,
    Rule,
    UpperLimit,
    default_method,
    expected_limits,
    upper_limit,
)
from stats_core.inference.marginal_against_profile import (
    MarginalAgainstProfile,
    marginal_against_profile,
)
from stats_core.inference.predictions import Prediction, Yields, asimov, yields
from stats_core.inference.scans import Likelihoods, Scan, likelihoods, power, scan
from stats_core.inference.spectra import Spectrum, spectrum
from stats_core.inference.toy_values import toys
from stats_core.io import load, read, write
from stats_core.io.background import one_channel
from stats_core.io.summary import blinded
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.auto import Auto
from stats_core.methods.base import ENSEMBLES, Method
from stats_core.methods.exact import Exact
from stats_core.methods.toys import Toys
from stats_core.models.base import Experiment
from stats_core.models.constructors import gaussian, known, log_normal, on_off
from stats_core.models.general import combine
from stats_core.models.general.adjust import adjust
from stats_core.models.general.convert import counted
from stats_core.models.general.correlated import correlated
from stats_core.models.physical import in_units
from stats_core.models.units import QUANTITIES, Unit
from stats_core.report.statements import statement
from stats_core.results import Finding, Result
from stats_core.studies.batch import BatchError, map_files
from stats_core.studies.coverage.ensemble import OnOffEnsemble, on_off_ensemble
from stats_core.studies.coverage.maps import CoverageMap, coverage_map
from stats_core.studies.coverage.procedures import (
    MAX_COVERAGE_POINTS,
    PROCEDURES,
    Procedure,
    each_procedure,
)
from stats_core.studies.coverage.rates import (
    Coverage,
    FalseDiscoveryRate,
    coverage,
    false_discovery_rate,
)
from stats_core.studies.coverage.repeats import Repeats, repeat_experiment
from stats_core.studies.headline import Headline, find_headline, toy_seconds
from stats_core.studies.limit_curves import (
    LimitsByCount,
    LimitScan,
    PowerCurve,
    likelihood_curves,
    limit_scan,
    limits_by_count,
    power_curve,
)
from stats_core.studies.method_comparison import (
    LIMIT_TOLERANCE,
    Z_TOLERANCE,
    MethodAnswer,
    MethodComparison,
    compare_methods,
)
from stats_core.studies.model_independent import ModelIndependent, model_independent
from stats_core.studies.on_off_runs import Excess, excess, stacked
from stats_core.studies.reliability import Reliability, reliability
from stats_core.studies.sensitivity.exposure import Sensitivity, sensitivity
from stats_core.studies.sensitivity.reach import DiscoveryReach, discovery_reach
from stats_core.studies.sensitivity.scaling import UNCERTAINTIES, Uncertainty
from stats_core.studies.signals.best_region import best_regions
from stats_core.studies.signals.grid import SignalGrid
from stats_core.studies.signals.hepdata import hepdata_archive, hepdata_library, write_hepdata
from stats_core.studies.signals.limits import limits_by_name, signal_limits
from stats_core.studies.signals.look_elsewhere import GlobalSignificance, global_significance
from stats_core.studies.signals.reading import read_signals
from stats_core.studies.signals.results import SignalLimits

__all__ = [
    "BAND_SIGMAS",
    "ENSEMBLES",
    "LIMIT_TOLERANCE",
    "MAX_COVERAGE_POINTS",
    "MIN_POWER",
    "PROCEDURES",
    "QUANTITIES",
    "RULES",
    "UNCERTAINTIES",
    "Z_TOLERANCE",
    "Asymptotic",
    "Auto",
    "BatchError",
    "BayesianLimit",
    "BestMu",
    "Coverage",
    "CoverageMap",
    "DiscoveryReach",
    "Exact",
    "Excess",
    "ExpectedIntervals",
    "ExpectedLimits",
    "Experiment",
    "FalseDiscoveryRate",
    "Finding",
    "FitResult",
    "GlobalSignificance",
    "GoodnessOfFit",
    "Headline",
    "HypothesisTest",
    "Impacts",
    "InputError",
    "Interval",
    "Likelihoods",
    "LimitScan",
    "LimitsByCount",
    "MarginalAgainstProfile",
    "Method",
    "MethodAnswer",
    "MethodComparison",
    "ModelIndependent",
    "OnOffEnsemble",
    "PowerCurve",
    "Prediction",
    "Procedure",
    "Reliability",
    "Repeats",
    "Result",
    "Rule",
    "Scan",
    "Sensitivity",
    "SignalGrid",
    "SignalLimits",
    "Significance",
    "Spectrum",
    "TooLargeError",
    "Toys",
    "Uncertainty",
    "Unit",
    "UpperLimit",
    "Yields",
    "adjust",
    "asimov",
    "bayesian_limit",
    "best_mu",
    "best_regions",
    "blinded",
    "combine",
    "compare_methods",
    "correlated",
    "counted",
    "coverage",
    "coverage_map",
    "default_method",
    "discovery_reach",
    "each_procedure",
    "excess",
    "expected_intervals",
    "expected_limits",
    "false_discovery_rate",
    "find_headline",
    "fit",
    "gaussian",
    "global_significance",
    "goodness_of_fit",
    "hepdata_archive",
    "hepdata_library",
    "hypotest",
    "impacts",
    "in_units",
    "interval",
    "is_exact",
    "known",
    "likelihood_curves",
    "likelihoods",
    "limit_scan",
    "limits_by_count",
    "limits_by_name",
    "load",
    "log_normal",
    "map_files",
    "marginal_against_profile",
    "model_independent",
    "on_off",
    "on_off_ensemble",
    "one_channel",
    "power",
    "power_curve",
    "read",
    "read_signals",
    "reliability",
    "repeat_experiment",
    "scan",
    "sensitivity",
    "signal_limits",
    "signed_significance",
    "significance",
    "spectrum",
    "stacked",
    "statement",
    "toy_seconds",
    "toys",
    "upper_limit",
    "write",
    "write_hepdata",
    "yields",
]
