"""The jobs that follow a page's `headline`. Only what shows the band waits for `banded`."""

import stats_core as sc
from stats_core.types import Progress


def banded(headline: sc.Headline, progress: Progress) -> sc.Headline:
    headline.limit.compute_expected(progress)
    return headline


def methods(headline: sc.Headline, progress: Progress) -> sc.MethodComparison:
    return sc.compare_methods(*headline, progress=progress)


def scan(banded: sc.Headline, progress: Progress) -> sc.LimitScan:
    return sc.limit_scan(banded.limit, progress=progress)
