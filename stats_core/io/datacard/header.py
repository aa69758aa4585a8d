"""The part of a Combine datacard up to its `rate` line: channels, processes and yields."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from reprlib import repr as shown
from typing import NamedTuple

from stats_core.errors import InputError, count, whole
from stats_core.io.analysis import MAX_PROCESSES, check_size, listed, located
from stats_core.models.general import MAX_CHANNELS

MAX_PROCESS_NAMES = 500

_ONCE = ("imax", "jmax", "kmax", "observation", "rate")
_NUISANCE_KINDS = ("lnN", "lnU", "gmN", "gmM", "trG", "rateParam", "flatParam", "autoMCStats")


class CardLine(NamedTuple):
    number: int
    text: str

    @property
    def words(self) -> list[str]:
        return self.text.split()

    @property
    def values(self) -> list[str]:
        return self.words[1:]

    def error(self, message: str) -> InputError:
        return InputError("file", f"line {self.number}: {message}")


class Column(NamedTuple):
    channel: str
    process: str

    def __str__(self) -> str:
        return f"process {shown(self.process)} in bin {shown(self.channel)}"


@dataclass(frozen=True)
class Header:
    observed: dict[str, float]
    columns: dict[Column, float]
    """The rate of each column, in the card's order."""
    signals: set[str]
    lines: dict[str, list[CardLine]]

    @cached_property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(column.process for column in self.columns))

    @cached_property
    def by_channel(self) -> dict[str, list[Column]]:
        columns: dict[str, list[Column]] = {name: [] for name in self.observed}
        for column in self.columns:
            columns[column.channel].append(column)
        return columns

    def check(self, keyword: str, found: int, what: str) -> None:
        """Compare imax, jmax or kmax with what the card holds."""
        for line in self.lines[keyword]:
            word = "".join(line.values[:1])
            with located(f"line {line.number}"):
                declared = found if word == "*" else whole(keyword, word, "It may also be *.")
            if declared != found:
                raise line.error(
                    f"{keyword} is {declared}, but the number of {what} is {found}. "
                    "Correct it, or write *."
                )


def read_header(lines: list[CardLine]) -> tuple[Header, list[CardLine]]:
    """The header, and the lines that follow it."""
    found, rest = _sort(lines)
    [rate], [observation] = found["rate"], found["observation"]
    *declared, bins = found["bin"]
    names, ids = found["process"]
    if not _all_integers(ids):
        names, ids = ids, names
    if not _all_integers(ids):
        raise names.error("One process line must hold whole numbers: 0 or less for a signal.")
    check_size("columns", len(names.values), MAX_PROCESSES)
    for line in (bins, ids, rate):
        if len(line.values) != len(names.values):
            raise line.error(
                f"'{line.words[0]}' has {len(line.values)} values, but line {names.number} "
                f"names {len(names.values)} processes."
            )
    columns = [Column(*pair) for pair in zip(bins.values, names.values, strict=True)]
    if repeated := [column for column, uses in Counter(columns).items() if uses > 1]:
        raise names.error(f"The {repeated[0]} has two columns. Merge or rename them.")
    with located(f"line {rate.number}"):
        rates = [count("rate", word, "It is an expected number of events.") for word in rate.values]

    header = Header(
        _observed(declared[0] if declared else None, bins, observation),
        dict(zip(columns, rates, strict=True)),
        _signals(names, ids),
        found,
    )
    check_size("process names", len(header.processes), MAX_PROCESS_NAMES)
    header.check("imax", len(header.observed), "bins")
    header.check("jmax", len(header.processes) - 1, "processes minus one")
    return header, rest


def _sort(lines: list[CardLine]) -> tuple[dict[str, list[CardLine]], list[CardLine]]:
    found: dict[str, list[CardLine]] = {keyword: [] for keyword in (*_ONCE, "bin", "process")}
    remaining = iter(lines)
    for line in remaining:
        keyword, *values = line.words
        keyword = "observation" if keyword == "Observation" else keyword
        # combineCards.py marks a counting channel with "shapes * bin FAKE".
        if keyword == "shapes" and values[2:] != ["FAKE"]:
            raise line.error("'shapes' is not supported. Only counting datacards can be read.")
        if keyword in found:
            if len(found[keyword]) == (1 if keyword in _ONCE else 2):
                raise line.error(f"There is one '{keyword}' line too many.")
            found[keyword].append(line)
        elif values and values[0] in _NUISANCE_KINDS:
            raise line.error(f"The {values[0]} {shown(keyword)} must come after a 'rate' line.")
        if keyword == "rate":
            break
    else:
        raise InputError("file", "The datacard has no 'rate' line.")
    for keyword, needed in (("observation", 1), ("bin", 1), ("process", 2)):
        if len(found[keyword]) < needed:
            what = "two 'process' lines" if needed == 2 else f"a line that starts with '{keyword}'"
            raise line.error(f"'rate' must come after {what}.")
    return found, list(remaining)


def _all_integers(line: CardLine) -> bool:
    return all(re.fullmatch(r"[-+]?[0-9]{1,18}", word) for word in line.values)


def _observed(declared: CardLine | None, bins: CardLine, observation: CardLine) -> dict[str, float]:
    used = list(dict.fromkeys(bins.values))
    check_size("channels", len(used), MAX_CHANNELS)
    names = declared.values if declared else used
    if sorted(names) != sorted(used):
        raise bins.error(
            f"The bins here ({listed(used)}) must be those of the other 'bin' line "
            f"({listed(names)}), which names each once."
        )
    if len(observation.values) != len(names):
        raise observation.error(
            f"'observation' has {len(observation.values)} values for {len(names)} bins."
        )
    with located(f"line {observation.number}"):
        return {
            name: count("observation", word, "It is the number of events seen.")
            for name, word in zip(names, observation.values, strict=True)
        }


def _signals(names: CardLine, ids: CardLine) -> set[str]:
    pairs = list(zip(names.values, map(int, ids.values), strict=True))
    signals = {name for name, index in pairs if index <= 0}
    if both := [name for name, index in pairs if index > 0 and name in signals]:
        raise ids.error(f"{shown(both[0])} is a signal in one bin and a background in another.")
    if not signals:
        raise ids.error("No process is a signal. Give the signal an id of 0 or less.")
    return signals
