"""Writes a description as a Combine counting datacard."""

import math
from collections.abc import Iterator
from functools import partial

from stats_core.io.datacard.reader import CONTINUOUS_GROUP
from stats_core.io.plain_form import (
    MAX_KAPPA,
    identifiers,
    is_interchangeable,
    kinds,
    plain_form,
    process_names,
    refusal,
)
from stats_core.models.description import is_whole
from stats_core.models.general import (
    Description,
    Factor,
    Gaussian,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
)
from stats_core.report.numbers import in_full

_refusal = partial(refusal, "datacard", advice=" Try a workspace.")


def datacard_text(description: Description) -> str:
    description = plain_form(description)
    kind = kinds(description, "datacard")
    for parameter in description.parameters:
        _check(parameter, kind[parameter.name])
    labels = identifiers({name: name for name in kind}, prefix="theta", reserved=["r"])
    bins = identifiers({c.name: c.name for c in description.channels}, prefix="bin")
    columns = [
        (bins[channel.name], name, process)
        for channel, names in zip(description.channels, process_names(description), strict=True)
        for name, process in zip(names, channel.processes, strict=True)
    ]
    signals = dict.fromkeys(name for _, name, process in columns if process.signal)
    others = dict.fromkeys(name for _, name, process in columns if not process.signal)
    ids = {name: -i for i, name in enumerate(signals)} | {n: i for i, n in enumerate(others, 1)}
    gammas = {
        p.name: p.constraint for p in description.parameters if isinstance(p.constraint, Poisson)
    }
    effects = [{f.parameter: f for f in process.factors} for _, _, process in columns]

    yields = [
        ["bin", "", *(channel for channel, _, _ in columns)],
        ["process", "", *(name for _, name, _ in columns)],
        ["process", "", *(str(ids[name]) for _, name, _ in columns)],
        ["rate", "", *(_number(_rate(process, gammas)) for _, _, process in columns)],
    ]
    nuisances, free = [], []
    for parameter in description.parameters:
        name, label = parameter.name, labels[parameter.name]
        if kind[name] == "exponent":
            nuisances.append([label, "lnN", *(_kappa(effect.get(name)) for effect in effects)])
        elif name in gammas:
            alphas = (
                _number(process.rates.item() / gammas[name].tau) if name in effect else "-"
                for (_, _, process), effect in zip(columns, effects, strict=True)
            )
            nuisances.append([label, f"gmN {round(gammas[name].observed)}", *alphas])
        else:
            free += [
                f"{label} rateParam {channel} {process} {_start(parameter)}"
                for (channel, process, _), effect in zip(columns, effects, strict=True)
                if name in effect
            ]
    continuous = [labels[name] for name, gamma in gammas.items() if gamma.continuous]
    groups = [f"{CONTINUOUS_GROUP} group = {' '.join(continuous)}"] if continuous else []
    observations = [
        ["bin", *bins.values()],
        ["observation", *(_number(channel.counts.item()) for channel in description.channels)],
    ]
    table = list(_aligned(yields + nuisances))
    sections = [
        [f"imax {len(bins)}", f"jmax {len(ids) - 1}", f"kmax {len(nuisances)}"],
        list(_aligned(observations)),
        table[: len(yields)],
        table[len(yields) :] + free + groups,
    ]
    return "\n------------\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _check(parameter: Parameter, kind: str) -> None:
    name, constraint = repr(parameter.name), parameter.constraint
    if kind == "gaussian":
        raise _refusal(f"{name} is a Gaussian factor, and lnN is log-normal")
    if kind == "exponent" and constraint != Gaussian():
        raise _refusal(f"the constraint on {name} is not centred at 0")
    floor = -math.inf if kind == "exponent" else 0
    if kind != "free" and (parameter.low > floor or parameter.high < math.inf):
        raise _refusal(f"{name} has bounds, which lnN and gmN do not take")
    if isinstance(constraint, Poisson) and not is_whole(constraint.observed):
        count = in_full(constraint.observed)
        raise _refusal(f"gmN needs a whole count, and that of {name} is {count}")


def _rate(process: Process, gammas: dict[str, Poisson]) -> float:
    own = [gammas[factor.parameter] for factor in process.factors if factor.parameter in gammas]
    if len(own) > 1:
        raise _refusal(f"{process.name!r} has two Poisson constraints, and may have only one gmN")
    return process.rates.item() * math.prod(gamma.observed / gamma.tau for gamma in own)


def _kappa(factor: Factor | None) -> str:
    match factor:
        case LogNormal(_, up, None):
            return _number(up)
        case LogNormal(_, up, down) if down is not None:
            return f"{_number(down)}/{_number(up)}"
        case NormSys(_, up) if is_interchangeable(factor):
            return _number(up)
        case NormSys(name):
            raise _refusal(
                f"lnN interpolates {name!r} differently from normsys, unless it is symmetric "
                f"and within a factor of {MAX_KAPPA:g}"
            )
    return "-"


def _start(parameter: Parameter) -> str:
    # Without a range, Combine would let the rate go negative.
    high = min(parameter.high, 1e6 * max(parameter.nominal, 1))
    low = max(parameter.low, 0)
    return f"{_number(parameter.nominal)} [{_number(low)},{_number(high)}]"


def _number(value: float) -> str:
    return f"{value:.15g}"


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
