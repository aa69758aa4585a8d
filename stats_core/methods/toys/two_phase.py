"""Tails from many toys whose statistic is known roughly, and a few for which it is known exactly.

Each toy has a chance m of lying in the tail, and a probability pi of being fitted. It counts as m
if it is not fitted, and as m + (inside - m) / pi if it is. That is the difference estimator of
two-phase sampling. It has no bias however poor m is, and the better m is, the less its variance.
Rough values are in units of their own standard deviation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.methods.toys.tally import Tail
from stats_core.numerics import ties
from stats_core.types import Bools, Floats

_EDGE_WIDTH, _EDGE_TOYS = 0.4, 16
"""The toys that describe an edge lie about this near to it, unless that leaves fewer than these."""
_LEAST_SCATTER = 0.03
_RIDGE = 1e-3
"""Toys whose rough values vary by less than the root of this tell no slope."""
_LEVEL_TOYS = 4000
"""Enough to place an edge at a level."""
_ANYWHERE = 0.1
"""The doubt about a toy far from the edge, as a part of the mean doubt. It allows for surprises."""
_LIGHTEST, _HEAVIEST = 0.01, 30
"""The range of the factor by which a toy's weight adds to the interest in it."""
_NO_CHANCE = 1e-100
_ROUNDS, _PROBIT_STEPS = 8, 12
_SETTLED = 0.1
"""A step of the probit fit whose square in errors is below this is not worth taking."""
_ADJUSTABLE = 0.25
"""The relative error that a steep line is taken to have before it is calibrated."""


