"""The general model's likelihood in the shapes of the `Model` protocol, in bounded memory."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Data, Fit
from stats_core.models.description import Description
from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.maximise import maximise
from stats_core.models.general.fitting.objective import NEXT_TO_NONE, NO_EVENTS, Objective
from stats_core.models.general.fitting.space import Space
from stats_core.models.general.yields.kernel import exact_yields
from stats_core.models.general.yields.reduce import simplify
from stats_core.numerics import poisson
from stats_core.types import Bools, Floats

_REMEMBERED, _FEW = 32, 3
"""How many fits to one outcome are kept, and how many values of mu each may have."""


class Likelihood:
    """Nuisance parameters are those of `terms`. Each has one auxiliary value, 0 if it is free.

    Unless `rotate` is false, several log-normals that act as one may be merged under one name.
    """

    def __init__(self, description: Description, *, rotate: bool = True) -> None:
        self.description = description
        self.terms = simplify(description, rotate=rotate)
        self.has_signal = bool(self.terms.signal.any())
        self._remembered: dict[object, Floats] = {}
        measured = [parameter.measured for parameter in self.terms.parameters]
        self.observed = Data(description.counts[None], np.array([measured], dtype=float))

    @cached_property
    def space(self) -> Space:
        return Space(self.terms)

    @property
    def counted(self) -> Bools:
        """Which auxiliary measurements are counts."""
        return self.space.counted[:-1, 0]

    def yields(self, nuisance: Floats) -> tuple[Floats, Floats]:
        space, signal = self.space, self.terms.signal[:, None]
        rows = nuisance.reshape(math.prod(nuisance.shape[:-1]), space.size - 1)
        result = np.empty((2, len(rows), self.terms.bins))
        for part in space.kernel.batches(len(rows)):
            yields = exact_yields(space.kernel, space.place(rows[part], 1.0))
            for total, chosen in zip(result, (signal, ~signal), strict=True):
                total[part] = (space.kernel.by_bin @ (yields * chosen)).T
        signal, background = result.reshape(2, *nuisance.shape[:-1], self.terms.bins)
        return signal, background

    def means(self, mu: Floats, nuisance: Floats) -> Floats:
        signal, background = self.yields(nuisance)
        return np.maximum(np.asarray(mu)[..., None] * signal + background, 0.0)

    def asimov(self, mu: Floats, nuisance: Floats) -> Data:
        x = self.space.place(np.atleast_2d(nuisance))
        aux = self.space.each(lambda c, x: c.expected(x), x)[:-1].T
        return Data(self.means(mu, nuisance), aux.reshape(nuisance.shape), thorough=True)

    def variances(self, asimov: Data) -> tuple[Floats, Bools]:
        """The variance of each count and then each auxiliary value, and which are counts."""
        aux = np.where(self.counted, asimov.aux, self.space.error[:-1, 0] ** 2)
        counted = np.concatenate([np.ones(self.terms.bins, dtype=bool), self.counted])
        return np.hstack([asimov.n, aux]), counted

    def sample(self, mu: float, nuisance: Floats, size: int, rng: np.random.Generator) -> Data:
        n = np.array([poisson.draw(mean, size, rng) for mean in self.means(np.array(mu), nuisance)])
        aux = np.zeros((len(nuisance), size))
        for rows, constraint in self.space.constraints:
            aux[rows] = constraint.draw(nuisance[rows, None], size, rng)
        return Data(n.T, aux.T)

    def log_mass(self, nuisance: Floats) -> Floats:
        x = self.space.place(np.atleast_2d(nuisance))
        masses = self.space.each(lambda c, x: c.log_mass(x), x)
        return np.asarray(masses.sum(axis=0)).reshape(nuisance.shape[:-1])

    def nominal(self, observed: Data) -> Floats:
        """Free normalisations have no nominal value of their own, so they are fitted at mu = 0."""
        space = self.space
        x = space.each(lambda c, aux: c.estimate(aux), space.place(observed.aux))
        if space.free[:-1].any():
            x = np.where(space.free, space.place(self.fit(observed, np.zeros(1)).nuisance), x)
        return _with_zeros(x.clip(space.low, space.high)[:-1].T)

    def fit(self, data: Data, mu: Floats) -> Fit:
        if np.any(mu):
            self.need_signal()
        (size,) = np.broadcast_shapes((len(data.n),), (len(data.aux),), np.shape(mu))
        x = self._maximised(data, np.broadcast_to(mu, size), can_fall=False)
        return Fit(mu, _with_zeros(x[:-1].T))

    def refit(self, data: Data, mu: Floats, near: Fit) -> Fit:
        if not self.space.large:  # the usual start is as good
            return self.fit(data, mu)
        x = self.space.place(near.nuisance, mu)
        for part in self.space.chunks(len(mu)):
            x[:, part] = maximise(self.objective(data, part, None), mu[part], near=x[:, part])
        return Fit(mu, _with_zeros(x[:-1].T))

    def fit_free(self, data: Data, *, non_negative: bool) -> Fit:
        self.need_signal()
        x = self._maximised(data, None, can_fall=not non_negative and self._signal_has_background)
        return Fit(_with_zeros(x[-1]), _with_zeros(x[:-1].T))

    def forget(self) -> None:
        """Drop the remembered fits, so that they can be timed."""
        self._remembered = {}

    def remember_null(self, values: Mapping[str, float]) -> None:
        """Take these values, of parameters that are not rotated, as the observed fit at mu = 0."""
        known, space = dict(values), self.space
        for names, matrix in self.terms.rotations:
            known.update(zip(names, matrix @ [values.get(each, 0) for each in names], strict=False))
        nuisance = np.array([[known.get(p.name, p.nominal) for p in self.terms.parameters]])
        x = space.place(nuisance)
        x[:-1] = x[:-1].clip(space.low[:-1], space.high[:-1])
        self._remembered[_key(self.observed, np.zeros(1), can_fall=False)] = x

    def _maximised(self, data: Data, mu: Floats | None, *, can_fall: bool) -> Floats:
        """Every question begins with the same few fits to one outcome, so those are remembered."""
        size, key = max(len(data.n), len(data.aux)) if mu is None else len(mu), None
        if len(data.n) == len(data.aux) == 1 and size <= _FEW:
            key = _key(data, mu, can_fall=can_fall)
        if (x := self._remembered.get(key)) is None:
            x = np.empty((self.space.size, size))
            for part in self.space.chunks(size):
                objective = self.objective(data, part, ZERO if mu is None else None)
                x[:, part] = maximise(
                    objective, None if mu is None else mu[part], can_fall=can_fall
                )
            if key is not None:
                self._remembered = dict([*self._remembered.items(), (key, x)][-_REMEMBERED:])
        return x

    @cached_property
    def _signal_has_background(self) -> bool:
        terms = self.terms
        return bool(np.isin(terms.bin[terms.signal], terms.bin[~terms.signal]).all())

    def need_signal(self) -> None:
        if not self.has_signal:
            raise InputError(
                "s",
                "No channel expects any signal, and this question needs one. Give a workspace a "
                "patch (--patch) or signal counts (--signal), or a signal process a rate above 0.",
            )

    def deviance(self, data: Data, fit: Fit, reference: Fit) -> Floats:
        means = self.means(fit.mu, fit.nuisance), self.means(reference.mu, reference.nuisance)
        new, old, aux = (self.space.place(a) for a in (fit.nuisance, reference.nuisance, data.aux))
        new, old, aux = np.broadcast_arrays(new + NO_EVENTS, old + NO_EVENTS, aux)
        total = self.space.constraint_change(old, new, aux)
        held_up = self.space.signed[:, 0] | (np.minimum(fit.mu, reference.mu)[..., None] < 0)
        n = np.where(held_up & (data.n < NEXT_TO_NONE), 0.0, data.n)
        with np.errstate(invalid="ignore"):
            terms = poisson.half_deviance(n, *means, means[0] - means[1])
            total = total + np.where(means[0] == means[1], 0.0, terms).sum(axis=-1)
        # An outcome that is impossible at both points prefers neither.
        return np.where(np.isnan(total), 0.0, 2 * total)

    def objective(self, data: Data, part: slice, mu_low: float | None) -> Objective:
        """Some rows of the data, of which a batch of one stands for every row."""
        size = part.stop - part.start
        n, aux = (a[part] if len(a) > 1 else a.repeat(size, axis=0) for a in (data.n, data.aux))
        many = not data.thorough and len(data.n) > 1
        thorough = not many or doubts_of(self.space).narrow
        aux = self.space.place(aux)
        return Objective(self.space, n.T.copy(), aux, mu_low, thorough=thorough, many=many)


def _key(data: Data, mu: Floats | None, *, can_fall: bool) -> object:
    tested = None if mu is None else tuple(mu.tolist())
    return data.n.tobytes(), data.aux.tobytes(), tested, can_fall


def _with_zeros(values: Floats) -> Floats:
    return np.where(np.abs(values) <= ZERO, 0.0, values)
