"""How often each procedure is right, summed exactly over every outcome of one channel."""

from stats_core.inference.coverage.curves import (
    Coverage,
    FalseDiscoveryRate,
    coverage,
    each_procedure,
    false_discovery_rate,
)
from stats_core.inference.coverage.maps import CoverageMap, coverage_map
from stats_core.inference.coverage.procedures import PROCEDURES, Procedure
from stats_core.inference.coverage.repeats import Repeats, repeat_experiment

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
