"""The part of a Combine datacard up to its `rate` line: channels, processes and yields."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from stats_core.errors import InputError, count, number, shown, whole
from stats_core.io.analysis import MAX_PROCESSES, check_size, listed, located
from stats_core.models.general import MAX_CHANNELS

MAX_PROCESS_NAMES = 500
FROM_HISTOGRAM = -1
"""The rate or observation that stands for the integral of a histogram."""

_ONCE = ("imax", "jmax", "kmax", "observation", "rate")
_NUISANCE = re.compile(
    r"(?:ln[NU]|gm[NM]|trG|dFD|rateParam|flatParam|autoMCStats)\b|(?:shape[NU2?]*|param) [-\d]"
)
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class CardLine:
    number: int
    text: str

    @property
    def words(self) -> list[str]:
        """Not kept, and not split past the most that a line can need, to bound the memory."""
        return self.text.split(maxsplit=2 * MAX_PROCESSES)

    @property
    def kind(self) -> str:
        """Its second word, if it has one."""
        return "".join(self.text.split(maxsplit=2)[1:2])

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
    channels: list[str]
    observed: dict[str, float]
    """Empty if the card has no observation."""
    columns: dict[Column, float]
    """The rate of each column, in the card's order."""
    signals: set[str]
    lines: dict[str, list[CardLine]]

    @cached_property
    def processes(self) -> list[str]:
        return list(dict.fromkeys(column.process for column in self.columns))

    @cached_property
    def by_channel(self) -> dict[str, list[Column]]:
        columns: dict[str, list[Column]] = {name: [] for name in self.channels}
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
    [rate] = found["rate"]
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
        rates = [
            number("rate", word, "It is an expected number of events.") for word in rate.values
        ]

    channels = _channels(declared[0] if declared else None, bins)
    header = Header(
        channels,
        _observed(channels, found["observation"][0]) if found["observation"] else {},
        dict(zip(columns, rates, strict=True)),
        _signals(names, ids),
        found,
    )
    check_size("process names", len(header.processes), MAX_PROCESS_NAMES)
    header.check("imax", len(channels), "bins")
    header.check("jmax", len(header.processes) - 1, "processes minus one")
    return header, rest


def _sort(lines: list[CardLine]) -> tuple[dict[str, list[CardLine]], list[CardLine]]:
    found: dict[str, list[CardLine]] = {key: [] for key in (*_ONCE, "bin", "process", "shapes")}
    remaining, unknown = iter(lines), list[CardLine]()
    for line in remaining:
        keyword = "observation" if line.words[0] == "Observation" else line.words[0]
        if keyword in found:
            if keyword != "shapes" and len(found[keyword]) == (1 if keyword in _ONCE else 2):
                raise line.error(f"There is one '{keyword}' line too many.")
            found[keyword].append(line)
        else:
            unknown.append(line)
        if keyword == "rate":
            break
    for each in unknown:
        _check_comment(each, found)
    if not found["rate"]:
        raise InputError("file", "The datacard has no 'rate' line.")
    for keyword, needed in (("bin", 1), ("process", 2)):
        if len(found[keyword]) < needed:
            what = "two 'process' lines" if needed == 2 else f"a line that starts with '{keyword}'"
            raise found["rate"][0].error(f"'rate' must come after {what}.")
    return found, list(remaining)


def _check_comment(line: CardLine, found: dict[str, list[CardLine]]) -> None:
    """Combine skips unknown lines before `rate`. Refuse one that looks meant to be read."""
    first, values = line.words[0], line.values
    if _NUISANCE.match(" ".join(values[:2])):
        raise line.error(f"The {values[0]} {shown(first)} must come after a 'rate' line.")
    numeric = bool(values) and all(map(_NUMBER.fullmatch, values))
    widths = {len(each.values) for key in ("process", "observation", "rate") for each in found[key]}
    could_be = {
        "observation": numeric and not found["observation"],
        "rate": numeric and not found["rate"],
        "process": len(values) in widths and len(found["process"]) < 2,
        "bin": len(values) in widths and len(found["bin"]) < 2,
        "shapes": any(word.endswith((".root", ".csv")) for word in values[2:3]),
    }
    meant = get_close_matches(first[:40].lower(), [k for k in could_be if could_be[k]], 1, 0.7)
    if not meant and could_be["observation"] and first[0].isalpha() and found["rate"]:
        meant = ["observation"]
    if meant:
        raise line.error(
            f"{shown(first)} is no keyword. Write '{meant[0]}', or start a comment with #."
        )


def _all_integers(line: CardLine) -> bool:
    return all(re.fullmatch(r"[-+]?[0-9]{1,18}", word) for word in line.values)


def _channels(declared: CardLine | None, bins: CardLine) -> list[str]:
    used = list(dict.fromkeys(bins.values))
    check_size("bins", len(used), MAX_CHANNELS)
    names = declared.values if declared else used
    if sorted(names) != sorted(used):
        raise bins.error(
            f"The bins here ({listed(used)}) must be those of the other 'bin' line "
            f"({listed(names)}), which names each once."
        )
    return names


def _observed(channels: list[str], line: CardLine) -> dict[str, float]:
    if len(line.values) != len(channels):
        raise line.error(f"'observation' has {len(line.values)} values for {len(channels)} bins.")
    meaning = "It is the number of events seen."
    with located(f"line {line.number}"):
        values = [number("observation", word, meaning) for word in line.values]
        return {
            name: value if value == FROM_HISTOGRAM else count("observation", value, meaning)
            for name, value in zip(channels, values, strict=True)
        }


def _signals(names: CardLine, ids: CardLine) -> set[str]:
    pairs = list(zip(names.values, map(int, ids.values), strict=True))
    signals = {name for name, index in pairs if index <= 0}
    if both := [name for name, index in pairs if index > 0 and name in signals]:
        raise ids.error(f"{shown(both[0])} is a signal in one bin and a background in another.")
    return signals
