"""Writes a description as a Combine datacard."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from stats_core.io.base import Written
from stats_core.io.datacard import shape_writer as shapes
from stats_core.io.datacard.formulas import Expression
from stats_core.io.datacard.histograms import Histogram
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
    Channel,
    Description,
    Factor,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Poisson,
    Process,
    SplitGaussian,
)
from stats_core.report.numbers import in_full

_refusal = partial(refusal, "datacard", advice=" Try a workspace.")


class _Column(NamedTuple):
    """A process in a channel, with the names that they get in the card."""

    bin: str
    name: str
    process: Process
    channel: Channel


def write_datacard(description: Description) -> Written:
    plain = plain_form(description, "datacard", shapes.is_morphed)
    writer = _Writer(plain)
    if not (histograms := writer.histograms()):
        return Written(writer.text(None))
    name, data = shapes.root_file(histograms)
    written = Written(writer.text(name), {name: data})
    shapes.check_same(plain, writer.labels, written)
    return written


class _Writer:
    def __init__(self, plain: Description) -> None:
        bare = plain.with_channels(map(shapes.without_mc_stats, plain.channels))
        self.parameters, self.kinds = bare.parameters, kinds(bare, "datacard")
        for parameter in self.parameters:
            _check(parameter, self.kinds[parameter.name])
        self.labels = identifiers({n: n for n in self.kinds}, prefix="theta", reserved=["r"])
        bins = identifiers({c.name: c.name for c in plain.channels}, prefix="bin")
        self.channels = dict(zip(bins.values(), plain.channels, strict=True))
        self.columns = [
            _Column(bins[channel.name], name, process, channel)
            for channel, names in zip(plain.channels, process_names(plain), strict=True)
            for name, process in zip(names, channel.processes, strict=True)
        ]
        self.gammas = {
            p.name: p.constraint for p in self.parameters if isinstance(p.constraint, Poisson)
        }
        self.factors = [
            {f.parameter: f for f in each.process.factors if not _is_apart(f)}
            for each in self.columns
        ]
        self.morphs = [shapes.morphs(each.process) for each in self.columns]

    def text(self, shapes_file: str | None) -> str:
        columns = self.columns
        signals = dict.fromkeys(each.name for each in columns if each.process.signal)
        others = dict.fromkeys(each.name for each in columns if not each.process.signal)
        ids = {name: -i for i, name in enumerate(signals)} | {n: i for i, n in enumerate(others, 1)}
        rates = (self._scale(each.process) * each.process.rates.sum() for each in columns)
        yields = [
            ["bin", "", *(each.bin for each in columns)],
            ["process", "", *(each.name for each in columns)],
            ["process", "", *(str(ids[each.name]) for each in columns)],
            ["rate", "", *map(_number, rates)],
        ]
        counts = (_number(channel.counts.sum()) for channel in self.channels.values())
        nuisances = [row for each in self.parameters if (row := self._nuisance(each))]
        measured, free = self._rate_lines()
        table = list(_aligned(yields + nuisances))
        sizes = len(self.channels), len(ids) - 1, len(nuisances + measured)
        sections = [
            [f"{letter}max {size}" for letter, size in zip("ijk", sizes, strict=True)],
            list(self._shapes_lines(shapes_file)) if shapes_file else [],
            list(_aligned([["bin", *self.channels], ["observation", *counts]])),
            table[: len(yields)],
            [*table[len(yields) :], *measured, *free, *self._formula_lines(), *self._last_lines()],
        ]
        return "\n------------\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def histograms(self) -> dict[str, Histogram]:
        binned = {name: c for name, c in self.channels.items() if shapes.has_histograms(c)}
        found = {
            f"{name}.data_obs": Histogram(c.counts, 0 * c.counts) for name, c in binned.items()
        }
        for column, factors, morphs in zip(self.columns, self.factors, self.morphs, strict=True):
            process = column.process
            kappas = {name: _ends(factors[name]) for name in morphs if name in factors}
            if kappas and not shapes.splits_integrals(column.channel):
                raise _refusal(f"{min(kappas)!r} both adds to {process.name!r} and multiplies it")
            if column.bin in binned:
                for name, side, each in shapes.templates(process, self._scale(process), kappas):
                    variation = f".{self.labels[name]}{side}" if side else ""
                    found[f"{column.bin}.{column.name}{variation}"] = each
        return found

    def _scale(self, process: Process) -> float:
        """The nominal value of its gmN, which Combine's rate includes."""
        own = [self.gammas[n] for each in process.factors for n in each.names if n in self.gammas]
        if len(own) > 1:
            raise _refusal(
                f"{process.name!r} has two Poisson constraints, and may have only one gmN"
            )
        return math.prod(gamma.observed / gamma.tau for gamma in own)

    def _nuisance(self, parameter: Parameter) -> list[str]:
        """Its line, if it is of a kind that has a value for each column."""
        name, kind = parameter.name, self.kinds[parameter.name]
        if gamma := self.gammas.get(name):
            alphas = (
                _number(column.process.rates.sum() / gamma.tau) if name in factors else "-"
                for column, factors in zip(self.columns, self.factors, strict=True)
            )
            return [self.labels[name], f"gmN {round(gamma.observed)}", *alphas]
        if kind not in ("exponent", "uniform"):
            return []
        pairs = [(m.get(name), f.get(name)) for m, f in zip(self.morphs, self.factors, strict=True)]
        values = [_number(1 / morph.width) if morph else _kappa(factor) for morph, factor in pairs]
        word = "lnN" if kind == "exponent" else "lnU"
        if morphs := [morph for morph, _ in pairs if morph]:
            mixed = any(factor and not morph for morph, factor in pairs)
            if kind == "uniform" and mixed:
                raise _refusal(f"{name!r} is a shapeU for some processes and an lnU for others")
            letter = "U" if kind == "uniform" else "N" * isinstance(morphs[0], LogShape)
            word = f"shape{letter}{'?' * mixed}"
        return [self.labels[name], word, *values]

    def _rate_lines(self) -> tuple[list[str], list[str]]:
        """The `param` lines, and those of `rateParam` and `extArg`."""
        factors = [each for column in self.columns for each in column.process.factors]
        arguments = {name for each in factors if is_formula(each) for name in each.names}
        linear = {each.parameter for each in factors if isinstance(each, Linear)}
        measured, free = [], []
        for parameter in (p for p in self.parameters if self.kinds[p.name] in ("gaussian", "free")):
            name, label = parameter.name, self.labels[parameter.name]
            if parameter.constraint:
                measured.append(f"{label} param {_measurement(parameter, name in linear)}")
            elif name in arguments:
                free.append(f"{label} extArg {_start(parameter, name in linear)}")
            free += [
                f"{label} rateParam {column.bin} {column.name} {_start(parameter, True)}"
                for column, own in zip(self.columns, self.factors, strict=True)
                if name in own
            ]
        return measured, free

    def _formula_lines(self) -> Iterator[str]:
        uses = [(c, f) for c in self.columns for f in c.process.factors if is_formula(f)]
        stems = dict.fromkeys((factor for _, factor in uses), "formula")
        names = identifiers(stems, prefix="", reserved=self.labels.values())
        for column, factor in uses:
            match factor:
                case Linear(_, power):
                    text = f"pow(@0,{_number(power)})"
                case Formula(_, Expression() as expression):
                    text = expression.for_datacard()
                case _:
                    raise _refusal(f"a Python function acts on {column.name!r}")
            arguments = ",".join(self.labels[name] for name in factor.names)
            yield f"{names[factor]} rateParam {column.bin} {column.name} {text} {arguments}"

    def _shapes_lines(self, file: str) -> Iterator[str]:
        yield f"shapes * * {file} {shapes.PATTERNS}"
        for name, channel in self.channels.items():
            if not shapes.has_histograms(channel):
                yield f"shapes * {name} FAKE"

    def _last_lines(self) -> Iterator[str]:
        if continuous := [self.labels[n] for n, each in self.gammas.items() if each.continuous]:
            yield f"{CONTINUOUS_GROUP} group = {' '.join(continuous)}"
        for name, channel in self.channels.items():
            if settings := shapes.mc_stats_line(channel):
                yield f"{name} autoMCStats {settings}"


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


def _is_apart(factor: Factor) -> bool:
    return is_formula(factor) or isinstance(factor, LogShape)


def _ends(factor: Factor) -> tuple[float, float]:
    """The factors of an lnN, up and down."""
    if not isinstance(factor, LogNormal | NormSys) or (
        isinstance(factor, NormSys) and not is_interchangeable(factor)
    ):
        raise _refusal(
            f"lnN interpolates {factor.parameter!r} differently from normsys, unless it is "
            f"symmetric and within a factor of {MAX_KAPPA:g}"
        )
    return factor.up, factor.down or 1 / factor.up


def _kappa(factor: Factor | None) -> str:
    if factor is None:
        return "-"
    up, down = _ends(factor)
    has_sides = isinstance(factor, LogNormal) and factor.down is not None
    return f"{_number(down)}/{_number(up)}" if has_sides else _number(up)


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
