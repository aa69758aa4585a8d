"""The expected counts and their derivatives, laid out so that numpy works on all toys at once.

The batch is the last axis here. A parameter that affects one channel is *local* to it. Every
channel has the same number of local slots, padded with parameters that do nothing, and then one
slot for each *shared* parameter. The last slot is mu. A vector of all parameters lists the first
local slot of every channel, then the second, and so on, and then the shared slots.
"""

from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from stats_core.models.description import Gaussian, Poisson
from stats_core.models.general.yields.interpolation import Curves
from stats_core.models.general.yields.terms import Terms
from stats_core.types import Floats

ZERO = 1e-60
"""Stands for zero in a fit, where derivatives are taken with respect to logarithms."""

_CHUNK_ELEMENTS = 300_000


class Layout:
    """Arrays are shaped (slots, processes, channels, batch), or have the last of these axes."""

    def __init__(self, terms: Terms) -> None:
        self.channels = channels = terms.channels
        self.local, slot, self.position = _assign_slots(terms)
        self.first_shared = self.local * channels
        self.slots = max(self.local, int(slot.max(initial=-1)) + 1) + 1
        self.size = self.first_shared + self.slots - self.local

        # Terms are in order of channel, so this numbers them within each.
        process = np.arange(len(terms.rate)) - np.searchsorted(terms.channel, terms.channel)
        shape = (int(process.max()) + 1, channels, 1)
        self.rate, self.signal = np.zeros(shape), np.zeros(shape, dtype=bool)
        self.rate[process, terms.channel, 0] = terms.rate
        self.signal[process, terms.channel, 0] = terms.signal
        self.slopes = np.zeros((self.slots, *shape))
        term, column = np.nonzero(terms.slopes)
        self.slopes[slot[column], process[term], terms.channel[term], 0] = terms.slopes[
            term, column
        ]
        self.slopes[-1] = self.signal

        self._set_constraints(terms)
        self._bends = self.slopes * (self.slopes - self.spread(self.linear)[:, None])
        self.curves: Curves | None = None
        if terms.curves:
            self._set_curves(terms, process * channels + terms.channel, slot)
        self.rises = self.slopes * (1 - self.spread(self.linear)[:, None])
        """The slope of each log-normal factor, on the side where it is highest."""
        steepest = np.abs(self.rises)
        if self.curves is not None:
            up, down = self.curves.log_up, self.curves.log_down
            self.rises += self.per_slot(np.where(up > down, up.clip(0), -down.clip(0)))
            steepest += self.per_slot(np.maximum(np.abs(up), np.abs(down)))
        self.touches = np.sign((np.abs(self.slopes) + steepest).max(axis=1, keepdims=True))
        """Whether each slot affects each channel."""
        self.stride = 1.5 / self.collect(steepest.max(axis=1), np.maximum).clip(1e-9)
        """A move of each parameter that multiplies no yield by more than about four."""
        self._set_costs()

    def _set_costs(self) -> None:
        """Choose how to fit a large batch, from rough times for one iteration in nanoseconds."""
        cells, shared = self.rate.size, self.slots - self.local
        curves = 0 if self.curves is None else len(self.curve_position)
        newton = 12 * self.slopes.size + 0.08 * shared**2 * (cells + shared) + 60 * curves
        quasi = 25 * (cells + self.size) + 0.06 * (2 * cells * shared + self.size**2) + 60 * curves
        self.quasi_newton = shared > 12 and 5 * quasi < newton
        setup = 1e7 + self.size**2 * (0.1 * self.size + 0.6 * self.channels)
        self.many = setup / (5 * newton)
        """How many outcomes it takes to repay a Hessian for them all to share."""
        self.work = int((5 * quasi if self.quasi_newton else newton) / 12)
        """The cost of a toy's two fits, in units of roughly a tenth of a microsecond."""
        # Loops along a short last axis are slow, so large Hessians are made one at a time.
        room = _CHUNK_ELEMENTS // self.slopes.size
        self.hessians = min(room, 4096) if room >= 16 else 1
        self.chunk = (
            max(_CHUNK_ELEMENTS // (2 * (cells + self.size) + curves), 16)
            if self.hessians == 1 or self.quasi_newton
            else self.hessians
        )

    def _set_constraints(self, terms: Terms) -> None:
        self.linear = self.place(terms.linear[None], False)
        self.linear[-1] = True
        constraints = [parameter.constraint for parameter in terms.parameters]
        precision = [c.sigma**-2 if isinstance(c, Gaussian) else 0.0 for c in constraints]
        self.precision = self.place(np.array([precision]), 1.0)
        self.precision[-1] = 0
        tau = [c.tau if isinstance(c, Poisson) else 0.0 for c in constraints]
        self.tau = self.place(np.array([tau], dtype=float), 0.0)
        self.poisson = np.flatnonzero(self.tau)
        self.logged = np.flatnonzero(self.linear[:-1])
        low = self.place(np.array([[p.low for p in terms.parameters]], dtype=float), -np.inf)
        self.low = np.where(self.linear, np.maximum(low, ZERO), low)
        self.high = self.place(np.array([[p.high for p in terms.parameters]], dtype=float), np.inf)
        self.nominal = self.place(np.array([[p.nominal for p in terms.parameters]], float), 0.0)
        # The value of a linear parameter that gives about one event, or one error.
        events = self.collect((np.abs(self.slopes) * self.rate).sum(axis=1)) + self.tau
        events += np.sqrt(self.precision)
        self.unit = 1 / np.where(self.linear & (events > 1e-30), events, 1.0)

    def _set_curves(self, terms: Terms, cell: NDArray[np.intp], slot: NDArray[np.intp]) -> None:
        distinct = {curve: None for _, curve in terms.curves}
        number = {curve: index for index, curve in enumerate(distinct)}
        column = {parameter.name: index for index, parameter in enumerate(terms.parameters)}
        self.curves = Curves(list(distinct))
        self.curve_position = self.position[[column[curve.parameter] for curve in distinct]]
        cells = cell[[term for term, _ in terms.curves]]
        slots = slot[[column[curve.parameter] for _, curve in terms.curves]]
        which, ones = [number[curve] for _, curve in terms.curves], np.ones(len(cells))
        self._curve_cells = scipy.sparse.csr_array(
            (ones, (cells, which)), (self.rate.size, len(number))
        )
        self._curve_slots = scipy.sparse.csr_array(
            (ones, (slots * self.rate.size + cells, which)), (self.slopes.size, len(number))
        )

        self._curve_parameters = scipy.sparse.csr_array(
            (np.ones(len(number)), (self.curve_position, range(len(number)))),
            (self.size, len(number)),
        )

    def place(self, values: NDArray[Any], padding: float) -> NDArray[Any]:
        """Values shaped (batch, parameters), as vectors of all parameters."""
        placed = np.full((self.size, len(values)), padding, dtype=values.dtype)
        placed[self.position] = values.T
        return placed

    def collect(self, per_slot: Floats, combine: np.ufunc = np.add) -> Floats:
        """Combine (slots, channels, batch) into one value for each parameter."""
        local = per_slot[: self.local].reshape(self.first_shared, per_slot.shape[-1])
        return np.concatenate([local, combine.reduce(per_slot[self.local :], axis=1)])

    def spread(self, vector: Floats) -> Floats:
        """The value that each (slot, channel) has in a vector of all parameters."""
        local = vector[: self.first_shared].reshape(self.local, self.channels, vector.shape[-1])
        shared = np.repeat(vector[self.first_shared :, None], self.channels, axis=1)
        return np.concatenate([local, shared])

    def gather(self, weights: Floats, per_process: Floats) -> Floats:
        """For each parameter, the sum over processes of a constant weight times their values."""
        batch = per_process.shape[-1]
        local = np.einsum("lscb,scb->lcb", weights[: self.local], per_process)
        shared = weights[self.local :].reshape(self.slots - self.local, -1)
        return np.concatenate([local.reshape(-1, batch), shared @ per_process.reshape(-1, batch)])

    def scatter(self, weights: Floats, vector: Floats) -> Floats:
        """For each process, the sum over parameters of a constant weight times their values."""
        shared = weights[self.local :].reshape(self.slots - self.local, -1)
        result: Floats = (shared.T @ vector[self.first_shared :]).reshape(*weights.shape[1:3], -1)
        if self.local:
            local = vector[: self.first_shared].reshape(self.local, self.channels, -1)
            result += np.einsum("lscb,lcb->scb", weights[: self.local], local)
        return result

    def pull(self, x: Floats, per_process: Floats) -> Floats:
        """`gather` with the first of the `derivatives`, without making them for every outcome."""
        result = self.gather(self.slopes, per_process)
        if self.curves is not None:
            slope, _ = self.curves.derivatives(x[self.curve_position])
            result += self.per_parameter(slope * self.per_curve(per_process))
        return result

    def per_curve(self, per_process: Floats) -> Floats:
        """For each distinct asymmetric factor, the sum over the processes that it multiplies."""
        return np.asarray(self._curve_cells.T @ per_process.reshape(self.rate.size, -1))

    def per_parameter(self, per_curve: Floats) -> Floats:
        """For each parameter, the sum over its distinct asymmetric factors."""
        return np.asarray(self._curve_parameters @ per_curve)

    def per_slot(self, per_curve: Floats) -> Floats:
        """Put a value for each distinct asymmetric factor wherever that factor acts."""
        placed = np.asarray(self._curve_slots @ per_curve)
        return placed.reshape(*self.slopes.shape[:-1], -1)

    def unit_yields(self, x: Floats) -> Floats:
        """The yield of every process at mu = 1."""
        features = x.copy()
        features[self.logged], features[-1] = np.log(x[self.logged]), 0
        exponent = self.scatter(self.slopes, features)
        if self.curves is not None:
            logs = self.curves.log(x[self.curve_position])
            exponent += np.asarray(self._curve_cells @ logs).reshape(exponent.shape)
        result: Floats = np.exp(np.minimum(exponent, 200.0, out=exponent), out=exponent)
        result *= self.rate
        return result

    def yields(self, x: Floats) -> Floats:
        result = self.unit_yields(x)
        np.multiply(result, x[-1], out=result, where=self.signal)
        return result

    def derivatives(self, x: Floats) -> tuple[Floats, Floats]:
        """The first and second derivative of each yield along each slot, divided by the yield.

        Those along a linear parameter are multiplied by it and by its square, which keeps them
        finite at zero.
        """
        if self.curves is None:
            return self.slopes, self._bends
        slope, bend = map(self.per_slot, self.curves.derivatives(x[self.curve_position]))
        bend += self._bends + slope * (slope + 2 * self.slopes)
        slope += self.slopes
        return slope, bend


def _assign_slots(terms: Terms) -> tuple[int, NDArray[np.intp], NDArray[np.intp]]:
    """The number of local slots, and each parameter's slot and position in the vector.

    One channel with many parameters of its own would pad all the others, so it shares its surplus.
    """
    reach = terms.reach()
    own = reach & (reach.sum(axis=0) == 1)
    rank = np.where(own.any(axis=0), (own.cumsum(axis=1) * own).sum(axis=0) - 1, reach.shape[1])

    def cost(local: int) -> float:
        shared = np.sum(rank >= local) + 1.0
        per_channel = local * (local + shared) * (local + 4) + (local + shared) * 20 + shared**2
        return float(terms.channels * per_channel + shared**3 / 3)

    local = min(range(int(own.sum(axis=1).max()) + 1), key=cost)
    is_local = rank < local
    order = np.cumsum(~is_local) - 1
    slot = np.where(is_local, rank, local + order)
    first_shared = local * terms.channels
    position = np.where(is_local, rank * terms.channels + own.argmax(axis=0), first_shared + order)
    return local, slot, position
