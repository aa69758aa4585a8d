"""The Python that reproduces the figures of the Signals tab."""

from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.scripts import Given
from countlab.pages.analysis.signals.work import STUDIES, Asked, Drawing, Shown


def figure(
    chart: Drawing, given: Given, grid_asked: Asked, grid_shown: Shown, using: str, method: str
) -> str:
    limits, keywords = grid_shown.limits, grid_asked.adjusting
    how = (
        argument("asymptotic" if grid_shown.provisional else method) + ", blind=True" * limits.blind
    )
    return script(
        *given.lines,
        f"grid = {given.read_signals(grid_asked.reading)}",
        *[f"grid = {call('grid.adjusted', **keywords)}"] * bool(keywords),
        f"limits = sc.{STUDIES[using].__name__}(grid, {limits.cl!r}{how})",
        chart=chart,
        of="limits",
    )
