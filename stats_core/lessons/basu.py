"""Basu's urn, for which the profile likelihood nearly always names the wrong colour.

Most balls have colour θ and are numbered 1, 2, 3 and so on. The few others have the other
colour and all bear one unknown number φ. One ball is drawn. What is θ?
After D. Basu (1977), J. Am. Stat. Assoc. 72, 355.

>>> Urn(balls=1000, minority=20).success.profile
0.02
"""

from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from stats_core.errors import InputError, choice, whole
from stats_core.lessons.likelihood_curves import Ints, generator, log_steps
from stats_core.results import Result
from stats_core.types import Bools, Floats, Seed

Colour = Literal["red", "green"]
OTHER: dict[Colour, Colour] = {"red": "green", "green": "red"}
Value = TypeVar("Value")


class Ball(NamedTuple):
    """What one draw shows."""

    colour: Colour
    number: int


class Support(NamedTuple):
    """The likelihood that most balls have the drawn ball's colour, and that they do not."""

    same: float
    other: float

    @property
    def chance_of_same(self) -> float:
        """How often the drawn colour is the guess. A tie is settled by tossing a coin."""
        return 0.5 if self.same == self.other else float(self.same > self.other)


@dataclass(frozen=True)
class ByMethod(Generic[Value]):
    """One value for each way of dealing with φ."""

    colour_only: Value
    profile: Value
    marginal: Value


@dataclass(frozen=True)
class Urn:
    """An urn of `balls` in all, of which `minority` are not of colour `theta` and bear `phi`."""

    balls: int = 1000
    minority: int = 20
    theta: Colour = "red"
    phi: int = 7

    def __post_init__(self) -> None:
        balls = whole("balls", self.balls, "It counts all the balls.", low=3, high=1e6)
        minority = whole("minority", self.minority, "It counts the rarer colour.", low=1)
        if 2 * minority >= balls:
            raise InputError(
                "minority",
                f"minority must be under half of the {balls} balls, got {minority}. "
                f"Use {(balls - 1) // 2} or fewer, or add balls.",
            )
        choice("theta", self.theta, OTHER)
        vars(self).update(balls=balls, minority=minority)
        vars(self).update(phi=self._number("phi", self.phi))

    @property
    def majority(self) -> int:
        """How many balls have colour θ."""
        return self.balls - self.minority

    @property
    def support(self) -> ByMethod[Support]:
        """Each method's likelihoods. They are the same whichever ball is drawn."""
        balls, minority, majority = self.balls, self.minority, self.majority
        return ByMethod(
            colour_only=Support(majority / balls, minority / balls),
            profile=Support(1 / balls, minority / balls),
            marginal=Support(1 / balls, minority / (balls * majority)),
        )

    @property
    def success(self) -> ByMethod[float]:
        """The exact long-run frequency with which each method guesses θ."""
        guesses = (each.chance_of_same for each in vars(self.support).values())
        right = (same * self.majority + (1 - same) * self.minority for same in guesses)
        return ByMethod(*(balls / self.balls for balls in right))

    def joint(self, ball: Ball) -> dict[Colour, Floats]:
        """The likelihood of `ball` for each θ, along φ = 1, 2, ..., `majority`."""
        colour = choice("colour", ball.colour, OTHER)
        spike = np.zeros(self.majority)
        spike[self._number("number", ball.number) - 1] = self.minority / self.balls
        return {colour: np.full(self.majority, 1 / self.balls), OTHER[colour]: spike}

    def draw(self, rng: Seed = None) -> Ball:
        """Draw one ball."""
        index = int(generator(rng).integers(self.balls))
        if index < self.majority:
            return Ball(self.theta, index + 1)
        return Ball(OTHER[self.theta], self.phi)

    def _number(self, name: str, value: int) -> int:
        meaning = f"The balls are numbered from 1 to {self.majority}."
        return whole(name, value, meaning, low=1, high=self.majority)


@dataclass(frozen=True, eq=False, repr=False)
class Record(Result):
    """How often each method guessed right: in the end, and `running` after each of `steps`."""

    urn: Urn
    draws: int
    success: ByMethod[float]
    steps: Ints = field(repr=False)
    running: ByMethod[Floats] = field(repr=False)


def simulate(urn: Urn, draws: int = 10_000, *, rng: Seed = 1) -> Record:
    """Draw with replacement, and let each method guess θ afresh from each single ball."""
    draws = whole("draws", draws, "It is how many balls are drawn.", low=1, high=1e7)
    ball, coin = generator(rng).random((draws, 2)).T
    from_majority = ball < urn.majority / urn.balls
    steps = log_steps(draws)

    def running(support: Support) -> Floats:
        right: Bools = (coin < support.chance_of_same) == from_majority
        frequency: Floats = right.cumsum()[steps - 1] / steps
        frequency.flags.writeable = False
        return frequency

    curves = [running(support) for support in vars(urn.support).values()]
    final = ByMethod(*(float(curve[-1]) for curve in curves))
    return Record(urn, draws, final, steps, ByMethod(*curves))
