"""The search for teeth, against the highest crossing that `upper_limit` finds for each outcome."""

import numpy as np
import pytest

import stats_core as sc
from stats_core.studies.coverage.exact.tails import TailSums
from stats_core.studies.coverage.exact.teeth import highest_teeth
from stats_core.studies.coverage.exact.verdicts import limit_tests


@pytest.mark.parametrize("rule", ["cls", "plain"])
def test_a_tooth_is_found_from_wherever_an_outcome_rejects_below_its_limit(rule):
    n, m = np.array([(21.0, 11), (22, 8), (9, 8), (10, 5), (19, 14), (20, 12), (21, 10)]).T
    experiments = [sc.on_off(s=1, tau=1, n=a, m=b) for a, b in zip(n, m, strict=True)]
    limits = np.array([sc.upper_limit(e, rule, method=sc.Exact()).observed for e in experiments])
    [test] = limit_tests(experiments[0].model, "profile", rule, 0.95, 0.5)
    sums, every = TailSums(test, n, m), np.arange(n.size)
    assert np.all(highest_teeth(sums, every, limits + 1e-3, 0.3 + 0 * n) == -1)
    which, below = (each.ravel() for each in np.meshgrid(every, np.arange(0.01, 0.5, 0.01)))
    rejects = sums.margin(which, start := limits[which] - below) < 0
    which, start = which[rejects], start[rejects]
    found = highest_teeth(sums, which, start, 0.3 + 0 * start)
    assert len(set(which)) >= 2
    assert np.all((start < found) & (found <= limits[which] + 1e-4))
