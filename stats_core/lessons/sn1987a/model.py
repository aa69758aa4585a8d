"""The likelihood of the SN 1987A events, for an emission model, a mass and three clock offsets.

Energies are in MeV, times in seconds and masses in eV. An emission vector holds the radius R in
km, the cooling temperature and time T_c and τ_c and, with accretion, T_a and τ_a.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, ndtr, roots_sh_legendre

from stats_core.lessons.sn1987a.data import DETECTORS, EVENTS, Detector
from stats_core.types import Floats

MASS_GAP = 1.293  # neutrino energy minus positron energy
LAG = 2.573  # half the travel time from 50 kpc, in seconds times (MeV/eV)²
COOLING_FLUX = 2.076e4  # for R = 1 km
ACCRETION_FLUX = 4.520e7  # for one solar mass
CROSS_SECTION = 9.52e-44  # cm²/MeV², of inverse beta decay to lowest order
ELECTRON_MASS = 0.511
WINDOW = 30.0
ACCRETION_END = 1.4  # in units of τ_a
ENERGY_REACH = 4  # errors to each side of a measured energy
ENERGY_STEP = 0.1  # of the midpoint sum over all energies, from 1 to 100 MeV
TABULATED_TEMPERATURES = np.geomspace(0.05, 10, 80)

TIME, ENERGY, ERROR, BACKGROUND = np.array([event[1:] for event in EVENTS]).T
DETECTOR = np.array([[d.name[0] for d in DETECTORS].index(event.name[0]) for event in EVENTS])
FIRST_EVENTS = np.flatnonzero(np.diff(DETECTOR, prepend=-1))
LOWEST = np.maximum(
    ENERGY - ENERGY_REACH * ERROR, [DETECTORS[index].lowest_energy for index in DETECTOR]
)


ENERGY_NODES, ENERGY_WEIGHTS = roots_sh_legendre(16)
TIME_NODES, TIME_WEIGHTS = roots_sh_legendre(24)


def delay(mass: float, energy: Floats) -> Floats:
    """How much later than light a neutrino arrives, for a positron of `energy`."""
    return LAG * (mass / (energy + MASS_GAP)) ** 2


class Arrivals:
    """The part of each event's energy integral that no emission parameter changes.

    `offsets` has one row of three for each case. The arrays have axes (case, event, node).
    """

    def __init__(self, mass: float, offsets: Floats, dtype: type[np.floating] = np.float64) -> None:
        since_onset = np.maximum(TIME + offsets[:, DETECTOR], 1e-12)[..., None]
        # Slower neutrinos would have left before the onset. The rate steps to zero there, and a
        # quadrature across the step would make the likelihood jagged.
        high = (ENERGY + ENERGY_REACH * ERROR)[:, None]
        low = np.clip(mass * np.sqrt(LAG / since_onset) - MASS_GAP, LOWEST[:, None], high)
        energy = low + (high - low) * ENERGY_NODES
        weight = np.exp(-(((energy - ENERGY[:, None]) / ERROR[:, None]) ** 2) / 2)
        weight *= (high - low) * ENERGY_WEIGHTS / (np.sqrt(2 * np.pi) * ERROR[:, None])
        for index, detector in enumerate(DETECTORS):
            weight[:, index == DETECTOR] *= _response(detector, energy[:, index == DETECTOR])
        emitted = np.maximum(since_onset - delay(mass, energy), 0)
        self.energy = energy.astype(dtype)
        self.neutrino_energy = (energy + MASS_GAP).astype(dtype)
        self.emitted = emitted.astype(dtype)
        self.emitted_10 = (emitted**10).astype(dtype)
        self.cooling = (COOLING_FLUX * weight).astype(dtype)
        self.accretion = (ACCRETION_FLUX * weight * energy**2 / (1 + 2 * emitted)).astype(dtype)


class EventLikelihood:
    """ln L = -N_exp + Σ ln(B + S), with accretion if `emission` has five columns."""

    def __init__(self, accreted_mass: float) -> None:
        self.accreted_mass = accreted_mass
        energy = np.arange(1 + ENERGY_STEP / 2, 100, ENERGY_STEP)
        seen = ENERGY_STEP * sum(
            _response(d, energy) * ndtr((energy - d.threshold) / d.resolution(energy))
            for d in DETECTORS
        )
        log_t = np.log(TABULATED_TEMPERATURES)
        t = TABULATED_TEMPERATURES[:, None]
        cooling = COOLING_FLUX * seen * expit(-(energy + MASS_GAP) / t)
        accretion = ACCRETION_FLUX * seen * energy**2 * expit(-energy / t)
        self._coldest = log_t[0]
        self._cooling = CubicSpline(log_t, np.log(cooling.sum(axis=1)))
        self._accretion = CubicSpline(log_t, np.log(accretion.sum(axis=1)))

    def expected(self, emission: Floats) -> Floats:
        """N_exp for each row of `emission`. Neither the mass nor the offsets change it."""
        radius, t_c, tau_c, *accretion = emission.T[..., None]
        log_t = np.maximum(np.log(t_c) - WINDOW * TIME_NODES / (4 * tau_c), self._coldest)
        rate = WINDOW * radius**2 * np.exp(self._cooling(log_t))
        if accretion:
            t_a, tau_a = accretion
            x = ACCRETION_END * TIME_NODES
            shape = ACCRETION_END * tau_a * np.exp(-(x**10)) / (1 + 2 * tau_a * x)
            rate += self.accreted_mass * np.exp(self._accretion(np.log(t_a))) * shape
        return np.asarray(rate @ TIME_WEIGHTS)

    def log_rates(self, emission: Floats, arrivals: Arrivals) -> Floats:
        """Σ ln(B + S) for each detector, along the last axis.

        The leading axes of `emission` are broadcast against the cases of `arrivals`.
        """
        columns = np.moveaxis(emission, -1, 0).astype(arrivals.energy.dtype)
        radius, t_c, tau_c, *accretion = columns[..., None, None]
        coldness = np.exp(arrivals.emitted * (0.25 / tau_c) - np.log(t_c))
        flux = _occupancy(coldness * arrivals.neutrino_energy)
        signal = radius[..., 0] ** 2 * np.einsum("...n,...n", flux, arrivals.cooling)
        if accretion:
            t_a, tau_a = accretion
            # Capped so that single precision never turns denormal, which is slow.
            fading = np.exp(np.maximum(arrivals.emitted_10 * -(tau_a**-10), -35))
            flux = _occupancy(arrivals.energy / t_a) * fading
            signal += self.accreted_mass * np.einsum("...n,...n", flux, arrivals.accretion)
        logs = np.log(np.maximum(BACKGROUND + signal, 1e-300))
        return np.add.reduceat(logs, FIRST_EVENTS, axis=-1)


def _occupancy(x: Floats) -> Floats:
    """1 / (1 + exp(x)), in place. Past the cap no event's rate is large enough to matter."""
    np.exp(np.minimum(x, 50, out=x), out=x)
    x += 1
    return np.reciprocal(x, out=x)


def _response(detector: Detector, energy: Floats) -> Floats:
    """Protons × efficiency × cross-section × the flux's factor of neutrino energy squared."""
    cross_section = CROSS_SECTION * energy * np.sqrt(energy**2 - ELECTRON_MASS**2)
    efficiency = detector.efficiency(energy).clip(0, 1)
    return np.asarray(detector.protons * efficiency * cross_section * (energy + MASS_GAP) ** 2)
