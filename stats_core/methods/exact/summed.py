"""What an exact distribution gives beyond its tails."""

from abc import abstractmethod

from stats_core.methods.base import Distribution
from stats_core.methods.exact.bins import Survival
from stats_core.models.base import Data
from stats_core.types import Floats


class Summed(Distribution):
    @abstractmethod
    def survival(self, mu: float) -> Survival:
        """The whole distribution under background only and under `mu`, to draw."""

    def typical_outcome(self, mu: Floats, at: Floats) -> Data:
        """Data to stand for a position in the ensemble of `mu`, whose Asimov data were asked."""
        return self.question.data
