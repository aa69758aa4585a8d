"""How often fits to published likelihoods miss the highest maximum that a wide search finds.

Usage: python benchmarks/published_maxima.py FILE [PATCH] [SIZE] [SEED]

Pseudo-data are made at the observed limit, half with the signal and half without. Each is fitted
with mu free and at the limit: as a toy is, as observed data are, and from many random starts.
"""

import sys
from dataclasses import replace

import numpy as np

import stats_core as sc
from stats_core.models.base import Data
from stats_core.models.description.features import ZERO
from stats_core.models.general import General
from stats_core.models.general.fitting.maximise import maximise
from stats_core.models.general.fitting.multistart import absurd
from stats_core.models.general.fitting.newton import settle
from stats_core.models.general.fitting.objective import Objective
from stats_core.types import Floats

STARTS, MISSED = 40, 0.02
AS_OBSERVED = {"thorough": True, "many": False}
HAZARD = 2.06
"""The relative change in a p-value of 0.05 for each unit by which sqrt(q) moves."""


def widely(objective: Objective, best: Floats, rng: np.random.Generator) -> float:
    """The least deviance of one outcome, from starts that move a fifth to all of the parameters."""
    space, many = objective.space, objective.take(np.zeros(STARTS, dtype=np.intp))
    moves = rng.normal(size=(space.size, STARTS)) * rng.choice([0.5, 1, 1.5], STARTS)
    scaled = best * np.where(space.free, rng.choice([0, 0.7, 1, 1, 1, 1.4, 3], moves.shape), 1)
    shifted = moves * space.reach + objective.aux * rng.choice([0, 0.5, 1], STARTS)
    moved = rng.random(moves.shape) < rng.choice([0.2, 0.5, 1], STARTS)
    x = np.where(moved, np.where(space.linear, scaled, shifted), best).clip(space.low, space.high)
    x[-1] = best[-1] if objective.mu_low is None else x[-1]
    x, converged = settle(many, x, 1e-4)
    point = many.at(x)
    valid = converged & ~absurd(many, point) & ((point.means > 1e-6) | (many.n == 0)).all(axis=0)
    return float(many.deviance(point).min(initial=np.inf, where=valid))


def main(path: str, patch: str = "", size: str = "60", seed: str = "0") -> None:
    experiment = sc.read(path, patch=patch or None, **({} if patch else {"mass": 200}))
    model, rng = experiment.model, np.random.default_rng(int(seed))
    assert isinstance(model, General)
    limit = sc.upper_limit(experiment, method=sc.Asymptotic()).observed or 1.0
    truths = [(mu, model.fit(model.observed, np.array([mu])).nuisance[0]) for mu in (limit, 0.0)]
    halves = [model.sample(*truth, int(size) // 2, rng) for truth in truths]
    data = Data(np.vstack([half.n for half in halves]), np.vstack([half.aux for half in halves]))
    count, deviances = len(data.n), []
    for mu in (None, np.full(count, limit)):
        objective = model.objective(data, slice(0, count), ZERO if mu is None else None)
        fits = [maximise(replace(objective, **kind), mu) for kind in ({}, AS_OBSERVED)]
        wide = [widely(objective.take(np.array([i])), fits[1][:, [i]], rng) for i in range(count)]
        deviances.append([*(objective.deviance(objective.at(x)) for x in fits), np.array(wide)])
    best = np.min(deviances, axis=1)
    for name, found in zip(("toy", "observed"), np.swapaxes(deviances, 0, 1), strict=False):
        roots = [np.sqrt((held - free).clip(0)) for free, held in (found, best)]
        short, change = found - best, HAZARD * np.mean(roots[0] - roots[1])
        print(
            f"{path}, as {name} data: {(short > MISSED).sum()} of {short.size} missed, "
            f"by at most {short.max():.2f}; p moves by {change:.2%}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