class Edge(NamedTuple):
    """A line that predicts side * score from the rough value, and the scatter about it."""

    slope: float
    intercept: float = 0.0
    scatter: float = math.inf

    def refitted(self, rough: Floats, scores: Floats, reach: float | None, centre: float) -> "Edge":
        """Fitted where it meets `reach`, or if there is none around the rough value `centre`.

        It keeps its slope where the toys tell none, as when one outcome holds them all.
        """
        finite = np.isfinite(scores)
        rough, scores, edge = rough[finite], scores[finite], self
        for _ in range(3 * (rough.size > 1)):
            distances = np.abs(rough - centre)
            width = max(np.sort(distances)[:_EDGE_TOYS][-1], _EDGE_WIDTH)
            weights = np.exp(-0.5 * (distances / width) ** 2)
            weights /= weights.sum()
            x, y = rough - weights @ rough, scores - weights @ scores
            slope = float((weights @ (x * y) + _RIDGE * self.slope) / (weights @ x**2 + _RIDGE))
            # Each fitted number hides a part of the scatter.
            variance = weights @ (y - slope * x) ** 2 * (1 + 4 * weights @ weights)
            scatter = max(math.sqrt(variance), _LEAST_SCATTER * abs(slope), 1e-12)
            edge = Edge(slope, float(weights @ (scores - slope * rough)), scatter)
            if reach is None or not slope:
                break
            centre = float(np.clip((reach - edge.intercept) / slope, rough.min(), rough.max()))
        return edge

    def reach_at(self, level: float, rough: Floats, weights: Floats, centre: float) -> float:
        """The reach whose tail is expected to hold `level`, by Newton's method from `centre`."""
        some = slice(None, None, 1 + rough.size // _LEVEL_TOYS)
        rough, weights = rough[some], weights[some] / weights[some].sum()
        reach = self.intercept + self.slope * centre
        for _ in range(3 * math.isfinite(self.scatter)):
            depth = self.depth(rough, reach)
            density = weights @ np.exp(-0.5 * depth**2) / math.sqrt(2 * math.pi)
            excess = weights @ special.ndtr(depth) - level
            reach += self.scatter * float(np.clip(excess / max(density, 1e-30), -1, 1))
        return reach

    def calibrated(self, rough: Floats, scores: Floats, reach: float) -> "Edge":
        """Corrected by which toys truly reach the tail: a probit fit, with this line as its prior.

        A line through the scores misjudges the chances if their scatter is uneven or lopsided.
        """
        if not (math.isfinite(self.scatter) and math.isfinite(reach)):
            return self
        prior = line = np.array([self.intercept - reach, self.slope]) / self.scatter
        firmness = np.maximum(np.abs(prior) * _ADJUSTABLE, 1) ** -2.0
        design = np.where(scores >= ties.lowest_tie(np.array(reach)), 1, -1) * [rough**0, rough]

        def height(line: Floats) -> float:
            return float(special.log_ndtr(line @ design).sum() - firmness @ (line - prior) ** 2 / 2)

        reached = height(line)
        for _ in range(_PROBIT_STEPS):
            depths = line @ design
            hazard = math.sqrt(2 / math.pi) / special.erfcx(-depths.clip(max=30) / math.sqrt(2))
            curvature = (design * hazard * (hazard + depths)) @ design.T + np.diag(firmness)
            step = np.linalg.solve(curvature, design @ hazard - firmness * (line - prior))
            if step @ curvature @ step < _SETTLED:
                break
            # A step knows nothing of the toys that it would newly misjudge, so it may overshoot.
            while (higher := height(line + step)) < reached:
                step /= 2
            line, reached = line + step, higher
        return Edge(line[1] * self.scatter, reach + line[0] * self.scatter, self.scatter)

    def depth(self, rough: Floats, reach: float) -> Floats:
        """How far inside the tail each toy is expected to lie, in units of the scatter."""
        return (self.intercept + self.slope * rough - reach) / self.scatter


class ScreenedTable(NamedTuple):
    """The tails from positions near one edge."""

    weights: Floats
    """Of every toy, shaped (hypotheses, toys). Each row adds up to 1."""
    chances: Floats
    fitted: Bools
    shares: Floats
    """The probability that each fitted toy had of being fitted."""
    positions: Floats
    slack: float
    """By which positions that tie may differ."""

    def tail(self, at: float) -> Tail:
        inside = self.positions >= ties.lowest_tie(np.array(at)) - self.slack
        counts = self.chances.copy()
        counts[self.fitted] += (inside - counts[self.fitted]) / self.shares
        p, expected = self.weights @ counts, self.weights @ self.chances
        overshot = (p <= 0) & (expected > _NO_CHANCE)  # the fits were too few to tell
        p = np.where(overshot, expected, p)
        found = p > _NO_CHANCE
        p = np.where(found, p, 1.0)[:, None]
        influence = self.weights * (counts - p) * (found[:, None] / p)
        covariance = influence @ influence.T + np.diag(overshot)
        return Tail(np.where(found, np.log(p[:, 0]).clip(max=0), -np.inf), covariance)

    def quantile(self, hypothesis: int, level: float) -> float:
        """The highest position whose upper tail reaches `level`."""
        weights = self.weights[hypothesis]
        each, order = weights[self.fitted] / self.shares, np.argsort(-self.positions)
        mass = weights @ self.chances - each @ self.chances[self.fitted] + each[order].cumsum()
        return float(self.positions[order[np.count_nonzero(mass[:-1] < level)]])


def shares_for(total: int, weights: Floats, depths: Floats) -> Floats:
    """Probabilities of being fitted that add up to about `total`, given each toy's depth.

    The least variance has them follow weight * sqrt(m (1 - m)). These have somewhat wider wings.
    """
    doubt = 1 / np.cosh(depths.clip(-100, 100))
    # In a small tail, weights grow so fast away from the edge that the wings would decide this.
    at_edge = np.exp(-0.5 * depths.clip(-30, 30) ** 2)
    usual = (weights @ at_edge / at_edge.sum()).clip(1e-300)
    heaviness = (weights / usual[:, None]).mean(axis=0).clip(_LIGHTEST, _HEAVIEST)
    interest = (doubt + _ANYWHERE * doubt.mean()) * heaviness
    shares = interest / interest.sum()
    for _ in range(_ROUNDS):
        shares *= min(total, shares.size) / shares.clip(max=1).sum()
    return np.asarray(shares.clip(max=1))
