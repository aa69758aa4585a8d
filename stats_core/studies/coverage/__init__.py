"""How often each procedure is right, summed exactly over every outcome of one channel."""

from stats_core.studies.coverage.maps import CoverageMap, coverage_map
from stats_core.studies.coverage.procedures import PROCEDURES, Procedure, each_procedure
from stats_core.studies.coverage.rates import (
    Coverage,
    FalseDiscoveryRate,
    coverage,
    false_discovery_rate,
)
from stats_core.studies.coverage.repeats import Repeats, repeat_experiment

__all__ = [
    "PROCEDURES",
    "Coverage",
    "CoverageMap",
    "FalseDiscoveryRate",
    "Procedure",
    "Repeats",
    "coverage",
    "coverage_map",
    "each_procedure",
    "false_discovery_rate",
    "repeat_experiment",
]
