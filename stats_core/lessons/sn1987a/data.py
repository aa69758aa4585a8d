"""The 29 events recorded from supernova 1987A, and the three detectors that saw them.

The measurements are those of three collaborations:

- Kamiokande-II: Hirata et al., Phys. Rev. Lett. 58, 1490 (1987); Phys. Rev. D 38, 448 (1988).
- IMB: Bionta et al., Phys. Rev. Lett. 58, 1494 (1987); Bratton et al., Phys. Rev. D 37, 3361
  (1988).
- Baksan: Alexeyev et al., Phys. Lett. B 205, 209 (1988).

Backgrounds and detector responses follow Vissani, J. Phys. G 42, 013001 (2015). All are taken
second-hand, from the material that accompanies Dedin Neto et al., arXiv:2301.11407.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stats_core.types import Floats


class Event(NamedTuple):
    """One event. Its name starts with its detector's initial."""

    name: str
    time: float
    """Seconds after that detector's first event."""
    energy: float
    """Of the positron, in MeV."""
    error: float
    background: float
    """Per second and MeV, at that energy."""


class Detector(NamedTuple):
    """One detector's response to a positron of true energy E, in MeV."""

    name: str
    protons: float
    efficiency: Callable[[Floats], Floats]
    """To be clipped to [0, 1]."""
    lowest_energy: float
    threshold: float
    resolution: Callable[[Floats], Floats]


DETECTORS = (
    Detector(
        name="Kamiokande-II",
        protons=1.43e32,
        efficiency=lambda energy: 0.93 * (1 - 0.2 / energy - (2.5 / energy) ** 2),
        lowest_energy=2.6,
        threshold=4.5,
        resolution=lambda energy: 1.27 * np.sqrt(energy / 10) + energy / 10,
    ),
    Detector(
        name="IMB",
        protons=4.55e32,
        efficiency=lambda energy: 0.369 * (energy / 15 - 1),
        lowest_energy=15.0,
        threshold=15.0,
        resolution=lambda energy: 3 * np.sqrt(energy / 10) + 0.4 * energy / 10,
    ),
    Detector(
        name="Baksan",
        protons=1.88e31,
        efficiency=np.ones_like,
        lowest_energy=1.0,
        threshold=10.0,
        resolution=lambda energy: 2 * energy / 10,
    ),
)

# K6 and K13 to K16 are probably background, which the likelihood allows for.
# Some compilations give 17.5 MeV for B4.
EVENTS = (
    Event("K1", 0.000, 20.0, 2.9, 1.0e-5),
    Event("K2", 0.107, 13.5, 3.2, 5.4e-4),
    Event("K3", 0.303, 7.5, 2.0, 2.4e-2),
    Event("K4", 0.324, 9.2, 2.7, 2.8e-3),
    Event("K5", 0.507, 12.8, 2.9, 5.3e-4),
    Event("K6", 0.686, 6.3, 1.7, 7.9e-2),
    Event("K7", 1.541, 35.4, 8.0, 5.0e-6),
    Event("K8", 1.728, 21.0, 4.2, 1.0e-5),
    Event("K9", 1.915, 19.8, 3.2, 1.0e-5),
    Event("K10", 9.219, 8.6, 2.7, 4.2e-3),
    Event("K11", 10.433, 13.0, 2.6, 4.0e-4),
    Event("K12", 12.439, 8.9, 1.9, 3.2e-3),
    Event("K13", 17.641, 6.5, 1.6, 7.3e-2),
    Event("K14", 20.257, 5.4, 1.4, 5.3e-2),
    Event("K15", 21.355, 4.6, 1.3, 1.8e-2),
    Event("K16", 23.814, 6.5, 1.6, 7.3e-2),
    Event("I1", 0.000, 38.0, 7.0, 0.0),
    Event("I2", 0.412, 37.0, 7.0, 0.0),
    Event("I3", 0.650, 28.0, 6.0, 0.0),
    Event("I4", 1.141, 39.0, 7.0, 0.0),
    Event("I5", 1.562, 36.0, 9.0, 0.0),
    Event("I6", 2.684, 36.0, 6.0, 0.0),
    Event("I7", 5.010, 19.0, 5.0, 0.0),
    Event("I8", 5.582, 22.0, 5.0, 0.0),
    Event("B1", 0.000, 12.0, 2.4, 8.4e-4),
    Event("B2", 0.435, 17.9, 3.6, 1.3e-3),
    Event("B3", 1.710, 23.5, 4.7, 1.2e-3),
    Event("B4", 7.687, 17.6, 3.5, 1.3e-3),
    Event("B5", 9.099, 20.3, 4.1, 1.3e-3),
)
