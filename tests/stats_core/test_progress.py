import numpy as np
import pytest

import stats_core as sc
from stats_core.methods.toys import run
from stats_core.progress import time_left


@pytest.mark.parametrize(
    ("elapsed", "fraction", "text"),
    [
        (10, 0.2, "about 40 s left"),
        (60, 0.25, "about 3 min left"),
        (3600, 0.3, "about 2 h left"),
        (1, 0.1, ""),
        (10, 0.9, ""),
        (10, 0.0, ""),
    ],
)
def test_time_left(elapsed, fraction, text):
    assert time_left(elapsed, fraction) == text


def test_a_toy_limits_progress_follows_its_toys(monkeypatch):
    drawn, reports, batch = [], [], run._batch
    monkeypatch.setattr(run, "_batch", lambda *given: drawn.append(given[-1]) or batch(*given))
    experiment = sc.known(s=3, b=20, n=22, sigma_s_rel=0.2)
    sc.find_headline(
        experiment, method=sc.Toys(rng=0), progress=lambda f: reports.append((f, sum(drawn)))
    )
    fractions, toys = np.transpose(reports)
    assert np.all(np.diff(fractions) > -1e-12)
    assert np.abs(fractions - toys / toys[-1]).max() < 0.25
