"""What every test statistic provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from stats_core.models.base import Data, Model
from stats_core.types import Floats

Use = Literal["discovery", "exclusion", "interval"]


class Statistic(ABC):
    """A function of the data that grows as they disagree with the tested signal strength."""

    name: ClassVar[str]
    uses: ClassVar[tuple[Use, ...]]
    marginal: ClassVar[bool] = False
    """If so, its ensembles draw the nuisance parameters from the prior and hold aux fixed."""
    signed: ClassVar[bool] = True
    """Whether it takes both signs. If not, it has a point mass at zero."""
    tests_background: ClassVar[bool] = False
    """If so, it grows with an excess, whatever mu is. Otherwise it grows with a deficit."""

    @abstractmethod
    def __call__(self, model: Model, data: Data, mu: Floats) -> Floats:
        """One value for each outcome. The batch axes of `data` and `mu` broadcast."""
