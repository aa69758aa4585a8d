"""`autoMCStats`: the limited size of simulated samples, as in CMSHistErrorPropagator.cc.

Above the threshold a bin has one Gaussian, whose width is the samples' errors, each times its
current normalisation, added in quadrature. The signal's part of it is a Gaussian of its own here,
so that means stay linear in mu. The profile likelihood is the same, because independent Gaussians
add in just that way.
"""

import math
from functools import partial

import numpy as np

from stats_core.errors import InputError
from stats_core.io.datacard.card import McStats
from stats_core.io.datacard.samples import Sample
from stats_core.models.general import Linear, Parameter, Poisson, Pooled, Shift
from stats_core.types import Bools, Floats

_RANGE = (-7.0, 7.0)
_ONE_EVENT = 0.999
"""A yield over its error, from which a bin counts as holding one simulated event."""


def add_mc_stats(samples: list[Sample], settings: McStats) -> list[Parameter]:
    """Give the samples of one channel their bin-by-bin parameters, and return those."""
    counted = [each for each in samples if settings.include_signal or not each.signal]
    if settings.threshold < 0 or not counted:
        return []
    for sample in (each for each in samples if not np.isfinite(_errors(each)).all()):
        raise InputError(
            "file", f"autoMCStats needs the errors of the {sample.column}, which are NaN."
        )
    total = sum(each.start * np.maximum(each.yields, 0) for each in counted)
    error = np.sqrt(sum((each.start * _errors(each)) ** 2 for each in counted))
    many = _events(np.asarray(total), error) > settings.threshold
    stem = f"prop_bin{samples[0].column.channel}_bin"
    parameters = []
    for signal in (False, True):
        pool = [each for each in samples if each.signal == signal]
        uncertain = np.any([_errors(each) > 0 for each in pool], axis=0)
        names = _names(stem, "_signal" * signal, many & uncertain)
        pooled = partial(Pooled, threshold=settings.threshold, with_signal=settings.include_signal)
        for sample in pool:
            sample.shifts.append(pooled(names, tuple(_errors(sample))))
        parameters += [Parameter(name, suggested=_RANGE) for name in names if name]
    for sample in samples:
        parameters += _single(sample, stem, ~many & (error > 0), settings.threshold)
    return parameters


def _single(sample: Sample, stem: str, bins: Bools, threshold: float) -> list[Parameter]:
    yields, errors = np.maximum(sample.yields, 0), _errors(sample)
    events, suffix = _events(yields, errors), f"_{sample.column.process}"
    bins = bins & (errors > 0)
    few = (yields >= _ONE_EVENT * errors) & (events <= threshold)
    poisson, gaussian = _names(stem, suffix, bins & few), _names(stem, suffix, bins & ~few)
    if any(poisson):
        sample.factors.append(Linear(poisson))
    if any(gaussian):
        sample.shifts.append(Shift(gaussian, tuple(errors)))
    return [
        *(Parameter(name, Poisson(n, n)) for name, n in zip(poisson, events, strict=True) if name),
        *(Parameter(name, suggested=_RANGE) for name in gaussian if name),
    ]


def _errors(sample: Sample) -> Floats:
    assert sample.histogram is not None
    return sample.histogram.errors * sample.scale


def _events(yields: Floats, errors: Floats) -> Floats:
    """How many unweighted events would have that relative error."""
    ratio = np.divide(yields, errors, out=np.full(yields.shape, math.nan), where=errors > 0)
    return np.asarray(np.floor(0.5 + ratio**2))


def _names(stem: str, suffix: str, bins: Bools) -> tuple[str | None, ...]:
    return tuple(f"{stem}{index}{suffix}" if used else None for index, used in enumerate(bins))
