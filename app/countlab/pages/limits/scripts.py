"""The Python that reproduces each figure of the Limits page."""

from collections.abc import Callable
from typing import Any

import stats_core as sc
from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import call, script
from countlab.plots.chart import Chart


def drawing(chart: Callable[..., Chart], curve: str) -> Callable[..., str]:
    """Return the writer of a script that draws the expression `curve` with `chart`."""

    def write(
        inputs: dict[str, Any],
        unit: dict[str, Any],
        blind: bool,
        rule: str,
        cl: float,
        min_power: float,
        method: str,
    ) -> str:
        given = call("one_channel", **inputs)
        given = call("sc.in_units", given, **unit) if unit else given
        floor = {} if min_power == sc.MIN_POWER else {"min_power": min_power}
        how = argument(method)
        find = "sc.expected_limits" if blind else "sc.upper_limit"
        return script(
            f"experiment = blinded({given})  # n is not used" if blind else f"experiment = {given}",
            "limit = " + call(find, f"experiment{how}", rule=rule, cl=cl, **floor),
            f"print(sc.statement(limit{'' if blind else f', sc.significance(experiment{how})'}))",
            "print(sc.compare_methods(limit))",
            chart=chart,
            of=curve,
            uses=[sc.one_channel, sc.blinded] if blind else [sc.one_channel],
        )

    return write
