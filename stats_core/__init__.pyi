# The public names, for editors and type checkers. Python reads them from here too.

from .errors import InputError as InputError, TooLargeError as TooLargeError
from .inference.bayesian import BayesianLimit as BayesianLimit, bayesian_limit as bayesian_limit
from .inference.best_mu import BestMu as BestMu, best_mu as best_mu
from .inference.checks import is_exact as is_exact
from .inference.diagnostics import (
    FitResult as FitResult,
    Impacts as Impacts,
    fit as fit,
    impacts as impacts,
)
from .inference.goodness import GoodnessOfFit as GoodnessOfFit, goodness_of_fit as goodness_of_fit
from .inference.hypotests import (
    HypothesisTest as HypothesisTest,
    Significance as Significance,
    hypotest as hypotest,
    signed_significance as signed_significance,
    significance as significance,
)
from .inference.interval_bands import (
    ExpectedIntervals as ExpectedIntervals,
    expected_intervals as expected_intervals,
)
from .inference.intervals import Interval as Interval, interval as interval
from .inference.limits import (
    BAND_SIGMAS as BAND_SIGMAS,
    MIN_POWER as MIN_POWER,
    RULES as RULES,
    ExpectedLimits as ExpectedLimits,
    Rule as Rule,
    UpperLimit as UpperLimit,
    default_method as default_method,
    expected_limits as expected_limits,
    upper_limit as upper_limit,
)
from .inference.marginal_against_profile import (
    MarginalAgainstProfile as MarginalAgainstProfile,
    marginal_against_profile as marginal_against_profile,
)
from .inference.predictions import (
    Prediction as Prediction,
    Yields as Yields,
    asimov as asimov,
    yields as yields,
)
from .inference.scans import (
    Likelihoods as Likelihoods,
    Scan as Scan,
    likelihoods as likelihoods,
    power as power,
    scan as scan,
)
from .inference.spectra import Spectrum as Spectrum, spectrum as spectrum
from .inference.toy_values import toys as toys
from .io import load as load, read as read, write as write
from .io.background import one_channel as one_channel
from .io.summary import blinded as blinded
from .methods.asymptotic import Asymptotic as Asymptotic
from .methods.auto import Auto as Auto
from .methods.base import ENSEMBLES as ENSEMBLES, Method as Method
from .methods.exact import Exact as Exact
from .methods.toys import Toys as Toys
from .models.base import Experiment as Experiment
from .models.constructors import (
    gaussian as gaussian,
    known as known,
    log_normal as log_normal,
    on_off as on_off,
)
from .models.general import combine as combine
from .models.general.adjust import adjust as adjust
from .models.general.convert import counted as counted
from .models.general.correlated import correlated as correlated
from .models.physical import in_units as in_units
from .models.units import QUANTITIES as QUANTITIES, Unit as Unit
from .report.statements import statement as statement
from .results import Finding as Finding, Result as Result
from .studies.batch import BatchError as BatchError, map_files as map_files
from .studies.coverage.ensemble import (
    OnOffEnsemble as OnOffEnsemble,
    on_off_ensemble as on_off_ensemble,
)
from .studies.coverage.maps import CoverageMap as CoverageMap, coverage_map as coverage_map
from .studies.coverage.procedures import (
    MAX_COVERAGE_POINTS as MAX_COVERAGE_POINTS,
    PROCEDURES as PROCEDURES,
    Procedure as Procedure,
    each_procedure as each_procedure,
)
from .studies.coverage.rates import (
    Coverage as Coverage,
    FalseDiscoveryRate as FalseDiscoveryRate,
    coverage as coverage,
    false_discovery_rate as false_discovery_rate,
)
from .studies.coverage.repeats import Repeats as Repeats, repeat_experiment as repeat_experiment
from .studies.headline import (
    Headline as Headline,
    find_headline as find_headline,
    toy_seconds as toy_seconds,
)
from .studies.limit_curves import (
    LimitsByCount as LimitsByCount,
    LimitScan as LimitScan,
    PowerCurve as PowerCurve,
    likelihood_curves as likelihood_curves,
    limit_scan as limit_scan,
    limits_by_count as limits_by_count,
    power_curve as power_curve,
)
from .studies.method_comparison import (
    LIMIT_TOLERANCE as LIMIT_TOLERANCE,
    Z_TOLERANCE as Z_TOLERANCE,
    MethodAnswer as MethodAnswer,
    MethodComparison as MethodComparison,
    compare_methods as compare_methods,
)
from .studies.model_independent import (
    ModelIndependent as ModelIndependent,
    model_independent as model_independent,
)
from .studies.on_off_runs import Excess as Excess, excess as excess, stacked as stacked
from .studies.reliability import Reliability as Reliability, reliability as reliability
from .studies.sensitivity.exposure import Sensitivity as Sensitivity, sensitivity as sensitivity
from .studies.sensitivity.reach import (
    DiscoveryReach as DiscoveryReach,
    discovery_reach as discovery_reach,
)
from .studies.sensitivity.scaling import UNCERTAINTIES as UNCERTAINTIES, Uncertainty as Uncertainty
from .studies.signals.best_region import best_regions as best_regions
from .studies.signals.grid import SignalGrid as SignalGrid
from .studies.signals.hepdata import (
    hepdata_archive as hepdata_archive,
    hepdata_library as hepdata_library,
    write_hepdata as write_hepdata,
)
from .studies.signals.limits import limits_by_name as limits_by_name, signal_limits as signal_limits
from .studies.signals.look_elsewhere import (
    GlobalSignificance as GlobalSignificance,
    global_significance as global_significance,
)
from .studies.signals.reading import read_signals as read_signals
from .studies.signals.results import SignalLimits as SignalLimits
