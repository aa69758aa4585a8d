"""Writes a description as a Combine counting datacard."""

import math
from collections.abc import Iterator
from functools import partial

from stats_core.io.datacard.formulas import Expression
from stats_core.io.datacard.parameters import CONTINUOUS_GROUP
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
from stats_core.models.description import is_whole
from stats_core.models.general import (
    Description,
    Factor,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
    SplitGaussian,
)
from stats_core.report.numbers import in_full

_refusal = partial(refusal, "datacard", advice=" Try a workspace.")


def datacard_text(description: Description) -> str:
    description = plain_form(description, "datacard")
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
    effects = [{f.parameter: f for f in p.factors if not is_formula(f)} for _, _, p in columns]
    formulas = list(_formula_lines(columns, labels))
    arguments = {name for *_, p in columns for f in p.factors if is_formula(f) for name in f.names}

    yields = [
        ["bin", "", *(channel for channel, _, _ in columns)],
        ["process", "", *(name for _, name, _ in columns)],
        ["process", "", *(str(ids[name]) for _, name, _ in columns)],
        ["rate", "", *(_number(_rate(process, gammas)) for _, _, process in columns)],
    ]
    linear = {f.parameter for *_, p in columns for f in p.factors if isinstance(f, Linear)}
    nuisances, measured, free = [], [], []
    for parameter in description.parameters:
        name, label = parameter.name, labels[parameter.name]
        if kind[name] in ("exponent", "uniform"):
            word = "lnN" if kind[name] == "exponent" else "lnU"
            nuisances.append([label, word, *(_kappa(effect.get(name)) for effect in effects)])
        elif name in gammas:
            alphas = (
                _number(process.rates.item() / gammas[name].tau) if name in effect else "-"
                for (_, _, process), effect in zip(columns, effects, strict=True)
            )
            nuisances.append([label, f"gmN {round(gammas[name].observed)}", *alphas])
        else:
            if parameter.constraint:
                measured.append(f"{label} param {_measurement(parameter, name in linear)}")
            elif name in arguments:
                free.append(f"{label} extArg {_start(parameter, name in linear)}")
            free += [
                f"{label} rateParam {channel} {process} {_start(parameter, True)}"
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
        [f"imax {len(bins)}", f"jmax {len(ids) - 1}", f"kmax {len(nuisances + measured)}"],
        list(_aligned(observations)),
        table[: len(yields)],
        table[len(yields) :] + measured + free + formulas + groups,
    ]
    return "\n------------\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _check(parameter: Parameter, kind: str) -> None:
    name, constraint = repr(parameter.name), parameter.constraint
    if kind == "exponent" and constraint != Gaussian():
        raise _refusal(f"the constraint on {name} is not centred at 0")
    floor = -math.inf if kind == "exponent" else 0
    if kind in ("exponent", "poisson") and (parameter.low > floor or parameter.high < math.inf):
        raise _refusal(f"{name} has bounds, which lnN and gmN do not take")
    if isinstance(constraint, Poisson) and not is_whole(constraint.observed):
        count = in_full(constraint.observed)
        raise _refusal(f"gmN needs a whole count, and that of {name} is {count}")


def _rate(process: Process, gammas: dict[str, Poisson]) -> float:
    for shift in process.shifts:
        raise _refusal(f"{shift.names[0]!r} adds to {process.name!r}, which needs histograms")
    own = [gammas[name] for factor in process.factors for name in factor.names if name in gammas]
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


def _formula_lines(
    columns: list[tuple[str, str, Process]], labels: dict[str, str]
) -> Iterator[str]:
    uses = [(c, name, f) for c, name, process in columns for f in process.factors if is_formula(f)]
    stems = dict.fromkeys((factor for *_, factor in uses), "formula")
    names = identifiers(stems, prefix="", reserved=labels.values())
    for channel, process, factor in uses:
        match factor:
            case Linear(_, power):
                text = f"pow(@0,{_number(power)})"
            case Formula(_, Expression() as expression):
                text = expression.for_datacard()
            case _:
                raise _refusal(f"a Python function acts on {process!r}")
        arguments = ",".join(labels[name] for name in factor.names)
        yield f"{names[factor]} rateParam {channel} {process} {text} {arguments}"


def _measurement(parameter: Parameter, is_rate: bool) -> str:
    constraint = parameter.constraint
    if isinstance(constraint, SplitGaussian):
        down, width = constraint.down, f"-{_number(constraint.down)}/+{_number(constraint.up)}"
    else:
        assert isinstance(constraint, Gaussian)
        down, width = constraint.sigma, _number(constraint.sigma)
    # Combine's own range of four sigmas will do, if that keeps a rate above zero.
    plain = parameter.unbounded and not (is_rate and constraint.observed < 4 * down)
    words = [_number(constraint.observed), width] + [_range(parameter, is_rate)] * (not plain)
    return " ".join(words)


def _start(parameter: Parameter, is_rate: bool) -> str:
    return f"{_number(parameter.nominal)} {_range(parameter, is_rate)}"


def _range(parameter: Parameter, is_rate: bool) -> str:
    # Without a range, Combine would let a rate go negative.
    reach = 1e6 * max(abs(parameter.nominal), 1)
    low, high = max(parameter.low, 0 if is_rate else -reach), min(parameter.high, reach)
    return f"[{_number(low)},{_number(high)}]"


def _number(value: float) -> str:
    return f"{value:.15g}"


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
