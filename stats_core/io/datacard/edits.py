"""`nuisance edit` lines, by the rules of NuisanceModifier.py."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from stats_core.errors import InputError, choice, shown
from stats_core.io.analysis import check_size
from stats_core.io.datacard.card import SHAPES, Card, Effect, Nuisance, RateFormula, effect
from stats_core.io.datacard.header import CardLine, Column

_USAGE = {
    "add": "process bin name type value [addq|overwrite]",
    "drop": "process bin name [ifexists]",
    "rename": "process bin old new [ifexists]",
    "changepdf": "name type",
    "merge": "process bin kept merged [ifexists]",
    "split": "process bin old new1 new2 value1 value2 [ifexists]",
    "freeze": "name [ifexists]",
    "flip": "process bin name [p2n] [n2p] [ifexists]",
}
_LOGARITHMIC = ("lnN", "lnU")
_STEPS_IN_COMPARISON = 100
"""Steps of a regular expression that take as long as comparing two names."""


def edit(card: Card, line: CardLine) -> None:
    verb, *words = line.words[2:] or [""]
    usage = _USAGE[choice("nuisance edit", verb, _USAGE)]
    card.spend(len(card.header.columns) + len(card.nuisances) + sum(map(len, card.rates.values())))
    if verb == "rename" and len(words) == 2:
        return _Edit(card, line, []).rename_everywhere(*words)
    needed = sum(not word.startswith("[") for word in usage.split())
    if len(words) < needed or not all(
        word in re.findall(r"\w+", usage.partition("[")[2] + " ifexists") for word in words[needed:]
    ):
        raise InputError("file", f"Write it as: nuisance edit {verb} {usage}.")
    action: Callable[..., object] = getattr(_Edit(card, line, words[needed:]), verb)
    if not action(*words[:needed]) and "ifexists" not in words[needed:]:
        # Combine lets these pass, at most with a warning.
        if verb not in ("add", "changepdf") and (verb in ("rename", "freeze") or words[1] != "*"):
            raise InputError("file", f"There is nothing to {verb}. Correct it, or add ifexists.")
        card.notes.append(f"The 'nuisance edit {verb}' on line {line.number} matches nothing.")
    return None


@dataclass
class _Edit:
    """Each verb returns something true if it found what it names."""

    card: Card
    line: CardLine
    options: list[str]

    def add(self, process: str, channel: str, name: str, kind: str, value: str) -> object:
        choice("type", kind, [*_LOGARITHMIC, "gmM", "trG", *SHAPES])
        columns = self._columns(process, channel)
        self._set(name, kind, dict.fromkeys(columns, effect(kind, value)), self.options)
        return columns

    def drop(self, process: str, channel: str, name: str) -> object:
        return self._take(process, channel, self._named(name))

    def rename(self, process: str, channel: str, old: str, new: str) -> object:
        """In those columns, this takes the place of whatever `new` did before."""
        taken, nuisances = self._take(process, channel, self._renamable(old)), self.card.nuisances
        for source, effects in taken:
            same = [each for each in nuisances if (each.name, each.kind) == (new, source.kind)]
            # Combine does not find one that add or split has made, and so keeps both.
            same = [each for each in same if each.line.kind != "edit" and each is not source]
            if not same:
                same.append(replace(source, name=new, effects={}, templates={}))
                nuisances += same
            self._take(process, channel, same[-1:])
            same[-1].effects |= effects
            same[-1].templates |= {each: source.templates.get(each, old) for each in effects}
        return taken

    def rename_everywhere(self, old: str, new: str) -> None:
        card = self.card
        if not (found := self._renamable(old)) and old not in card.measured:
            raise InputError("file", f"There is no nuisance parameter {shown(old)} to rename.")
        for nuisance in found:
            nuisance.name = new
            nuisance.templates = dict.fromkeys(nuisance.effects, old) | nuisance.templates
        if old not in card.measured:
            return
        measured = card.measured.pop(old)
        if card.measured.setdefault(new, measured)[1:4] != measured[1:4]:
            raise InputError("file", f"{shown(old)} and {shown(new)} have different constraints.")
        for definitions in card.rates.values():
            for index, each in enumerate(definitions):
                if isinstance(each, RateFormula):
                    arguments = tuple(new if name == old else name for name in each.arguments)
                    definitions[index] = each._replace(arguments=arguments)
                elif each.name == old:
                    definitions[index] = each._replace(name=new)

    def changepdf(self, name: str, kind: str) -> object:
        found = self._named(name)
        for nuisance in found:
            kinds = SHAPES if nuisance.kind in SHAPES else [*_LOGARITHMIC, "trG"]
            if kind == nuisance.kind:
                continue
            converts = (kind == "trG") != (nuisance.kind == "trG")
            asymmetric = any(isinstance(each, tuple) for each in nuisance.effects.values())
            if kind not in kinds or nuisance.kind not in kinds or (converts and asymmetric):
                raise InputError("file", f"{shown(nuisance.name)} cannot become a {shown(kind)}.")
            if converts:
                convert = math.log if kind == "trG" else math.exp
                nuisance.effects = {c: convert(_ends(v)[1]) for c, v in nuisance.effects.items()}
            nuisance.kind = kind
        return found

    def merge(self, process: str, channel: str, kept: str, merged: str) -> object:
        taken = self._take(process, channel, self._named(merged))
        for source, effects in taken:
            self._set(kept, source.kind, effects, ["addq"])
        return taken

    def split(self, process: str, channel: str, old: str, *parts: str) -> object:
        taken = self._take(process, channel, self._named(old))
        for source, effects in taken:
            columns = [column for column, value in effects.items() if value != 1]
            for name, value in zip(parts[:2], parts[2:], strict=True):
                new = dict.fromkeys(columns, effect(source.kind, value))
                self._set(name, source.kind, new, ["overwrite"])
        return taken

    def freeze(self, name: str) -> object:
        card = self.card
        free = [*card.flat, *card.external, *(d.name for each in card.rates.values() for d in each)]
        constrained = [*(nuisance.name for nuisance in card.nuisances), *card.measured]
        found = self._matching(name, free) or self._matching(name, constrained)
        card.frozen |= found
        return found

    def flip(self, process: str, channel: str, name: str) -> object:
        found, columns = self._named(name), self._columns(process, channel)
        if not {"p2n", "n2p"} & set(self.options) or any(each.kind != "lnN" for each in found):
            raise InputError("file", "flip needs an lnN, and the option p2n, n2p or both.")
        for effects in (nuisance.effects for nuisance in found):
            for column in effects.keys() & columns:
                down, up = _ends(value := effects[column])
                if down != 1 and ("p2n" if down < 1 else "n2p") in self.options:
                    effects[column] = (1 / down, 1 / up) if isinstance(value, tuple) else down
        return found and columns

    def _columns(self, process: str, channel: str) -> list[Column]:
        header = self.card.header
        processes = self._matching(process, header.processes)
        channels = self._matching(channel.replace("+", r"\+"), header.channels)
        return [c for c in header.columns if c.process in processes and c.channel in channels]

    def _matching(self, pattern: str, among: Iterable[str]) -> set[str]:
        """A regular expression can take hours, so first count the ways in which it could match."""
        names, repeats = set(among), len(re.findall(r"(?<![\\(])[*+{?]", pattern))
        check_size("characters in a pattern", len(pattern), 2_000)
        if re.search(r"\)[*+{]", pattern):
            raise InputError("file", f"The pattern {shown(pattern)} repeats a group. Simplify it.")
        ways = math.prod(1 + part.count("|") for part in pattern.split("("))
        ways *= math.comb(max(map(len, names), default=0) + repeats, repeats)
        self.card.spend(len(names) * (1 + ways // _STEPS_IN_COMPARISON))
        try:
            return set(filter(re.compile(".*" if pattern == "*" else pattern).fullmatch, names))
        except (re.error, OverflowError, RecursionError) as error:
            reason = f"is no regular expression: {error}"
            raise InputError("file", f"{shown(pattern)} {reason}.") from None

    def _named(self, pattern: str) -> list[Nuisance]:
        names = self._matching(pattern, (nuisance.name for nuisance in self.card.nuisances))
        return [nuisance for nuisance in self.card.nuisances if nuisance.name in names]

    def _renamable(self, name: str) -> list[Nuisance]:
        found = [nuisance for nuisance in self.card.nuisances if nuisance.name == name]
        if kinds := {nuisance.kind for nuisance in found} & {"trG", "gmN"}:
            raise InputError("file", f"A {min(kinds)} cannot be renamed.")
        return found

    def _take(
        self, process: str, channel: str, nuisances: list[Nuisance]
    ) -> list[tuple[Nuisance, dict[Column, Effect]]]:
        """Remove the effects on some columns, and return them."""
        columns = self._columns(process, channel)
        return [
            (each, {c: each.effects.pop(c) for c in columns if c in each.effects})
            for each in (nuisances if columns else ())
        ]

    def _set(self, name: str, kind: str, effects: dict[Column, Effect], options: list[str]) -> None:
        same = [nuisance for nuisance in self.card.nuisances if nuisance.name == name]
        if others := {nuisance.kind for nuisance in same} - {kind}:
            raise InputError("file", f"{shown(name)} is already a {min(others)}, not a {kind}.")
        if not same:
            if kind in ("gmN", "unif", "dFD"):
                raise InputError("file", f"An edit cannot make a new {kind}.")
            same.append(Nuisance(name, kind, self.line, {}))
            self.card.nuisances += same
        self.card.grow(len(effects))
        for column, new in effects.items():
            old = same[-1].effects.get(column, 1)
            if new in (0, 1):
                continue
            if old != 1 and not {"addq", "overwrite"} & set(options):
                raise InputError(
                    "file", f"{shown(name)} already acts on the {column}. Add addq or overwrite."
                )
            adds = old != 1 and "addq" in options
            same[-1].effects[column] = _in_quadrature(kind, old, new) if adds else new


def _ends(value: Effect) -> tuple[float, float]:
    return value if isinstance(value, tuple) else (1 / value, value)


def _in_quadrature(kind: str, first: Effect, second: Effect) -> Effect:
    if isinstance(first, tuple) or isinstance(second, tuple):
        pairs = zip(_ends(first), _ends(second), strict=True)
        down, up = (_ends(_in_quadrature(kind, *pair))[1] for pair in pairs)
        return down, up
    if kind not in _LOGARITHMIC or math.log(first) * math.log(second) < 0:
        raise InputError("file", "Only lnN or lnU that go the same way can add in quadrature.")
    size = math.hypot(math.log(first), math.log(second))
    return math.exp(size if first > 1 else -size)
