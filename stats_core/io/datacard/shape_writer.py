"""The histograms of a datacard that is written, as the inverse of samples.py and mc_stats.py."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.io.base import Written
from stats_core.io.datacard.histograms import Histogram
from stats_core.io.datacard.reader import read_datacard
from stats_core.io.files import Files
from stats_core.io.plain_form import check_never_empty, keeps_integral, refusal
from stats_core.models.general import (
    Channel,
    Description,
    Linear,
    LogShape,
    Pooled,
    Process,
    Shift,
    yields_at,
)
from stats_core.report.numbers import in_full
from stats_core.types import Floats

PATTERNS = "$CHANNEL.$PROCESS $CHANNEL.$PROCESS.$SYSTEMATIC"
_SAME = 1e-4
"""Above what many symmetric normsys may add up to as lnN."""


def is_morphed(channel: Channel) -> bool:
    """Whether it follows Combine's own rules for a histogram, and so must stay whole."""
    return any(
        each.clipped or each.normalised or _pooled(each) or _has_log_shape(each)
        for each in channel.processes
    )


def has_histograms(channel: Channel) -> bool:
    return is_morphed(channel) or any(each.shifts for each in channel.processes)


def without_mc_stats(channel: Channel) -> Channel:
    """Without the bin-by-bin parameters that its `autoMCStats` line will bring back."""

    def bare(process: Process) -> Process:
        factors = tuple(f for f in process.factors if not (isinstance(f, Linear) and f.sizes))
        shifts = tuple(each for each in process.shifts if isinstance(each.parameter, str))
        return replace(process, factors=factors, shifts=shifts)

    if not any(map(_pooled, channel.processes)):
        return channel
    return channel.with_processes(bare)


def morphs(process: Process) -> dict[str, Shift | LogShape]:
    """What needs an Up and a Down histogram, by parameter."""
    return {
        each.parameter: each
        for each in process.modifiers
        if isinstance(each, Shift | LogShape) and isinstance(each.parameter, str)
    }


def splits_integrals(channel: Channel) -> bool:
    """Whether hist-mode 1 holds it, which makes a factor of each shape's change of integral."""
    return all(map(keeps_integral, channel.processes))


def mc_stats_line(channel: Channel) -> str:
    """What follows `autoMCStats`, if the channel needs it. Only it stops normalising of shapes."""
    mode = 1 if splits_integrals(channel) else 2
    if pooled := next(filter(None, map(_pooled, channel.processes)), None):
        return f"{in_full(pooled.threshold)} {pooled.with_signal:d} {mode}"
    plain = all(each.normalised or not morphs(each) for each in channel.processes)
    return "" if plain else f"-1 0 {mode}"


def templates(
    process: Process, scale: float, kappas: dict[str, tuple[float, float]]
) -> Iterator[tuple[str, str, Histogram]]:
    """Each histogram of a process times `scale`, with its parameter and side, if it has them.

    `kappas` are the factors, up and down, that parameters also give the whole process.
    """
    nominal, pooled = process.rates, _pooled(process)
    if not process.clipped and (morphs(process) or nominal.size == 1):
        check_never_empty(process, "datacard")
    errors = np.array(pooled.up, ndmin=1) if pooled else 0 * nominal
    yield "", "", Histogram(scale * nominal, scale * errors)
    for name, morph in morphs(process).items():
        sides = zip(("Up", "Down"), morph.sides, kappas.get(name, (1, 1)), strict=True)
        for word, side, kappa in sides:
            # The card's value is 1 / width, so the histogram is what the parameter gives at width.
            if isinstance(morph, Shift):
                varied = nominal + side * morph.width
            else:
                varied = nominal * side**morph.width
                varied *= nominal.sum() / varied.sum()
            yield name, word, Histogram(scale * varied * kappa**morph.width, 0 * nominal)


def root_file(histograms: dict[str, Histogram]) -> tuple[str, bytes]:
    """A name and the contents. Other histograms get another name, so they replace no file."""
    import uproot  # slow to import, and only shapes need it
    from uproot.writing import identify

    def th1(values: Floats, errors: Floats) -> object:
        axis = identify.to_TAxis("xaxis", "", len(values), 0, len(values))
        total, squares = values.sum(), np.pad(errors**2, 1)
        return identify.to_TH1x(
            None, "", np.pad(values, 1), total, total, squares.sum(), 0, 0, squares, axis
        )

    digest = hashlib.sha256()
    for name, each in histograms.items():
        digest.update(name.encode() + each.values.tobytes() + each.errors.tobytes())
    with uproot.recreate(buffer := io.BytesIO()) as file:
        file.update({name: th1(*each) for name, each in histograms.items()})
        return f"histograms_{digest.hexdigest()[:12]}.root", buffer.getvalue()


def check_same(plain: Description, labels: dict[str, str], written: Written) -> None:
    """Read the card back, since Combine's rules for histograms have thresholds of their own."""
    try:
        read = read_datacard(written.text, Files(written.beside)).description
    except InputError as error:
        raise refusal("datacard", f"Combine would reject it ({error.message[:-1]})") from None
    # Those from autoMCStats have no label, and come in the same order.
    written_names = set(labels.values())
    unlabelled = (each.name for each in read.parameters if each.name not in written_names)
    names = {p.name: labels.get(p.name) or next(unlabelled, "") for p in plain.parameters}
    pulls = dict(zip(names, np.random.default_rng(0).uniform(-1, 1, len(names)), strict=True))
    ours, theirs = _means(plain, pulls), _means(read, {names[n]: x for n, x in pulls.items()})
    for channel, one, other in zip(plain.channels, ours, theirs, strict=True):
        if not np.allclose(one, other, rtol=_SAME):
            raise refusal("datacard", f"Combine would morph {channel.name!r} in another way")


def _means(description: Description, pulls: dict[str, float]) -> list[Floats]:
    """The mean of each channel, with the parameters this many standard deviations away."""
    values = {}
    for each in description.parameters:
        error = each.constraint.error(np.array(each.measured)) if each.constraint else 0.5
        values[each.name] = np.clip(
            each.nominal + error * pulls.get(each.name, 1.0) / 2, each.low, each.high
        )
    return [np.sum(each, axis=0) for each in yields_at(description, values)]


def _pooled(process: Process) -> Pooled | None:
    return next((each for each in process.shifts if isinstance(each, Pooled)), None)


def _has_log_shape(process: Process) -> bool:
    return any(isinstance(each, LogShape) for each in process.factors)
