"""What the files were understood to hold, as text and tables."""

from markupsafe import Markup

from countlab.pages.analysis.work import Reading, Subject
from countlab.ui import Rows, md
from stats_core.report.tables import count

_FORMATS = {"datacard": "Combine datacard", "workspace": "pyhf workspace", "table": "yield table"}
_MAX_PROCESS_COLUMNS = 4


def _many(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def understood(reading: Reading, filename: str) -> Markup:
    return md(
        "We read {{name}} as a **{{format}}** with {{channels}}, {{backgrounds}} "
        "and {{parameters}}.",
        name=filename[:200].replace(" / ", ", ") or "the text",
        format=_FORMATS[reading.analysis.format],
        channels=_many(len(reading.yields.channels), "channel"),
        backgrounds=_many(len(reading.yields.backgrounds), "background"),
        parameters=_many(len(reading.parameters), "nuisance parameter"),
    )


def point_menu(reading: Reading) -> Markup:
    """The first point has the empty value, which is the state's until the visitor chooses."""
    options = Markup().join(
        Markup('<option value="{}"{}>{}</option>').format(
            name * bool(index), " selected" * (name == reading.analysis.point), name
        )
        for index, name in enumerate(reading.points)
    )
    return Markup(
        '<div class="control menu" data-control="point" data-kind="menu"><label for="point">'
        'Signal point, of {}</label><select id="point">{}</select><p class="error"></p></div>'
    ).format(len(reading.points), options)


def notes(reading: Reading) -> str:
    return " ".join(reading.analysis.notes)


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


def yield_rows(reading: Reading) -> Rows:
    yields = reading.yields
    columns = [("Data", [count(n) for n in yields.n.tolist()])]
    if yields.signal is not None:
        columns.append(("Signal", yields.signal.tolist()))
    totals = sum(yields.backgrounds.values(), start=0 * yields.n)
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
