"""What the Sensitivity and Analysis pages share of the curves against exposure."""

import stats_core as sc
from countlab.pages._shared.scripts import Spaced
from countlab.plots.sensitivity import Scale
from countlab.ui import Rows


def exposures(max_exposure: float, least: float = 0.1, points: int = 31) -> Spaced:
    return Spaced("geomspace", least, max_exposure, points)


def curve_rows(result: sc.Sensitivity, scale: Scale) -> Rows:
    unit, nominal = scale
    columns = {name: getattr(result, name) for name in ("exposure", "signal", "background")}
    kinds = ("asimov", "exact") if result.has_exact else ("asimov",)
    columns |= {f"z_{kind}": getattr(result, f"z_{kind}") for kind in kinds}
    for kind in kinds:
        name = f"limit_{kind} on {unit.of_mu}" if unit else f"limit_{kind}"
        columns[name] = [mu and mu * nominal for mu in getattr(result, f"limit_{kind}")]
    return Rows(list(columns), list(zip(*columns.values(), strict=True)))
