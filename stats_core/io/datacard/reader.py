"""Reads Combine counting datacards, by the rules of its DatacardParser.py and ModelTools.py."""

import fnmatch
import math
import re
from dataclasses import dataclass, field
from reprlib import repr as shown

from stats_core.errors import InputError, count, number, whole
from stats_core.io.analysis import (
    MAX_FACTORS,
    MAX_PROCESSES,
    Analysis,
    check_size,
    listed,
    located,
)
from stats_core.io.datacard.header import CardLine, Column, Header, read_header
from stats_core.models.general import (
    MAX_PARAMETERS,
    Channel,
    Description,
    Factor,
    Linear,
    LogNormal,
    Parameter,
    Poisson,
    Process,
)
from stats_core.report.numbers import in_full

MAX_LINES = 5_000
"""Lines that are neither blank nor a comment."""

_ODD_KAPPA = 3
"""Beyond this factor, an lnN is more often a fraction or a percentage typed by mistake."""
_CONTENT = re.compile(r"^[^\S\n]*+(?!--)[^\w#\n]*+\w[^#\n]*", re.MULTILINE)
CONTINUOUS_GROUP = "countlab_continuous"
"""The group whose gmN stand for an uncertainty, and not for a sample that was counted."""
_SUPPORTED = "Only counting datacards with lnN, gmN, rateParam and group lines can be read."


def read_datacard(text: str) -> Analysis:
    lines = _content(text)
    header, rest = read_header(lines)
    check_size("columns", len(header.columns), MAX_PROCESSES)
    names = {line.text.split(None, 1)[0] for line in rest if _kind(line) != "group"}
    check_size("nuisance parameters", len(names), MAX_PARAMETERS)
    card = _Card(header)
    for line in rest:
        with located(f"line {line.number}"):
            card.add(line)
    header.check("kmax", sum(_kind(line) in ("lnN", "gmN") for line in rest), "lnN and gmN lines")
    return card.finish()


def _content(text: str) -> list[CardLine]:
    lines, line_number, position = list[CardLine](), 1, 0
    for match in _CONTENT.finditer(text):
        line_number += text.count("\n", position, match.start())
        position = match.start()
        lines.append(CardLine(line_number, match[0]))
        check_size("lines besides comments", len(lines), MAX_LINES)
    return lines


def _kind(line: CardLine) -> str:
    return "".join(line.text.split(None, 2)[1:2])


