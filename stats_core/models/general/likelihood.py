"""The general model's likelihood in the shapes of the `Model` protocol, in bounded memory."""

import math
from collections.abc import Iterator

import numpy as np

from stats_core.models.base import Data, Fit
from stats_core.models.description import Description, Poisson
from stats_core.models.general.fitting.maximise import maximise
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.yields.arrays import ZERO, Layout
from stats_core.models.general.yields.terms import measured, simplify
from stats_core.numerics import continuous_poisson, poisson
from stats_core.types import Bools, Floats


class Likelihood:
    """Nuisance parameters are those of `terms`. Each has one auxiliary value, 0 if it is free."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.terms = simplify(description)
        self.layout = layout = Layout(self.terms)
        self.observed = Data(
            np.array([[channel.observed for channel in description.channels]], dtype=float),
            np.array([[measured(parameter) for parameter in self.terms.parameters]], dtype=float),
        )
        self._precision = layout.precision[layout.position, 0]
        self._tau = layout.tau[layout.position, 0]
        self.counted = self._tau > 0
        """Which auxiliary measurements have a Poisson likelihood."""
        constraints = [parameter.constraint for parameter in self.terms.parameters]
        self._continuous = np.array(
            [isinstance(each, Poisson) and each.continuous for each in constraints], dtype=bool
        )
        self._normal = np.flatnonzero(self._precision)

    def yields(self, nuisance: Floats) -> tuple[Floats, Floats]:
        layout = self.layout
        rows = nuisance.reshape(math.prod(nuisance.shape[:-1]), len(self._tau))
        result = np.empty((2, len(rows), layout.channels))
        for part in self._chunks(len(rows)):
            x = layout.place(rows[part], 0.0)
            yields = layout.unit_yields(np.where(layout.linear, np.maximum(x, ZERO), x))
            # Only a parameter at zero gives so little, and it must give no events at all.
            yields[yields < 1e15 * ZERO * layout.rate] = 0
            result[0, part] = np.einsum("scb,sc->bc", yields, layout.signal[..., 0])
            result[1, part] = np.einsum("scb,sc->bc", yields, ~layout.signal[..., 0])
        signal, background = result.reshape(2, *nuisance.shape[:-1], layout.channels)
        return signal, background

    def means(self, mu: Floats, nuisance: Floats) -> Floats:
        signal, background = self.yields(nuisance)
        return np.maximum(np.asarray(mu)[..., None] * signal + background, 0.0)

    def asimov(self, mu: Floats, nuisance: Floats) -> Data:
        return Data(self.means(mu, nuisance), nuisance * (self._tau + (self._precision > 0)))

    def variances(self, asimov: Data) -> tuple[Floats, Bools]:
        """The variance of each count and then each auxiliary value, and which are counts."""
        aux = np.where(self.counted, asimov.aux, 0.0)
        aux[:, self._normal] = 1 / self._precision[self._normal]
        counted = np.concatenate([np.ones(self.layout.channels, dtype=bool), self.counted])
        return np.hstack([asimov.n, aux]), counted

    def sample(self, mu: float, nuisance: Floats, size: int, rng: np.random.Generator) -> Data:
        centre = self.asimov(np.array(mu), nuisance)
        n = np.array([poisson.draw(mean, size, rng) for mean in centre.n])
        aux = np.zeros((len(nuisance), size))
        widths = self._precision[self._normal, None] ** -0.5
        aux[self._normal] = rng.normal(nuisance[self._normal, None], widths, (len(widths), size))
        for index in np.flatnonzero(self.counted):
            mean, given = centre.aux[index], self.observed.aux[0, index]
            if self._continuous[index]:
                aux[index] = continuous_poisson.draw(mean, size, rng, given)
            else:
                aux[index] = poisson.draw(mean, size, rng)
        return Data(n.T, aux.T)

    def log_mass(self, nuisance: Floats) -> Floats:
        means = (self._tau * nuisance)[..., self._continuous]
        given = self.observed.aux[0, self._continuous]
        return np.asarray(continuous_poisson.log_mass(means, given).sum(axis=-1))

    def nominal(self, observed: Data) -> Floats:
        """Free parameters have no nominal value of their own, so they are fitted at mu = 0."""
        layout, aux = self.layout, observed.aux
        values = np.divide(aux, self._tau, out=aux.copy(), where=self.counted)
        if (free := (self._tau == 0) & (self._precision == 0)).any():
            values = np.where(free, self.fit(observed, np.zeros(1)).nuisance, values)
        bounded = values.clip(layout.low[layout.position, 0], layout.high[layout.position, 0])
        return _with_zeros(bounded)

    def fit(self, data: Data, mu: Floats) -> Fit:
        (size,) = np.broadcast_shapes((len(data.n),), (len(data.aux),), np.shape(mu))
        every_mu = np.broadcast_to(mu, size)
        nuisance = np.empty((size, len(self._tau)))
        for part in self._chunks(size):
            best = maximise(self.objective(data, part, None), every_mu[part])
            nuisance[part] = best[self.layout.position].T
        return Fit(mu, _with_zeros(nuisance))

    def fit_free(self, data: Data, *, non_negative: bool) -> Fit:
        size = max(len(data.n), len(data.aux))
        mu, nuisance = np.empty(size), np.empty((size, len(self._tau)))
        signal = self.layout.signal.any(axis=0)
        background = (self.layout.rate * ~self.layout.signal).any(axis=0)
        can_fall = not non_negative and not (signal & ~background).any()
        for part in self._chunks(size):
            best = maximise(self.objective(data, part, ZERO), can_fall=can_fall)
            mu[part], nuisance[part] = best[-1], best[self.layout.position].T
        return Fit(_with_zeros(mu), _with_zeros(nuisance))

    def deviance(self, data: Data, fit: Fit, reference: Fit) -> Floats:
        new, old = fit.nuisance, reference.nuisance
        normal = ((new - old) * (0.5 * (new + old) - data.aux)) @ self._precision
        means = self.means(fit.mu, new), self.means(reference.mu, old)
        rows = self.counted
        controls = new[..., rows] * self._tau[rows], old[..., rows] * self._tau[rows]
        with np.errstate(invalid="ignore"):
            total = normal + _poisson(data.n, *means) + _poisson(data.aux[..., rows], *controls)
        # An outcome that is impossible at both points prefers neither.
        return np.where(np.isnan(total), 0.0, 2 * total)

    def objective(self, data: Data, part: slice, mu_low: float | None) -> Objective:
        """Some rows of the data, of which a batch of one stands for every row."""
        size = part.stop - part.start
        n, aux = (a[part] if len(a) > 1 else a.repeat(size, axis=0) for a in (data.n, data.aux))
        # Toys come many at a time, with whole counts. Observed and Asimov data do not.
        thorough = len(data.n) == 1 or bool((n != np.floor(n)).any())
        aux = self.layout.place(aux, 0.0)
        return Objective(self.layout, n.T.copy(), aux, mu_low, thorough=thorough)

    def _chunks(self, size: int) -> Iterator[slice]:
        step = self.layout.chunk
        return (slice(start, min(start + step, size)) for start in range(0, size, step))


def _with_zeros(values: Floats) -> Floats:
    return np.where(np.abs(values) <= ZERO, 0.0, values)


def _poisson(n: Floats, mean: Floats, reference: Floats) -> Floats:
    terms = poisson.half_deviance(n, mean, reference, mean - reference)
    result: Floats = np.where(mean == reference, 0.0, terms).sum(axis=-1)
    return result
