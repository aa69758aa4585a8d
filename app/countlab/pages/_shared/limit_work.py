"""The jobs that follow a page's `headline`. Only what shows the band waits for `banded`."""

import stats_core as sc
from stats_core.studies.headline import Headline
from stats_core.studies.limit_curves import LimitScan
from stats_core.studies.method_comparison import MethodComparison
from stats_core.types import Progress


def banded(headline: Headline, progress: Progress) -> Headline:
    headline.limit.compute_expected(progress)
    return headline


def methods(headline: Headline, progress: Progress) -> MethodComparison:
    return sc.compare_methods(*headline, progress=progress)


def scan(banded: Headline, progress: Progress) -> LimitScan:
    return sc.limit_scan(banded.limit, progress=progress)
