"""Reads Combine datacards, with counts or with histograms."""

import re
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError, shown
from stats_core.io.additions import without_data
from stats_core.io.analysis import Analysis, as_counted, check_size, listed, located
from stats_core.io.datacard.card import Card
from stats_core.io.datacard.edits import edit
from stats_core.io.datacard.header import FROM_HISTOGRAM, CardLine, Column, read_header
from stats_core.io.datacard.histograms import Shapes
from stats_core.io.datacard.mc_stats import add_mc_stats
from stats_core.io.datacard.parameters import Parameters
from stats_core.io.datacard.samples import Sample, Samples
from stats_core.io.files import Files
from stats_core.io.notes import SignalNote
from stats_core.models.general import MAX_CHANNELS, Channel, Description
from stats_core.report.numbers import in_full

MAX_LINES = 50_000
"""Lines that are neither blank nor a comment."""

_ODD_KAPPA = 3
"""Beyond this factor, an lnN is more often a fraction or a percentage typed by mistake."""
_OBSERVATION_TOLERANCE = 0.005
_CONTENT = re.compile(r"^[^\S\n]*+(?!--)[^\w#\n]*+\w[^#\n]*", re.MULTILINE)


def read_datacard(text: str, files: Files, mass: float | str | None = None) -> Analysis:
    card = _card(text)
    header, parameters = card.header, Parameters(card)
    shapes = Shapes(header, files, mass)
    samples = Samples(card, parameters, shapes)
    channels, bins = [], 0
    for name, columns in header.by_channel.items():
        own = [samples.of(column) for column in columns]
        observed = _observed(card, name, shapes, own)
        check_size("bins", bins := bins + np.size(observed), MAX_CHANNELS)
        if binned := [sample for sample in own if sample.histogram is not None]:
            if name in card.mc_stats:
                parameters.by_name |= {p.name: p for p in add_mc_stats(binned, card.mc_stats[name])}
        elif name in card.mc_stats:
            card.notes.append("autoMCStats does nothing in a bin that has no histograms.")
        processes = [each.process() for each in own]
        if isinstance(observed, tuple):  # an empty or a FAKE sample has one number for all bins
            size = len(observed)
            processes = [
                each if isinstance(each.rate, tuple) else replace(each, rate=(each.rate,) * size)
                for each in processes
            ]
        with located(f"bin {shown(name)}"):
            channels.append(Channel(name, observed, tuple(processes)))

    used = {name for channel in channels for name in channel.parameter_names}
    if idle := [name for name in (*parameters.by_name, *sorted(card.flat)) if name not in used]:
        card.notes.append(f"These nuisance parameters change no rate: {listed(idle)}.")
    if not header.signals:
        card.notes.append(
            SignalNote("No process has an id of 0 or less, so this is a background-only card.")
        )
    if mass is not None and "$MASS" not in text:
        card.notes.append("The card has no $MASS, so the mass changes nothing.")
    kept = tuple(parameter for name, parameter in parameters.by_name.items() if name in used)
    description = Description(tuple(channels), kept)
    analysis = Analysis("datacard", (description,), tuple(dict.fromkeys(card.notes)))
    return analysis if header.observed else without_data(analysis)


def _card(text: str) -> Card:
    header, rest = read_header(_content(text))
    card, edited = Card(header), False
    for line in rest:
        with located(f"line {line.number}"):
            if line.kind == "edit":
                edit(card, line)
                edited = True
            else:
                card.add(line)
    if not edited:
        found = len(card.nuisances) + sum(line.kind == "param" for line in rest)
        header.check("kmax", found, "nuisance lines")
    for nuisance in (each for each in card.nuisances if each.kind == "lnN"):
        kappas = (value for value in nuisance.effects.values() if isinstance(value, float))
        if odd := next((k for k in kappas if not 1 / _ODD_KAPPA < k < _ODD_KAPPA), None):
            card.notes.append(
                f"lnN {shown(nuisance.name)} multiplies a rate by {odd:g} at one standard "
                "deviation, as in Combine. Check it: an uncertainty of 20% is written 1.2."
            )
    return card


def _content(text: str) -> list[CardLine]:
    lines, line_number, position = list[CardLine](), 1, 0
    for match in _CONTENT.finditer(text):
        line_number += text.count("\n", position, match.start())
        position = match.start()
        lines.append(CardLine(line_number, match[0]))
        check_size("lines besides comments", len(lines), MAX_LINES)
    return lines


def _observed(
    card: Card, channel: str, shapes: Shapes, samples: list[Sample]
) -> float | tuple[float, ...]:
    """The count or the histogram of a channel, which is empty if the card has no observation."""
    header = card.header
    data = shapes.nominal(Column(channel, "data_obs")) if header.observed else None
    sizes = {
        sample.column.process: sample.histogram.values.size if sample.histogram else 1
        for sample in samples
        if sample.rate
    }
    if header.observed:
        sizes["data_obs"] = data.values.size if data else 1
    if len(set(sizes.values())) > 1:
        most, least = max(sizes, key=sizes.__getitem__), min(sizes, key=sizes.__getitem__)
        raise InputError(
            "file",
            f"In bin {shown(channel)}, {shown(most)} has a histogram of {sizes[most]} bins, "
            f"but {shown(least)} has {sizes[least]}.",
        )
    binned = data is not None or any(sample.histogram for sample in samples)
    if not header.observed:
        return (0.0,) * max(sizes.values()) if binned else 0.0
    stated, [line] = header.observed[channel], header.lines["observation"]
    if data is None:
        if stated == FROM_HISTOGRAM:
            raise line.error(f"Bin {shown(channel)} has an observation of -1, but no histogram.")
        return (stated,) if binned else stated
    total = data.values.sum()
    if stated != FROM_HISTOGRAM and abs(total - stated) > max(
        _OBSERVATION_TOLERANCE * stated, 0.01
    ):
        raise line.error(
            f"The observation of bin {shown(channel)} is {in_full(stated)}, but its histogram "
            f"data_obs holds {total:g}. Correct it, or write -1."
        )
    return tuple(map(as_counted, data.values.tolist()))
