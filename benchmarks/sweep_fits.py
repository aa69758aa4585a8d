"""Hunt for wrong yields and fits, in seeded random models of every kind.

Usage: python benchmarks/sweep_fits.py [CASES] [FIRST_SEED]. It prints each failure, and exits with
1 if there is any. The tests run the first few cases.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyhf
from example_models import KINDS, random_model, random_workspace
from plain_likelihood import Plain

import stats_core as sc
from stats_core.models.general import General, to_description, yields_at
from stats_core.statistics import STATISTICS

TOYS = 100
TOLERANCE, ROUNDED = 1e-3, 0.02
"""In -2 ln L. The second is for clipped templates, whose corners the engine rounds off."""


def against_plain(kind: str, rng: np.random.Generator) -> Iterator[str]:
    """Yields agree, a fit has the deviance that it reports, and no climb gets higher."""
    description = random_model(kind, rng)
    model, plain = General(description), Plain(description)
    x = plain.scattered(1, 1.5, rng)
    each = yields_at(description, dict(zip(plain.row, x[:-1, 0], strict=True)), x[-1, 0])
    means = np.hstack([np.sum(processes, axis=0) for processes in each])
    if not np.allclose(means, plain.means(x)[:, 0], rtol=1e-9, atol=1e-9):
        yield f"means {means}, but plainly {plain.means(x)[:, 0]}"

    mu = (None, 0.0, 2.0)[rng.integers(3)]
    fit = model.estimates(mu)
    clipped = any(process.clipped for each in description.channels for process in each.processes)
    tolerance = ROUNDED * max(1, fit.deviance**0.5) if clipped else TOLERANCE
    best = np.append(fit.values, fit.mu)
    with np.errstate(all="ignore"):
        there, polished = plain.deviance(best[:, None]).item(), plain.climb(best, mu)[0]
    if abs(there - fit.deviance) > tolerance:
        yield f"mu = {mu}: deviance {fit.deviance}, but plainly {there} at the same place"
    if fit.deviance > min(polished, least := plain.minimum(mu, rng)) + tolerance:
        yield f"mu = {mu}: deviance {fit.deviance}, but {polished} nearby and {least} from afar"


def toys_against_thorough_fits(kind: str, rng: np.random.Generator) -> Iterator[str]:
    model = General(random_model(kind, rng))
    name, mu = ("q0", 0.0) if rng.random() < 0.5 else ("qtilde", 2.0)
    tested, statistic = np.array([mu]), STATISTICS[name]
    toys = model.sample(mu, model.fit(model.observed, tested).nuisance[0], TOYS, rng)
    screened = statistic(model, toys, tested)
    thorough = statistic(model, replace(toys, thorough=True), tested)
    for q in (1, 4, 9):
        beyond = (screened >= q).sum(), (thorough >= q).sum()
        if abs(beyond[0] - beyond[1]) > 1 + 0.02 * beyond[1]:
            yield f"{beyond[0]} toys have {name} >= {q}, but {beyond[1]} by thorough fits"


def against_pyhf(rng: np.random.Generator) -> Iterator[str]:
    """pyhf has the same means at our fit, and its own fit gets no higher."""
    spec, mu = random_workspace(rng), float(rng.choice([0, 2]))
    peer = pyhf.Model({"channels": spec["channels"]}, poi_name="mu", validate=False)
    model = General(to_description(sc.read(json.dumps(spec))))
    fit, data = model.estimates(mu), [*model.observed.n[0], *peer.config.auxdata]
    values = {**dict(zip(fit.names, fit.values, strict=True)), "mu": mu}
    ours = [
        values.get(name, values.get(name.removesuffix("[0]"))) for name in peer.config.par_names
    ]
    means = model.means(np.array(mu), model.fit(model.observed, np.array([mu])).nuisance[0])
    if not np.allclose(means, expected := peer.expected_actualdata(ours), rtol=1e-5, atol=1e-6):
        yield f"means {means}, but pyhf has {expected}"
    with warnings.catch_warnings(action="ignore"):
        try:
            theirs, least = pyhf.infer.mle.fixed_poi_fit(mu, data, peer, return_fitted_val=True)
        except pyhf.exceptions.FailedMinimization:
            return
        found = pyhf.infer.mle.twice_nll(ours, data, peer).item()
    if peer.expected_actualdata(theirs).min() >= 0 and found > least + TOLERANCE:
        yield f"mu = {mu}: -2 ln L is {found}, but pyhf finds {least}"


def problems(seed: int) -> Iterator[str]:
    """Successive seeds go through the kinds of model, and every tenth round also makes toys."""
    rng, (rounds, index) = np.random.default_rng(seed), divmod(seed, len(KINDS) + 1)
    if index == len(KINDS):
        yield from (f"workspace: {each}" for each in against_pyhf(rng))
        return
    checks = [against_plain] + [toys_against_thorough_fits] * (rounds % 10 == 9)
    yield from (f"{KINDS[index]}: {each}" for check in checks for each in check(KINDS[index], rng))


def main(cases: int = 2000, first: int = 0) -> int:
    warnings.simplefilter("error")
    failures = 0
    for seed in range(first, first + cases):
        try:
            found = list(problems(seed))
        except Exception as error:
            found = [repr(error)]
        for problem in found:
            print(seed, problem, flush=True)
        failures += bool(found)
    print(f"{cases} cases, {failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
