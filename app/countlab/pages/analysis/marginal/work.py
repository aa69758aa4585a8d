"""The jobs of the tab that sets marginal against profile."""

from typing import NamedTuple

import stats_core as sc
from countlab.pages._shared.method import DEFAULT, named
from countlab.pages.analysis.work import Reading, Subject, observed
from stats_core.types import Progress

MAX_TOYS_DRAWN = 10_000
_DRAWING_BUDGET = 200_000


class DrawnTest(NamedTuple):
    test: sc.HypothesisTest
    spectrum: sc.Spectrum
    toys: int


def mu(quick: sc.Headline, headline: sc.Headline, tested: str) -> float:
    """The signal strength of the distributions."""
    near = observed(headline.limit) or quick.limit.median.value
    return float(f"{near:.2g}") if near and tested == "limit" else 1.0


def drawn_by(statistic: str, method: str) -> str:
    """A marginal statistic has no asymptotic law, so it keeps the default."""
    return DEFAULT if (statistic, method) == ("qm_prime", "asymptotic") else method


def drawing(
    statistic: str, subject: Subject, reading: Reading, mu: float, method: str, progress: Progress
) -> DrawnTest | str:
    """A statistic's distributions, or why it has none."""
    experiment = subject.experiment
    size = 1 if subject.region else len(reading.yields.channels) + len(reading.parameters)
    toys = min(max(_DRAWING_BUDGET // size, 500), MAX_TOYS_DRAWN)
    try:
        test = sc.hypotest(
            experiment, mu, statistic, named(drawn_by(statistic, method)), progress=progress
        )
        drawn = sc.spectrum(test.experiment, statistic, mu=mu, toys=toys, ensemble="fitted")
        return DrawnTest(test, drawn, toys)
    except sc.InputError as error:
        return error.message
