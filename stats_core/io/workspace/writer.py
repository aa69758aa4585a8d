"""Writes a description as a pyhf workspace, with one bin in each channel."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stats_core.io.plain_form import (
    MAX_KAPPA,
    identifiers,
    is_formula,
    is_interchangeable,
    kinds,
    plain_form,
    process_names,
    refusal,
)
from stats_core.io.workspace.modifiers import FACTOR_BOUNDS, PULL_BOUNDS
from stats_core.models.description import is_whole
from stats_core.models.general import (
    Description,
    Factor,
    Gaussian,
    General,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
    SplitGaussian,
)

_POI = "mu"
_PULL_RANGE, _FACTOR_RANGE = PULL_BOUNDS[1], FACTOR_BOUNDS[1]

_refusal = partial(refusal, "workspace", advice=" Try a datacard.")


def workspace_text(description: Description) -> str:
    description = plain_form(description, "workspace")
    modifiers = _modifiers(description)
    labels = identifiers({c.name: c.name for c in description.channels}, prefix="channel")
    channels, observations = [], []
    for channel, names in zip(description.channels, process_names(description), strict=True):
        samples = [_sample(*pair, modifiers) for pair in zip(names, channel.processes, strict=True)]
        channels.append({"name": labels[channel.name], "samples": samples})
        observations.append({"name": labels[channel.name], "data": [channel.observed]})

    # A shapesys serves one sample. A shared one is a free factor, with its control as a channel.
    shared = {m.name: m for m in modifiers.values() if m.type == "normfactor"}
    controls = identifiers({n: f"{n}_control" for n in shared}, prefix="", reserved=labels.values())
    for name, modifier in shared.items():
        if isinstance(constraint := modifier.parameter.constraint, Poisson):
            if constraint.continuous and is_whole(constraint.observed):
                raise _refusal(f"processes share {name!r}, which would become a counted sample")
            rate = constraint.tau * modifier.scale
            sample = {"name": controls[name], "data": [rate], "modifiers": [modifier.entry(rate)]}
            channels.append({"name": controls[name], "samples": [sample]})
            observations.append({"name": controls[name], "data": [constraint.observed]})

    reach, extents = _survey(description)
    settings = [{"name": _POI, "bounds": [[0, reach]]}]
    settings += [modifier.settings(extents.get(name, 0)) for name, modifier in modifiers.items()]
    config = {"poi": _POI, "parameters": [setting for setting in settings if len(setting) > 1]}
    workspace = {
        "channels": channels,
        "observations": observations,
        "measurements": [{"name": "measurement", "config": config}],
        "version": "1.0.0",
    }
    return json.dumps(workspace, indent=2, allow_nan=False) + "\n"


@dataclass(frozen=True)
class _WrittenModifier:
    """One parameter as pyhf sees it: divided by `scale`, so that a factor is nominally 1."""

    parameter: Parameter
    name: str
    type: str

    @property
    def scale(self) -> float:
        if self.type == "normsys":
            return 1.0
        match self.parameter.constraint:
            case Poisson(observed, tau):
                return (observed or 1) / tau
            case Gaussian(observed, sigma):
                return observed if observed > 0 else sigma
        return self.parameter.nominal or 1.0

    def entry(self, rate: float, factor: Factor | None = None) -> dict[str, Any]:
        data: Any = None
        match self.type, self.parameter.constraint:
            case "shapesys", Poisson(_, tau):
                data = [abs(rate) / math.sqrt(tau * self.scale)]
            case "staterror", Gaussian(_, sigma):
                data = [abs(rate) * sigma / self.scale]
        if isinstance(factor, LogNormal | NormSys):
            data = {"hi": factor.up, "lo": factor.down or 1 / factor.up}
        return {"name": self.name, "type": self.type, "data": data}

    def settings(self, extent: float) -> dict[str, Any]:
        """What differs from pyhf's defaults. Its default bounds stay only if no fit nears them."""
        parameter, scale = self.parameter, self.scale
        settings: dict[str, Any] = {"name": self.name}
        match self.type, parameter.constraint:
            case "normsys", Gaussian(observed) if observed:
                settings["auxdata"] = [observed]
            case "staterror" | "lumi", Gaussian(observed, sigma):
                settings |= {"auxdata": [observed / scale], "sigmas": [sigma / scale]}
            case "shapesys", Poisson(observed, _, continuous) if not continuous:
                # Stating the count tells it from an uncertainty, which is continuous.
                settings["auxdata"] = [round(observed) if is_whole(observed) else observed]
            case "shapesys", Poisson(observed) if is_whole(observed):
                settings["factors"] = [observed]  # pyhf's default, which our first release left out
        is_pull = self.type == "normsys"
        default = _PULL_RANGE if is_pull else _FACTOR_RANGE
        reach = max(default, 2 * extent / scale)
        low = max(parameter.low / scale, -reach if is_pull else 1e-10)
        high = parameter.high / scale if parameter.high < math.inf else max(reach, 2 * low)
        if (low, high) != (-default if is_pull else 1e-10, default) or self.type == "lumi":
            start = min(max(0.0 if is_pull else 1.0, low), high)
            settings |= {"bounds": [[low, high]], "inits": [start]}
        return settings