@dataclass
class _Card:
    """Collects the nuisance lines."""

    header: Header
    parameters: dict[str, Parameter] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    factors: dict[Column, list[Factor]] = field(default_factory=dict)
    alphas: dict[Column, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    continuous: set[str] = field(default_factory=set)
    size: int = 0

    def add(self, line: CardLine) -> None:
        name, *words = line.words
        kind = _kind(line)
        if kind == "group":
            if words[1:2] not in (["="], ["+="]):
                raise InputError("file", f"The group {shown(name)} needs = or += after 'group'.")
            if name == CONTINUOUS_GROUP:
                self.continuous.update(words[2:])
            return
        readers = {"lnN": self._log_normal, "gmN": self._gamma, "rateParam": self._rate_parameter}
        if kind not in readers:
            what = "'nuisance edit'" if kind == "edit" else f"{shown(name)} of type {shown(kind)}"
            raise InputError("file", f"{what} is not supported. {_SUPPORTED}")
        if name.endswith("[nofloat]") or name == "r":
            what = "'r' is Combine's signal strength" if name == "r" else "[nofloat] is unsupported"
            raise InputError("file", f"{shown(name)} cannot name a nuisance parameter: {what}.")
        if name in self.kinds and (kind == "gmN" or kind != self.kinds[name]):
            raise InputError("file", f"{shown(name)} is already a {self.kinds[name]}. Rename one.")
        self.kinds[name] = kind
        with located(f"{kind} {shown(name)}"):
            readers[kind](name, words[1:])

    def finish(self) -> Analysis:
        processes: dict[str, list[Process]] = {name: [] for name in self.header.observed}
        for column, rate in self.header.columns.items():
            rate = self.alphas.get(column, rate)
            factors = tuple(self.factors.get(column, ())) if rate else ()
            signal = column.process in self.header.signals
            processes[column.channel].append(Process(column.process, rate, factors, signal))
        channels = [
            Channel(name, observed, tuple(processes[name]))
            for name, observed in self.header.observed.items()
        ]
        for name in sorted(self.continuous):
            with located(f"group {CONTINUOUS_GROUP}, {shown(name)}"):
                gamma = self.parameters.get(name, Parameter(name)).constraint
                if not isinstance(gamma, Poisson):
                    raise InputError("file", "It is not a gmN. Take it out of the group.")
                self.parameters[name] = Parameter(name, Poisson(gamma.observed, continuous=True))
        used = {name for channel in channels for name in channel.parameter_names}
        if idle := [name for name in self.parameters if name not in used]:
            self.notes.append(f"These nuisance parameters change no rate: {listed(idle)}.")
        parameters = tuple(p for p in self.parameters.values() if p.name in used)
        description = Description(tuple(channels), parameters)
        return Analysis("datacard", (description,), tuple(dict.fromkeys(self.notes)))

    def _log_normal(self, name: str, words: list[str]) -> None:
        self.parameters[name] = Parameter(name)
        entries = self._entries(name, words)
        factors = {word: _log_normal(name, word) for word in dict.fromkeys(entries.values())}
        for column, word in entries.items():
            if factor := factors[word]:
                self._apply(column, factor)
        for word, factor in factors.items():
            if factor and "/" not in word and not 1 / _ODD_KAPPA < float(word) < _ODD_KAPPA:
                self.notes.append(
                    f"lnN {shown(name)} multiplies a rate by {float(word):g} at one standard "
                    "deviation, as in Combine. Check it: an uncertainty of 20% is written 1.2."
                )
                break

    def _gamma(self, name: str, words: list[str]) -> None:
        events = whole("N", "".join(words[:1]), "It is the count in the control sample.")
        self.parameters[name] = Parameter(name, Poisson(events))
        for column, word in self._entries(name, words[1:]).items():
            alpha = count("alpha", word, "It is the rate per event in the control sample.")
            if alpha == 0:
                continue
            rate = self.header.columns[column]
            if abs(alpha * events - rate) > max(0.05 * max(rate, 1), alpha):
                raise InputError(
                    "file",
                    f"N * alpha = {events} * {alpha:g} does not match the rate {rate:g} of "
                    f"{column}. Change one of them.",
                )
            if column in self.alphas:
                raise InputError("file", f"{column} already has a gmN, and may have only one.")
            self.alphas[column] = alpha
            self._apply(column, Linear(name))

    def _rate_parameter(self, name: str, words: list[str]) -> None:
        if len(words) > 2 and re.search(r"@|\.root:", words[2]):
            raise InputError(
                "file", "A formula or a workspace is not supported. Give a starting value."
            )
        bounds = re.fullmatch(r"(?:\[([^,]+),([^,]+)\])?", "".join(words[3:]))
        if len(words) < 3 or not bounds:
            raise InputError("file", "Write it as: name rateParam bin process initial [min,max].")
        initial = number("initial", words[2], "It is the starting value.", low=0)
        low, high = -math.inf, math.inf
        if bounds[0]:
            low, high = (number("range", end, "Write it as [min,max].") for end in bounds.groups())
        if not low <= initial <= high:
            span = f"[{in_full(low)},{in_full(high)}]"
            raise InputError("file", f"{in_full(initial)} lies outside its range {span}.")
        parameter = Parameter(name, None, low, high, initial)
        if self.parameters.setdefault(name, parameter) != parameter:
            self.notes.append(f"The lines of rateParam {shown(name)} differ. The first one holds.")

        channels = _matches(words[0], list(self.header.observed), "bin")
        processes = set(_matches(words[1], self.header.processes, "process"))
        columns = [
            column
            for channel in channels
            for column in self.header.by_channel[channel]
            if column.process in processes
        ]
        if not columns:
            raise InputError("file", f"{Column(words[0], words[1])} is not a column of the card.")
        for column in columns:
            self._apply(column, Linear(name))

    def _entries(self, name: str, words: list[str]) -> dict[Column, str]:
        """The value under each column, without the dashes."""
        width = len(self.header.columns)
        if len(words) < width:
            raise InputError(
                "file", f"There are {len(words)} values for {width} columns. Write - for no effect."
            )
        if words[width:] and all(re.fullmatch(r"[-\d./]+", word) for word in words[width:]):
            self.notes.append(
                f"{shown(name)} has numbers past the last column. They are read as a comment."
            )
        pairs = zip(self.header.columns, words, strict=False)
        return {column: word for column, word in pairs if word.strip("-")}

    def _apply(self, column: Column, factor: Factor) -> None:
        self.size += 1
        check_size("effects of nuisance parameters", self.size, MAX_FACTORS)
        self.factors.setdefault(column, []).append(factor)


def _log_normal(name: str, word: str) -> LogNormal | None:
    meaning = "Write 1.2 for 20%, 0.9/1.3 for down/up, or - for no effect."
    kappas = [number("kappa", part, meaning, low=0) for part in word.split("/", 1)]
    if kappas in ([0], [1], [1, 1]):
        return None
    return LogNormal(name, *reversed(kappas))


def _matches(pattern: str, names: list[str], what: str) -> list[str]:
    if "*" not in pattern:
        found = [pattern] if pattern in names else []
    else:
        check_size("characters in a wildcard", len(pattern), 200)
        found = [name for name in names if fnmatch.fnmatchcase(name, pattern)]
    if not found:
        raise InputError("file", f"No {what} matches {shown(pattern)}. There are {listed(names)}.")
    return found
