"""The general model: histograms of processes, with shifts, factors and shared parameters."""

from stats_core.models.description import (
    MAX_CHANNELS,
    MAX_PARAMETERS,
    Channel,
    Constraint,
    Correlation,
    Description,
    Factor,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Poisson,
    Process,
    Shift,
    SplitGaussian,
)
from stats_core.models.general.convert import combine, to_description, to_experiment
from stats_core.models.general.model import General
from stats_core.models.general.yields.kernel import nominal_yields, yields_at

__all__ = [
    "MAX_CHANNELS",
    "MAX_PARAMETERS",
    "Channel",
    "Constraint",
    "Correlation",
    "Description",
    "Factor",
    "Formula",
    "Gaussian",
    "General",
    "Linear",
    "LogNormal",
    "LogShape",
    "NormSys",
    "Parameter",
    "Poisson",
    "Process",
    "Shift",
    "SplitGaussian",
    "combine",
    "nominal_yields",
    "to_description",
    "to_experiment",
    "yields_at",
]
