"""What the lines after a datacard's `rate` say, by the rules of DatacardParser.py."""

import fnmatch
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

from stats_core.errors import InputError, number, positive, shown, whole
from stats_core.io.analysis import MAX_FACTORS, check_size, listed, located
from stats_core.io.datacard.header import CardLine, Column, Header
from stats_core.io.notes import ResultNote
from stats_core.report.numbers import in_full

Effect: TypeAlias = float | tuple[float, float]
"""The value under a column: one number, or down and up."""
Bounds: TypeAlias = tuple[float, float]

UNBOUNDED = (-math.inf, math.inf)
SHAPES = [f"shape{kind}{maybe}" for kind in ("", "2", "N", "N2", "U") for maybe in ("", "?")]
LINEAR = {"trG": 0, "dFD": 1, "unif": 2}
"""The kinds whose factor is 1 + value * parameter."""
_ARGUMENTS = {"lnN": 0, "lnU": 0, "gmM": 0, "gmN": 1} | LINEAR | dict.fromkeys(SHAPES, 0)
"""The kinds that have a value for each column, and how many numbers come before those."""
_OUT_OF_SCOPE = {
    "discrete": "Discrete profiling is not supported.",
    "constr": "It is a penalty with no measurement for toys to vary. For one parameter, use param.",
    "dFD2": "It is a penalty with no measurement for toys to vary. Use dFD.",
}
_MAX_COMPARED = 20_000_000
_VALUE = re.compile(r"-+|[-+]?[\d.]+(e[-+]?\d+)?(/[\d.]+)?")


@dataclass
class Nuisance:
    """A line with a value for each column."""

    name: str
    kind: str
    line: CardLine
    effects: dict[Column, Effect]
    arguments: tuple[float, ...] = ()
    templates: dict[Column, str] = field(default_factory=dict)
    """The name that its histograms have, where it has been renamed."""


class Variable(NamedTuple):
    """A rateParam or an extArg with a starting value."""

    name: str
    line: CardLine
    initial: float
    bounds: Bounds


class RateFormula(NamedTuple):
    """A rateParam that is worked out from other parameters."""

    name: str
    line: CardLine
    text: str
    arguments: tuple[str, ...]


class Measured(NamedTuple):
    """A `param` line."""

    line: CardLine
    mean: float
    down: float
    up: float
    bounds: Bounds


class McStats(NamedTuple):
    """An `autoMCStats` line."""

    threshold: float
    include_signal: bool
    normalise: bool
    """Whether a shape's change of integral is split off, which is hist-mode 1."""


