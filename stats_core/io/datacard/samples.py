"""One column of a datacard as a process, by the rules of ModelTools.py and ShapeTools.py."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from stats_core.errors import InputError, number, shown
from stats_core.io.analysis import located
from stats_core.io.datacard.card import LINEAR, SHAPES, Card, Effect, Nuisance
from stats_core.io.datacard.formulas import Expression, Term, operation, powers
from stats_core.io.datacard.header import FROM_HISTOGRAM, Column
from stats_core.io.datacard.histograms import Histogram, Shapes
from stats_core.io.datacard.parameters import Parameters
from stats_core.io.notes import ResultNote
from stats_core.models.general import (
    Factor,
    Formula,
    Linear,
    LogNormal,
    LogShape,
    Process,
    Shift,
)
from stats_core.report.numbers import in_full
from stats_core.types import Floats

_RATE_TOLERANCE = 0.01
_GAMMA_TOLERANCE = 0.05
_SAME_INTEGRAL = 1e-3
"""Combine drops a smaller change of a shape's integral."""


@dataclass
class Sample:
    """A column while its nuisance lines are applied."""

    column: Column
    signal: bool
    rate: float
    histogram: Histogram | None
    scale: float = 1.0
    """What multiplies the rate besides `factors`."""
    factors: list[Factor] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)
    has_gamma: bool = False
    start: float = 1.0
    """The product of `factors` before any fit."""
    normalised: bool = False
    morphed: bool = False

    @property
    def yields(self) -> Floats:
        """For a histogram, which Combine holds at zero or above in each bin."""
        assert self.histogram is not None
        values = self.histogram.values
        total = values.sum()
        if not self.morphed and total > 0:
            values = np.maximum(values, 0)
            total = values.sum() if self.normalised else total
        return np.asarray(values * (self.scale * self.rate / total))

    def process(self) -> Process:
        rate = self.scale * self.rate if self.histogram is None else tuple(self.yields)
        return Process(
            self.column.process,
            rate,
            tuple(self.factors),
            self.signal,
            tuple(self.shifts),
            clipped=self.morphed and self.rate > 0,
            normalised=self.morphed and self.normalised,
        )


