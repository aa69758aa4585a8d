"""The general counting model: many channels and processes, with shared nuisance parameters."""

from stats_core.models.description import (
    MAX_CHANNELS,
    MAX_PARAMETERS,
    Channel,
    Description,
    Factor,
    Gaussian,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
)
from stats_core.models.general.convert import combine, to_description, to_experiment
from stats_core.models.general.model import General
from stats_core.models.general.yields.terms import nominal_yields

__all__ = [
    "MAX_CHANNELS",
    "MAX_PARAMETERS",
    "Channel",
    "Description",
    "Factor",
    "Gaussian",
    "General",
    "Linear",
    "LogNormal",
    "NormSys",
    "Parameter",
    "Poisson",
    "Process",
    "combine",
    "nominal_yields",
    "to_description",
    "to_experiment",
]