@dataclass
class Card:
    header: Header
    nuisances: list[Nuisance] = field(default_factory=list)
    rates: dict[Column, list[Variable | RateFormula]] = field(default_factory=dict)
    """Combine keeps pairs that are no column too, and their order decides which line holds."""
    external: dict[str, Variable] = field(default_factory=dict)
    measured: dict[str, Measured] = field(default_factory=dict)
    flat: set[str] = field(default_factory=set)
    frozen: set[str] = field(default_factory=set)
    mc_stats: dict[str, McStats] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    size: int = 0
    comparisons: int = 0

    def add(self, line: CardLine) -> None:
        if not line.kind:
            raise InputError("file", f"{shown(line.text.strip())} needs a type, such as lnN.")
        name, kind, *words = line.words
        readers: dict[str, Callable[[str, CardLine, list[str]], None]] = {
            "rateParam": self._rate_parameter,
            "extArg": self._external,
            "param": self._measured,
            "flatParam": lambda name, *_: self.flat.add(name),
            "autoMCStats": self._mc_stats,
            "group": self._group,
        } | dict.fromkeys(_ARGUMENTS, self._nuisance)
        if kind not in readers:
            similar = [each for each in readers if each.lower() == kind.lower()]
            similar += [*get_close_matches(kind[:40], readers, 1, 0.5), "lnN"]
            advice = _OUT_OF_SCOPE.get(kind, f"That type is unknown. Is it {similar[0]}?")
            raise InputError("file", f"{shown(name)} is of type {shown(kind)}. {advice}")
        if name == "r" and kind != "group":
            raise InputError("file", "'r' is Combine's signal strength. Choose another name.")
        if name.endswith("[nofloat]"):
            name = name.removesuffix("[nofloat]")
            self.notes.append(
                ResultNote(
                    "Parameters marked [nofloat] float in every fit. Combine does the same, except "
                    "in HybridNew, which holds each at its measured value."
                )
            )
        with located(f"{kind} {shown(name)}"):
            readers[kind](name, line, words)

    def grow(self, effects: int) -> None:
        self.size += effects
        check_size("effects of nuisance parameters", self.size, MAX_FACTORS)

    def spend(self, comparisons: int) -> None:
        """Bound the time that wildcards and edits take."""
        self.comparisons += comparisons
        check_size("comparisons of names by wildcards and edits", self.comparisons, _MAX_COMPARED)

    def _matches(self, pattern: str, names: list[str], what: str) -> list[str]:
        if "*" not in pattern:
            self.spend(len(names) // 10)
            found = [pattern] if pattern in names else []
        else:
            check_size("characters in a wildcard", len(pattern), 200)
            self.spend(len(names))
            found = list(filter(re.compile(fnmatch.translate(pattern)).match, names))
        if not found:
            known = listed(names)
            raise InputError("file", f"No {what} matches {shown(pattern)}. There are {known}.")
        return found

    def _nuisance(self, name: str, line: CardLine, words: list[str]) -> None:
        kind, columns = line.kind, self.header.columns
        before, words = words[: _ARGUMENTS[kind]], words[_ARGUMENTS[kind] :]
        _check_width(words, len(columns))
        if kind == "gmN":
            whole("N", before[0], "It is the count in the control sample.")
        arguments = tuple(number(kind, word, "It comes before the columns.") for word in before)
        values = {word: effect(kind, word) for word in dict.fromkeys(words[: len(columns)])}
        pairs = zip(columns, words, strict=False)
        effects = {column: value for column, word in pairs if (value := values[word])}
        self.grow(len(effects))
        self.nuisances.append(Nuisance(name, kind, line, effects, arguments))

    def _rate_parameter(self, name: str, line: CardLine, words: list[str]) -> None:
        if len(words) < 3:
            raise InputError("file", "Write it as: name rateParam bin process initial [min,max].")
        definition: Variable | RateFormula
        if len(words) == 4 and not words[3].startswith("["):
            definition = RateFormula(name, line, words[2], tuple(words[3].split(",")))
        else:
            definition = _variable(name, line, words[2:])
        channels = self._matches(words[0], self.header.channels, "bin")
        processes = self._matches(words[1], self.header.processes, "process")
        self.grow(len(channels) * len(processes))
        for process in processes:
            for channel in channels:
                self.rates.setdefault(Column(channel, process), []).append(definition)

    def _external(self, name: str, line: CardLine, words: list[str]) -> None:
        self.external[name] = _variable(name, line, words or [""])

    def _measured(self, name: str, line: CardLine, words: list[str]) -> None:
        if len(words) < 2 or not re.fullmatch(r"[^/]+|-[^/]+/\+[^/]+", words[1]):
            raise InputError("file", "Write it as: name param mean sigma, or mean -down/+up.")
        mean = number("mean", words[0], "It is the measured value.")
        parts = words[1][1:].split("/") if "/" in words[1] else words[1:2] * 2
        down, up = (positive("sigma", part, "It is the constraint's width.") for part in parts)
        new = Measured(line, mean, down, up, _bounds(words[2:]))
        if (old := self.measured.setdefault(name, new))[1:4] != new[1:4]:
            raise InputError("file", f"Line {old.line.number} gives {shown(name)} another param.")

    def _mc_stats(self, pattern: str, line: CardLine, words: list[str]) -> None:
        if not 1 <= len(words) <= 3:
            raise InputError("file", "Write it as: bin autoMCStats threshold [signal] [hist-mode].")
        text, signal, mode = (*words, *("0", "1")[len(words) - 1 :])
        if signal not in ("0", "1") or mode not in ("1", "2"):
            raise InputError("file", "include-signal must be 0 or 1, and hist-mode 1 or 2.")
        threshold = number("threshold", text, "Up to it, each process gets its own parameter.")
        channels = self._matches(pattern, self.header.channels, "bin")
        self.mc_stats |= dict.fromkeys(channels, McStats(threshold, signal == "1", mode == "1"))

    def _group(self, name: str, line: CardLine, words: list[str]) -> None:
        if words[:1] not in (["="], ["+="]):
            raise InputError("file", f"The group {shown(name)} needs = or += after 'group'.")
        self.groups.setdefault(name, []).extend(words[1:])


def effect(kind: str, word: str) -> Effect:
    """The value that `word` gives a column, which is 0 for none."""
    meaning = "Write 1.2 for 20%, 0.9/1.3 for down/up, or - for no effect."
    if not word.strip("-"):
        return 0.0
    if "/" not in word:
        low = -math.inf if kind in LINEAR else 0
        return (
            number("kappa", word, meaning, low=0)
            if kind[:2] == "ln"
            else number("The value", word, "Write - for no effect.", low=low)
        )
    if kind not in ("lnN", "lnU") and not kind.endswith("?"):
        raise InputError("file", f"A {kind} cannot be asymmetric, as {shown(word)} is.")
    down, up = word.split("/", 1)
    return positive("down", down, meaning), positive("up", up, meaning)


def _check_width(words: list[str], width: int) -> None:
    """Combine takes what follows the last column for a comment, even a value pushed there."""
    values = min(len(words), width)
    extra = words[width:]
    is_sentence = len(extra) > 1 and extra[0].isdecimal() and not _VALUE.fullmatch(extra[1])
    while not is_sentence and words[values:] and _VALUE.fullmatch(words[values]):
        values += 1
    if values != width:
        advice = "Write - for no effect." if values < width else "Start a comment with #."
        raise InputError("file", f"There are {values} values for {width} columns. {advice}")


def _variable(name: str, line: CardLine, words: list[str]) -> Variable:
    if ":" in words[0]:
        raise InputError("file", "It is taken from a RooWorkspace. Give a number.")
    initial = number("initial", words[0], "It is the starting value.")
    low, high = (initial, initial) if words[1:] == ["[const]"] else _bounds(words[1:])
    if not low <= initial <= high:
        span = f"[{in_full(low)},{in_full(high)}]"
        raise InputError("file", f"{in_full(initial)} lies outside its range {span}.")
    return Variable(name, line, initial, (low, high))


def _bounds(words: list[str]) -> Bounds:
    if not words:
        return UNBOUNDED
    if not (ends := re.fullmatch(r"\[([^,]+),([^,]+)\]", "".join(words))):
        raise InputError("file", f"{shown(' '.join(words))} is not a range. Write [min,max].")
    low, high = (number("range", end, "Write it as [min,max].") for end in ends.groups())
    return low, high
