"""An analysis as plain, frozen values: what files are read into and written from."""

from stats_core.models.description.constraints import (
    Constraint,
    Gaussian,
    Poisson,
    SoftBox,
    SplitGaussian,
    is_whole,
)
from stats_core.models.description.factors import (
    Factor,
    Formula,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Pooled,
    Shift,
)
from stats_core.models.description.structure import (
    MAX_CHANNELS,
    MAX_PARAMETERS,
    Channel,
    Correlation,
    Description,
    Parameter,
    Process,
)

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
    "Linear",
    "LogNormal",
    "LogShape",
    "NormSys",
    "Parameter",
    "Poisson",
    "Pooled",
    "Process",
    "Shift",
    "SoftBox",
    "SplitGaussian",
    "is_whole",
]
