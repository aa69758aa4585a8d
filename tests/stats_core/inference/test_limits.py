@pytest.mark.parametrize(
    ("n", "m", "tau", "statistic", "level"),
    [(3, 0, 0.0646, "qtilde", 0.1587), (6, 1, 1.209, "qtilde", 0.1587), (6, 1, 1.055, "qmu", 0.5)],
)
def test_a_tooth_is_found_where_an_outcome_leaves_the_backgrounds_tail(n, m, tau, statistic, level):
    """Against the sum over every outcome, at each of many mu."""
    counts, controls = (each.ravel() for each in np.meshgrid(np.arange(40.0), np.arange(25.0)))

    def fitted(n, m, s):
        surplus = n + m - (1 + tau) * s
        return (surplus + np.sqrt(surplus**2 + 4 * (1 + tau) * m * s)) / (2 * (1 + tau))

    def log_chance(s, b):
        return stats.poisson.logpmf(counts, s + b) + stats.poisson.logpmf(controls, tau * b)

    def passes(s):
        free = counts - controls / tau
        null = log_chance(0, fitted(counts, controls, 0))
        saturated = stats.poisson.logpmf([counts, controls], [counts, controls]).sum(axis=0)
        best = np.where((free < 0) & (statistic == "qtilde"), null, saturated)
        q = np.where(free < s, 2 * (best - log_chance(s, fitted(counts, controls, s))), 0).round(9)
        background, signal = (np.exp(log_chance(each, fitted(n, m, each))) for each in (0, s))
        order = np.argsort(-q)
        tail = q >= q[order][background[order].cumsum().searchsorted(level)]
        return signal[tail].sum() >= 0.05 * background[tail].sum()

    limit = sc.upper_limit(sc.on_off(s=1, n=n, m=m, tau=tau), "cls", 0.95, statistic, sc.Exact())
    highest = max(filter(passes, np.arange(4, 7, 0.01)))
    assert limit.at_levels([level], None)[0].value == pytest.approx(highest + 0.005, abs=0.006)