def _modifiers(description: Description) -> dict[str, _WrittenModifier]:
    kind = kinds(description, "workspace")
    for process in (process for channel in description.channels for process in channel.processes):
        if any(map(is_formula, process.factors)) or any(s.width != 1 for s in process.shifts):
            raise _refusal(f"a formula or a scaled shape acts on {process.name!r}")
    channels = Counter(name for c in description.channels for name in c.parameter_names)
    uses = Counter(
        f.parameter for c in description.channels for p in c.processes for f in p.factors
    )
    names = identifiers({name: name for name in kind}, prefix="theta", reserved=[_POI, "lumi"])
    spanning = [name for name in kind if kind[name] == "gaussian" and channels[name] > 1]
    if len(spanning) > 1:
        raise _refusal(
            f"{spanning[0]!r} and {spanning[1]!r} are both Gaussian factors that channels share, "
            "and pyhf has only one, lumi"
        )
    modifiers = {}
    for parameter in description.parameters:
        name = parameter.name
        if kind[name] == "uniform" or isinstance(parameter.constraint, SplitGaussian):
            raise _refusal(f"the constraint on {name!r} is uniform or two-sided")
        if name in spanning:
            modifiers[name] = _WrittenModifier(parameter, "lumi", "lumi")
            continue
        types = {"exponent": "normsys", "gaussian": "staterror", "free": "normfactor"}
        poisson = "shapesys" if uses[name] == 1 else "normfactor"
        modifiers[name] = _WrittenModifier(parameter, names[name], types.get(kind[name], poisson))
    return modifiers


def _sample(name: str, process: Process, modifiers: dict[str, _WrittenModifier]) -> dict[str, Any]:
    for factor in process.factors:
        if isinstance(factor, LogNormal) and not is_interchangeable(factor):
            raise _refusal(
                f"normsys interpolates {factor.parameter!r} differently from lnN, unless it is "
                f"symmetric and within a factor of {MAX_KAPPA:g}"
            )
    scale = math.prod(modifiers[factor.parameter].scale for factor in process.factors)
    rate = scale * process.rates.item()
    entries = [modifiers[factor.parameter].entry(rate, factor) for factor in process.factors]
    for shift in process.shifts:
        up, down = shift.sides.ravel()
        data = {"hi_data": [rate + scale * up], "lo_data": [rate + scale * down]}
        entries.append({"name": modifiers[shift.names[0]].name, "type": "histosys", "data": data})
    if process.signal:
        entries.insert(0, {"name": _POI, "type": "normfactor", "data": None})
    return {"name": name, "data": [rate], "modifiers": entries}


def _survey(description: Description) -> tuple[float, dict[str, float]]:
    """A bound on mu that caps no limit, and how far from 0 each parameter moves in the fits."""
    model = General(description)
    data = model.observed
    signal, background = model.yields(model.nominal(data))
    reach, fits = 0.0, [model.fit(data, np.zeros(1))]
    if signal.any():
        reach = 10 * (data.n.sum() + background.sum() + 10) / signal.sum()
        fits.append(model.fit_free(data, non_negative=True))
    extents = np.abs([fit.nuisance[0] for fit in fits]).max(axis=0).tolist()
    names = (parameter.name for parameter in model.terms.parameters)
    return max(_FACTOR_RANGE, float(f"{reach:.1g}")), dict(zip(names, extents, strict=True))
