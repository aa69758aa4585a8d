"""The general counting model, as the rest of the package sees it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from stats_core.models.base import Data, PosteriorQuantile
from stats_core.models.description import Description, Poisson
from stats_core.models.general.bayes.control_prior import ControlPrior
from stats_core.models.general.bayes.posterior import upper_quantile
from stats_core.models.general.bayes.prior import ConstraintPrior, NodePrior
from stats_core.models.general.estimates import Estimates, estimate
from stats_core.models.general.fitting.cost import pilot_size, pilot_work
from stats_core.models.general.likelihood import Likelihood
from stats_core.types import Progress

_DRAWING_COST = 4


class General(Likelihood):
    """Any `Description`. `inputs` are those of the one-channel constructor that made it, if any."""

    def __init__(self, description: Description, inputs: Mapping[str, Any] | None = None) -> None:
        super().__init__(description)
        self.inputs = inputs

    def prior(self, observed: Data) -> NodePrior:
        """Control channels count as auxiliary measurements here, so toys do not change them."""
        if np.array_equal(observed.aux[:1], self.observed.aux):
            return self._own_prior
        return self._prior(Data(self.observed.n, observed.aux[:1]))

    @cached_property
    def _own_prior(self) -> NodePrior:
        return self._prior(self.observed)

    def _prior(self, observed: Data) -> NodePrior:
        constrained = all(parameter.constraint is not None for parameter in self.terms.parameters)
        chosen = self.terms.parameters and any(each.control for each in self.description.channels)
        return (ControlPrior if chosen or not constrained else ConstraintPrior)(self, observed)

    def posterior_quantile(
        self, data: Data, cl: float, rng: np.random.Generator, progress: Progress | None
    ) -> PosteriorQuantile:
        return upper_quantile(self, data, cl, rng, progress)

    @cached_property
    def unrotated(self) -> Likelihood:
        """The same likelihood, in which no parameter stands for a mixture of log-normals."""
        return Likelihood(self.description, rotate=False) if self.terms.rotations else self

    def estimates(self, mu: float | None = None, *, non_negative: bool = True) -> Estimates:
        """The fit to the observed data, by name.

        Parameters
        ----------
        mu
            The signal strength to hold. If None it is fitted, or is 0 for a model without signal.
        non_negative
            Whether a fitted mu stays at or above zero.
        """
        model, mu = self.unrotated, mu if self.has_signal else mu or 0.0
        return estimate(model, model.observed, mu, non_negative=non_negative)

    def toy_cost(self, *, marginal: bool) -> int:
        space = self.space
        return (space.kernel.cells if marginal else self._fit_work) + _DRAWING_COST

    @cached_property
    def _fit_work(self) -> int:
        if not (size := pilot_size(self.space)):
            return self.space.work
        truth = self.fit(self.observed, np.zeros(1)).nuisance[0]
        toys = self.sample(0.0, truth, size, np.random.default_rng(0))
        return pilot_work(self.objective(toys, slice(0, size), None))

    def to_description(self, observed: Data) -> Description:
        return self.description.with_counts(observed.n[0])

    def with_controls(self, change: Callable[[Poisson], Poisson]) -> "General":
        parameters, inputs = list(self.description.parameters), self.inputs
        for index, parameter in enumerate(parameters):
            if isinstance(parameter.constraint, Poisson):
                parameters[index] = replace(
                    parameter, constraint=(new := change(parameter.constraint))
                )
                inputs = inputs and {**inputs, "continuous": new.continuous}
        if tuple(parameters) == self.description.parameters:
            return self
        return General(replace(self.description, parameters=tuple(parameters)), inputs)

    def describe(self, observed: Data) -> Mapping[str, Any]:
        if self.inputs is not None:
            return {**self.inputs, "n": observed.n.item()}
        return {"model": "general", "n": observed.n[0].tolist(), **self._summary}

    @cached_property
    def _summary(self) -> dict[str, Any]:
        signal, background = self.yields(self.space.nominal[:-1, 0])
        return {
            "s": [float(f"{events:.12g}") for events in signal],
            "b": [float(f"{events:.12g}") for events in background],
            "channels": list(self.description.bin_names),
            "parameters": [p.name for p in self.description.parameters if not p.fixed],
        }
