"""How far a general model is from the large-sample limit, measured without toys.

`benchmarks/asymptotics.py` holds the study that sets the thresholds.
"""

from typing import NamedTuple

import numpy as np

from stats_core.methods.base import Question
from stats_core.models.base import Data, Fit, HasVariances, able
from stats_core.statistics.profile import Qmu
from stats_core.types import Floats

_PAIRS = 10


class Irregularity(NamedTuple):
    """Each is zero where the asymptotic formulas are exact."""

    skew: float
    """The skewness that the counts give to the estimate of mu: 1 / sqrt(b) for one known b."""
    bend: float
    """The relative change in the error on mu, from one sigma of signal to four."""
    bias: float
    """The mean by which the signed root of q misses its linear form. Many channels add up."""
    scatter: float
    """The root mean square by which it does. Asymmetric factors show here."""

    @property
    def is_negligible(self) -> bool:
        return all(value <= most for value, most in zip(self, NEGLIGIBLE, strict=True))


NEGLIGIBLE = Irregularity(skew=0.04, bend=0.04, bias=0.025, scatter=0.07)


def irregularity(question: Question, *, blind: bool = False, within: float = 1) -> Irregularity:
    """Measured from background-only Asimov data up to beyond the limits.

    The first two measures are cheap, so the others are left infinite unless those are `within`
    this many times what is negligible.
    """
    hopeless = Irregularity(np.inf, np.inf, np.inf, np.inf)
    if (model := able(question.model, HasVariances)) is None:
        return hopeless
    truth = Fit(np.zeros(1), question.nuisance(np.zeros(1)))
    null, statistic = model.asimov(truth.mu, truth.nuisance), Qmu()
    signal, background = model.yields(truth.nuisance)
    information = np.sum(signal**2 / (background + 1))
    if not information:
        return hopeless
    mu = np.array([2 / np.sqrt(information)])
    for _ in range(4):
        mu *= 2 / (score := statistic.score(model, null, mu, truth).clip(1e-2))
        if abs(score - 2) < 0.2:
            break
    else:
        return hopeless
    near, far = statistic.score(model, null, mu * np.array([0.5, 2]), truth)
    bend = abs(far / max(4 * near, 1e-30) - 1)
    variance, counted = model.variances(null)
    direction = _direction(model, null, mu)
    skew = np.sum(counted * np.abs(direction) ** 3 / np.sqrt(variance.clip(1e-30)))
    if skew > within * NEGLIGIBLE.skew or bend > within * NEGLIGIBLE.bend:
        return Irregularity(float(skew), float(bend), np.inf, np.inf)

    signals = [mu, 2 * mu]
    if not blind:
        signals.append(mu + model.fit_free(question.data, non_negative=True).mu)
    misses = [_misses(model, null, direction, mu)]
    for signal_mu in signals:
        centre = model.asimov(signal_mu, question.nuisance(signal_mu))
        misses.append(_misses(model, centre, -_direction(model, centre, signal_mu - mu), signal_mu))
    bias, scatter = np.abs(np.mean(misses, axis=1)), np.sqrt(np.mean(np.square(misses), axis=1))
    return Irregularity(float(skew), float(bend), float(bias.max()), float(scatter.max()))


def _direction(model: HasVariances, asimov: Data, mu: Floats) -> Floats:
    """The unit vector, in errors of each measurement, from Asimov data to their fit at `mu`."""
    other = model.asimov(mu, model.fit(asimov, mu).nuisance)
    variance, _ = model.variances(asimov)
    shift = (_joined(other) - _joined(asimov))[0] / np.sqrt(variance[0].clip(1e-30))
    result: Floats = shift / max(np.linalg.norm(shift), 1e-300)
    return result


def _misses(model: HasVariances, asimov: Data, direction: Floats, mu: Floats) -> Floats:
    """How the signed root at `mu` departs from linear, for fixed fluctuations of Asimov data."""
    variance, counted = model.variances(asimov)
    steps = np.random.default_rng(0).standard_normal((_PAIRS, direction.size))
    steps = np.vstack([np.zeros_like(direction), steps, -steps])
    values = _joined(asimov) + steps * np.sqrt(variance)
    n, aux = np.split(np.where(counted, values.clip(0), values), [asimov.n.size], axis=1)
    scores = Qmu().score(model, Data(n, aux, thorough=True), mu)
    result: Floats = (scores - scores[0] + steps @ direction)[1:]
    return result


def _joined(data: Data) -> Floats:
    return np.hstack([data.n, data.aux])
