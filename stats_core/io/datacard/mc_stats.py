"""`autoMCStats`: the limited size of simulated samples, as in CMSHistErrorPropagator.cc.

Above the threshold Combine gives a bin one Gaussian, whose width is the samples' errors, each times
its current normalisation, added in quadrature. Independent Gaussians add in just that way. So a
bin gets one for each group of samples whose normalisations can move far apart: those with other
rateParams, and the signal.
"""

import math
from collections import defaultdict

import numpy as np

from stats_core.errors import InputError
from stats_core.io.datacard.card import McStats
from stats_core.io.datacard.samples import Sample
from stats_core.models.general import Linear, Parameter, Poisson, Shift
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
    parameters = _pooled(samples, stem, many)
    for sample in samples:
        parameters += _single(sample, stem, ~many & (error > 0), settings.threshold)
    return parameters


def _pooled(samples: list[Sample], stem: str, bins: Bools) -> list[Parameter]:
    groups: defaultdict[tuple[bool, frozenset[str]], list[Sample]] = defaultdict(list)
    for sample in sorted(samples, key=lambda each: (each.signal, -each.start * each.yields.sum())):
        groups[sample.signal, frozenset(sample.free)].append(sample)
    parameters = []
    for index, group in enumerate(groups.values()):
        total = np.sqrt(sum(_errors(sample) ** 2 for sample in group))
        suffix = f"_{group[0].column.process}" if index else ""
        names = _names(stem, suffix, bins & (total > 0))
        for sample in group if any(names) else ():
            share = _errors(sample) ** 2 / np.where(total, total, 1)
            sample.shifts.append(Shift(names, tuple(share)))
        parameters += [Parameter(name, suggested=_RANGE) for name in names if name]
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
