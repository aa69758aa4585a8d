"""Type aliases used throughout the package."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Seed: TypeAlias = int | np.random.Generator | None

Progress: TypeAlias = Callable[[float], None]
"""Called with the fraction of the work done. Raise from it to cancel the work."""

Size: TypeAlias = float | tuple[float, float]
"""Of an uncertainty: one number, or how far it reaches up and down."""
