"""Times pyhf with JAX, compiled and warm-started, on the workspace in the file given.

With JAX its own scan and toy test raise TypeError, so this drives its fits directly.
"""

import json
import statistics
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pyhf
from scipy import optimize, special

pyhf.set_backend("jax", precision="64b")
workspace = pyhf.Workspace(json.loads(Path(sys.argv[1]).read_bytes()))
model, tested, toys = workspace.model(), float(sys.argv[2]), int(sys.argv[3])
data, poi = workspace.data(model), model.config.poi_index


def fit(data, start, mu=None):
    settings = {"init_pars": np.asarray(start).tolist(), "return_fitted_val": True}
    if mu is None:
        best, value = pyhf.infer.mle.fit(data, model, **settings)
    else:
        best, value = pyhf.infer.mle.fixed_poi_fit(mu, data, model, **settings)
    return np.asarray(best), float(value)


def limit_with_bands():
    """The asymptotic CLs limits for q-tilde. Each fit starts from the last of the same data."""
    free, least = fit(data, model.config.suggested_init())
    null, _ = fit(data, free, 0.0)
    asimov = np.asarray(model.expected_data(null)).tolist()
    perfect = float(pyhf.infer.mle.twice_nll(null, asimov, model)[0])
    last = {"observed": free, "asimov": null}

    @cache
    def sensitivity(mu):
        last["asimov"], value = fit(asimov, last["asimov"], mu)
        return np.sqrt(max(value - perfect, 1e-12))

    def observed(mu):
        last["observed"], value = fit(data, last["observed"], mu)
        q, width = max(value - least, 0.0) * (mu > free[poi]), sensitivity(mu)
        score = np.sqrt(q) if q <= width**2 else (q + width**2) / (2 * width)
        return special.ndtr(-score) / special.ndtr(width - score) - 0.05

    def expected(mu, k):
        return special.ndtr(k - sensitivity(mu)) / special.ndtr(k) - 0.05

    limit = optimize.brentq(observed, tested / 2, 2 * tested, rtol=1e-3)
    for k in range(-2, 3):
        optimize.brentq(expected, tested / 8, 4 * tested, (k,), rtol=1e-3)
    return limit


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


start = model.config.suggested_init()
best, _ = fit(data, start)  # these two compile
truth, _ = fit(data, best, tested)
one_fit = statistics.median(timed(lambda: fit(data, start))[1] for _ in range(5))
limit_with_bands()  # this compiles what it needs besides fits
limit, limit_time = timed(limit_with_bands)

pyhf.set_backend("numpy")
samples = workspace.model().make_pdf(truth).sample((toys,)).tolist()
pyhf.set_backend("jax", precision="64b")


def toy(sample):
    held, _ = fit(sample, truth, tested)
    fit(sample, held)


toy(data)
done = []
for sample in samples:
    try:
        done.append(timed(lambda sample=sample: toy(sample))[1])
    except pyhf.exceptions.FailedMinimization:
        continue
print(json.dumps({"fit": one_fit, "limit": limit_time, "toy": np.mean(done), "observed": limit}))
