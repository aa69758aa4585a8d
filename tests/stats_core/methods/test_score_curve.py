import numpy as np

import stats_core as sc
from stats_core.methods.score_curve import ScoreCurve


def test_a_fit_below_the_best_mu_marks_the_curve_as_unusable():
    experiment = sc.correlated(s=[30, 50], b=[50, 20], covariance=[[25, 9], [9, 16]], n=[85, 70])
    model, data = experiment.model, experiment.data
    curve = ScoreCurve(model, data, model.fit_free(data, non_negative=True))
    curve.add(np.array([2.0, 3.0]))
    assert curve.rises
    curve.add(np.array([0.5]))
    assert not curve.rises
