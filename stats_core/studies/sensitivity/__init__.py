"""What a planned experiment will reach, and what it needs for a discovery."""

from stats_core.studies.sensitivity.exposure import Sensitivity, sensitivity
from stats_core.studies.sensitivity.reach import DiscoveryReach, discovery_reach
from stats_core.studies.sensitivity.scaling import UNCERTAINTIES, Uncertainty

__all__ = [
    "UNCERTAINTIES",
    "DiscoveryReach",
    "Sensitivity",
    "Uncertainty",
    "discovery_reach",
    "sensitivity",
]
