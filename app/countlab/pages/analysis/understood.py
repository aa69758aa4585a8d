"""What the files were understood to hold, as text and tables."""

import math

import numpy as np
from markupsafe import Markup

from countlab.pages._shared.result_views import amount
from countlab.pages.analysis.changes import Changes, channel_names
from countlab.pages.analysis.work import Loaded, Reading, Subject
from countlab.ui import Rows, file_names, md, setter
from stats_core.io.analysis import listed
from stats_core.io.notes import ControlNote, without
from stats_core.report.tables import count

_FORMATS = {"datacard": "Combine datacard", "workspace": "pyhf workspace", "table": "yield table"}
_MAX_PROCESS_COLUMNS = 4
_NO_SIGNAL = md(
    "**This file has no signal, so it has no limit.** Upload its patch or patch set as well, or "
    'type the signal\'s events under "How the files are read". The tab {{tab}} shows how well the '
    "background alone describes the data.",
    tab=setter("Fit", "tab", "fit"),
)


def _many(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def understood(loaded: Loaded, reading: Reading, filename: str) -> Markup:
    channels, bins = len(channel_names(reading.analysis)), len(reading.yields.channels)
    fixed = sum(each.fixed for part in reading.analysis.parts for each in part.parameters)
    contents = "{{channels}}, {{backgrounds}} and {{parameters}}"
    if reading.analysis.stacked:  # the stack is a channel too, but not one of the file's
        contents = "{{runs}}. The results are for their stack"
    points = md(
        "It has {{many}} signal points. The first three tabs are for **{{point}}**.",
        many=f"{len(loaded.points):,}",
        point=loaded.point,
    )
    return md(
        "We read {{name}} as a **{{format}}** with " + contents + ". {{points}}",
        runs=_many(len(reading.analysis.parts) - 1, "run"),
        points=points * bool(loaded.point),
        name=", ".join(file_names(filename))[:200] or "the text",
        format=_FORMATS[reading.analysis.format],
        channels=f"{bins} bins in " * (bins > channels) + _many(channels, "channel"),
        backgrounds=_many(len(reading.yields.backgrounds), "background"),
        parameters=_many(len(reading.parameters), "nuisance parameter")
        + f" ({fixed} fixed)" * bool(fixed),
    )


def no_signal(loaded: Loaded, reading: Reading) -> str:
    if reading.has_signal:
        return ""
    return "This signal point has no events, so it is not excluded." if loaded.point else _NO_SIGNAL


def changed(loaded: Loaded, changes: Changes) -> Markup:
    own, said = changes.within(loaded.analysis), []
    if own.off:
        said.append(f"Switched off: {listed(own.off)}.")
    if own.freeze:
        every = len(own.freeze) == len(loaded.floating)
        said.append(f"Frozen: {'every parameter' if every else listed(own.freeze)}.")
    if own.signal_scale != 1:
        said.append(f"The signal is multiplied by {own.signal_scale:g}, and μ counts that signal.")
    if unknown := sorted({*changes.off, *changes.freeze} - {*own.off, *own.freeze}):
        said.append(f"Not in this file, and so left out of the changes: {listed(unknown)}.")
    return md("**Changed from the file.** {{said}}", said=" ".join(said)) if said else Markup()


def blindness(reading: Reading) -> Markup:
    seen = reading.analysis.observed_channels
    names = [name for name in channel_names(reading.analysis) if name in seen]
    hidden = f"Every count outside {listed(names)}" if names else "Every count"
    return md(
        "**Blind.** {{hidden}} is hidden on all tabs and in all downloads, and the expected "
        "background takes its place.",
        hidden=hidden,
    )


def notes(reading: Reading) -> str:
    controls = list(reading.analysis.evident_controls)
    # In a table no row measures another's background, so one without signal is merely idle.
    matter = bool(controls) and reading.analysis.format != "table"
    taken = [f"Taken as control regions: {listed(controls)}."] * matter
    return " ".join([*taken, *without(ControlNote, reading.analysis.notes)])


def scope(subject: Subject, reading: Reading) -> Markup:
    if subject.region is None:
        return Markup()
    why = "Without a signal column" if reading.analysis.in_events else "With so many of them"
    why = "Since they may hold the same events," if reading.analysis.repeats else why
    return md(
        "{{why}} the rows are not combined. The details here are for **{{name}}**, "
        "and every row has its limit on the Result tab.",
        why=why,
        name=subject.region,
    )


def quantity_note(subject: Subject) -> Markup:
    if not (chosen := subject.experiment.unit):
        return Markup()
    return md(
        "Results are given as a **{{quantity}}**. The signal that the yields show as μ = 1 is "
        "{{nominal}}.",
        quantity=chosen.quantity,
        nominal=amount(chosen, subject.experiment.given_mu),
    )


def yield_rows(reading: Reading) -> Rows:
    yields = reading.yields
    columns = [("Data", ["" if math.isnan(n) else count(n) for n in yields.n.tolist()])]
    if yields.signal is not None:
        columns.append(("Signal", yields.signal.tolist()))
    totals = sum(yields.backgrounds.values(), start=np.zeros_like(yields.n))
    itemised = 1 < len(yields.backgrounds) <= _MAX_PROCESS_COLUMNS
    columns.append(("Bkg." if itemised else "Background", totals.tolist()))
    if itemised:
        columns += [(name, events.tolist()) for name, events in yields.backgrounds.items()]
    header, cells = zip(*columns, strict=True)
    return Rows(["Channel", *header], list(zip(yields.channels, *cells, strict=True)))


def yield_numbers(reading: Reading) -> Rows:
    stack = reading.yields
    low, high = stack.interval
    columns = [("observed", stack.n), ("68% interval, low", low), ("68% interval, high", high)]
    columns += [] if stack.signal is None else [("signal events at μ = 1", stack.signal)]
    columns += [(f"events of {name}", events) for name, events in stack.backgrounds.items()]
    names, values = zip(*columns, strict=True)
    return Rows(["channel", *names], list(zip(stack.channels, *values, strict=True)))


def parameter_rows(reading: Reading) -> Rows:
    return Rows(["Parameter", "Constraint", "Effect", "On", "Channels"], reading.parameters)