class Samples:
    def __init__(self, card: Card, parameters: Parameters, shapes: Shapes) -> None:
        self._card, self._parameters, self._shapes = card, parameters, shapes
        self._nuisances: defaultdict[Column, list[Nuisance]] = defaultdict(list)
        for nuisance in card.nuisances:
            for column in nuisance.effects:
                self._nuisances[column].append(nuisance)

    def of(self, column: Column) -> Sample:
        header, nuisances = self._card.header, self._nuisances[column]
        rate, signal = header.columns[column], column.process in header.signals
        if rate == 0 and not any(each.kind == "gmN" for each in nuisances):
            return Sample(column, signal, 0.0, None)
        histogram = self._shapes.nominal(column)
        has_errors = column.channel in self._card.mc_stats
        sample = Sample(column, signal, rate, histogram, normalised=not has_errors)
        with located(f"line {header.lines['rate'][0].number}"):
            self._settle_rate(sample, own_integral=has_errors)
        if histogram is not None and not histogram.values.sum():
            return Sample(column, signal, 0.0, None)
        morphs = [each for each in nuisances if self._is_morph(each, column)]
        for nuisance in nuisances:
            with located(f"line {nuisance.line.number}: {nuisance.kind} {shown(nuisance.name)}"):
                if not any(nuisance is each for each in morphs):
                    self._scale(sample, nuisance, nuisance.effects[column])
        definitions = self._card.rates.get(column, ())
        uses = Counter(each.name for each in definitions)
        self._card.notes += [
            ResultNote(f"Several lines put {shown(name)} on one rate. As in Combine, all act.")
            for name in uses
            if uses[name] > 1
        ]
        for definition in definitions:
            self._multiply(sample, self._parameters.term(definition.name))
            with located(f"line {definition.line.number}"):
                meaning = "Choose starting values that give it one."
                number(f"The value of {shown(definition.name)}", sample.start, meaning, low=0)
        # The blend between down and up is as wide as the smallest scale of the sample's shapes.
        blend = min([1.0, *(_scale_of(each, column) for each in morphs)])
        self._card.grow(len(morphs) * (histogram.values.size if histogram else 0))
        for nuisance in morphs:
            with located(f"line {nuisance.line.number}: {nuisance.kind} {shown(nuisance.name)}"):
                self._morph(sample, nuisance, blend)
        return sample

    def _settle_rate(self, sample: Sample, *, own_integral: bool) -> None:
        if sample.histogram is None:
            if sample.rate == FROM_HISTOGRAM:
                raise InputError("file", f"The {sample.column} has a rate of -1, but no histogram.")
            return
        integral = float(sample.histogram.values.sum())
        agrees = abs(integral - sample.rate) <= _RATE_TOLERANCE * max(1, abs(sample.rate))
        if sample.rate != FROM_HISTOGRAM and not agrees:
            raise InputError(
                "file",
                f"The rate of the {sample.column} is {in_full(sample.rate)}, but its histogram "
                f"holds {integral:g}. Correct it, or write -1.",
            )
        if sample.rate == FROM_HISTOGRAM or own_integral:
            sample.rate = integral

    def _is_morph(self, nuisance: Nuisance, column: Column) -> bool:
        if not nuisance.kind.endswith("?"):
            return nuisance.kind in SHAPES
        name = nuisance.templates.get(column, nuisance.name)
        return self._shapes.variation(column, f"{name}Up", required=False) is not None

    def _scale(self, sample: Sample, nuisance: Nuisance, value: Effect) -> None:
        name = nuisance.name
        if isinstance(value, tuple):
            sample.factors += [LogNormal(name, value[1], value[0])] * (value != (1, 1))
        elif nuisance.kind == "gmN":
            self._gamma(sample, nuisance, value)
        elif nuisance.kind == "gmM":
            sample.factors.append(Linear(name))
        elif nuisance.kind in LINEAR:
            self._multiply(sample, operation("+", 1.0, operation("*", value, name)))
        elif value != 1:
            sample.factors.append(LogNormal(name, value))

    def _gamma(self, sample: Sample, nuisance: Nuisance, alpha: float) -> None:
        (events,), rate = nuisance.arguments, sample.rate
        if sample.has_gamma:
            raise InputError(
                "file", f"The {sample.column} already has a gmN, and may have only one."
            )
        if abs(alpha * events - rate) > max(_GAMMA_TOLERANCE * max(rate, 1), alpha):
            raise InputError(
                "file",
                f"N * alpha = {events:.0f} * {alpha:g} does not match the rate {rate:g} of "
                f"{sample.column}. Change one of them.",
            )
        if sample.histogram is None or sample.normalised:
            sample.rate = alpha
        else:
            sample.scale /= events or 1
        sample.start *= events + 1
        sample.has_gamma = True
        sample.factors.append(Linear(nuisance.name))

    def _morph(self, sample: Sample, nuisance: Nuisance, blend: float) -> None:
        column, name = sample.column, nuisance.name
        stem, scale = nuisance.templates.get(column, name), _scale_of(nuisance, column)
        found = [self._shapes.variation(column, stem + side) for side in ("Up", "Down")]
        assert sample.histogram is not None
        nominal = sample.histogram.values
        varied = [each.values for each in found if each]
        if sizes := {each.size for each in varied} - {nominal.size}:
            raise InputError(
                "file", f"It has {min(sizes)} bins, but the {column} has {nominal.size}."
            )
        stats = self._card.mc_stats.get(column.channel)
        if stats is None or stats.normalise:
            kappas = [float(each.sum() / nominal.sum()) for each in varied]
            if min(kappas) <= 0:
                raise InputError("file", f"A variation of the {column} is empty, or sums below 0.")
            varied = [each / kappa for each, kappa in zip(varied, kappas, strict=True)]
            if max(abs(kappa - 1) for kappa in kappas) >= _SAME_INTEGRAL:
                sample.factors.append(LogNormal(name, kappas[0] ** scale, kappas[1] ** scale))
        if all(np.allclose(each, nominal, rtol=1e-12, atol=0) for each in varied):
            return
        sample.morphed = True
        if nuisance.kind.startswith("shapeN"):
            up, down = (tuple(_ratio(each, nominal) ** scale) for each in varied)
            sample.factors.append(LogShape(name, up, down, blend / scale))
            sample.normalised = True
        else:
            unit = scale * sample.scale * sample.rate / nominal.sum()
            up, down = (tuple(unit * (each - nominal)) for each in varied)
            sample.shifts.append(Shift(name, up, down, blend / scale))

    def _multiply(self, sample: Sample, term: Term) -> None:
        expression, parameters = Expression(term), self._parameters.by_name
        start = {name: parameters[name].nominal for name in expression.parameters}
        sample.start *= float(expression(*start.values()))
        # A product of powers is fitted faster, but holds its parameters at zero or above.
        product = powers(term)
        if (
            product
            and product[0] > 0
            and (isinstance(term, str) or min(start.values(), default=1) > 0)
        ):
            sample.factors += [Linear(name, power) for name, power in product[1].items() if power]
            sample.scale *= product[0]
            sample.start /= product[0]
        else:
            sample.factors.append(Formula(expression.parameters, expression))


def _scale_of(nuisance: Nuisance, column: Column) -> float:
    if isinstance(scale := nuisance.effects[column], tuple):
        raise nuisance.line.error(f"The {column} has histograms, so its value cannot be down/up.")
    return scale


def _ratio(varied: Floats, nominal: Floats) -> Floats:
    ratio = np.ones_like(nominal)
    return np.divide(varied, nominal, out=ratio, where=(varied > 0) & (nominal > 0))
