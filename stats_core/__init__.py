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
from stats_core.inference.hypotests import (
    HypothesisTest,
    Significance,
    hypotest,
    signed_significance,
    significance,
)
from stats_core.inference.intervals import Interval, interval
from stats_core.inference.limits import ExpectedLimits, UpperLimit, expected_limits, upper_limit
from stats_core.inference.scans import likelihoods, power, scan
from stats_core.inference.toy_values import toys
from stats_core.io import read, write
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.auto import Auto
from stats_core.methods.exact import Exact
from stats_core.methods.toys import Toys
from stats_core.models.base import Experiment
from stats_core.models.constructors import gaussian, known, log_normal, on_off
from stats_core.models.general import combine
from stats_core.models.general.convert import counted
from stats_core.report.statements import statement
from stats_core.studies.batch import BatchError, map_files
from stats_core.studies.coverage.maps import CoverageMap, coverage_map
from stats_core.studies.coverage.rates import (
    Coverage,
    FalseDiscoveryRate,
    coverage,
    false_discovery_rate,
)
from stats_core.studies.coverage.repeats import Repeats, repeat_experiment
from stats_core.studies.limit_curves import (
    likelihood_curves,
    limit_scan,
    limits_by_count,
    power_curve,
)
from stats_core.studies.method_comparison import compare_methods
from stats_core.studies.reliability import reliability
from stats_core.studies.sensitivity.exposure import Sensitivity, sensitivity
from stats_core.studies.sensitivity.reach import DiscoveryReach, discovery_reach

__all__ = [
    "Asymptotic",
    "Auto",
    "BatchError",
    "BayesianLimit",
    "Coverage",
    "CoverageMap",
    "DiscoveryReach",
    "Exact",
    "ExpectedLimits",
    "Experiment",
    "FalseDiscoveryRate",
    "HypothesisTest",
    "InputError",
    "Interval",
    "Repeats",
    "Sensitivity",
    "Significance",
    "TooLargeError",
    "Toys",
    "UpperLimit",
    "bayesian_limit",
    "combine",
    "compare_methods",
    "counted",
    "coverage",
    "coverage_map",
    "discovery_reach",
    "expected_limits",
    "false_discovery_rate",
    "gaussian",
    "hypotest",
    "interval",
    "known",
    "likelihood_curves",
    "likelihoods",
    "limit_scan",
    "limits_by_count",
    "log_normal",
    "map_files",
    "on_off",
    "power",
    "power_curve",
    "read",
    "reliability",
    "repeat_experiment",
    "scan",
    "sensitivity",
    "signed_significance",
    "significance",
    "statement",
    "toys",
    "upper_limit",
    "write",
]
