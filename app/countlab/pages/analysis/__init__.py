"""The Analysis page: a visitor's own files, with a tab for each question that is asked of them."""

from countlab.pages._shared import limit_work
from countlab.pages.analysis import (
    changes,
    fit,
    marginal,
    preview,
    result,
    scripts,
    signals,
    state,
    understood,
    work,
)
from countlab.ui import (
    Background,
    Block,
    Card,
    Choice,
    Choices,
    Control,
    Fold,
    Group,
    Inline,
    Page,
    Report,
    Tabs,
    Text,
    Upload,
    When,
    md,
)
from stats_core.io import MAX_BYTES

TABS = {"result": result.TAB, "fit": fit.TAB, "marginal": marginal.TAB, "signals": signals.TAB}

FORMATS = md(
    """
- **Combine datacards**, of counts or of shapes. Choose a card together with its ROOT or CSV files.
- **pyhf workspaces**, alone or together with a patch or a patch set, or as HEPData's .tar.gz.
- **Yield tables** as CSV, xlsx, LaTeX, a HEPData download, or text pasted from a spreadsheet or
  a PDF, with a header like `region,n,s,b,sigma_b`. Without `s`, limits are in events. Choose a
  covariance matrix together with its table.
- **Many signals**: a file for each mass, or a table of signal points. See the Signals tab.

The files may have 50 MB, 5,000 bins and 2,000 nuisance parameters. Whatever cannot be modelled is
refused with its name and line. A link to this page holds its settings, and never your file.
"""
)


_SETTINGS = [tab.settings for tab in TABS.values() if tab.settings]
_PRIVATE = (*state.PRIVATE, *(name for tab in TABS.values() for name in tab.private))
_STEPS = state.source, changes.changes, scripts.given, scripts.opening, scripts.setup
_JOBS = (
    preview.columns_read,
    work.loaded,
    work.reading,
    work.quick,
    work.quick_scan,
    limit_work.methods,
)
_FINAL_JOBS = work.toy_time, work.headline, work.banded, work.scan


def _control_choices(loaded: work.Loaded, blind: bool) -> Choices:
    """A ticked channel is not blinded once the list is changed, so no hidden one is ticked."""
    return Choices(loaded.channels, loaded.safe_controls if blind else loaded.controls)


_WHAT_IF = Group(
    "Change the analysis",
    Control("signal_scale", log=True, when=lambda loaded: not loaded.analysis.in_events),
    When(
        lambda loaded: len(loaded.channels) > 1,
        Choice("off", lambda loaded: Choices(loaded.channels), several=True),
    ),
    When(
        lambda loaded: loaded.floating,
        Choice("freeze", lambda loaded: Choices(loaded.floating), several=True),
    ),
    When(
        lambda loaded: len(loaded.channels) > 1 and loaded.analysis.format != "table",
        Choice("controls", _control_choices, several=True),
    ),
)
_SUMMARY = [
    Text(understood.understood, style="lead"),
    Text(understood.notes, style="note"),
    Text(understood.scope),
    When(lambda blind: blind, Text(understood.blindness, style="warning")),
    Text(understood.changed, style="warning"),
]
_TABS = Tabs("tab", {name: tab.content for name, tab in TABS.items()})


def _own_controls(name: str) -> Block:
    return Group("", *TABS[name].controls, when=lambda tab: tab == name)


PAGE = Page(
    path="/analysis",
    title="Analysis",
    question="What does my datacard, workspace or table exclude, or discover?",
    group="Tools",
    order=5,
    state=type("PageState", (*_SETTINGS, state.AnalysisState), {"private": _PRIVATE}),
    private=_PRIVATE,
    results={
        **{step.__name__: Inline(step) for step in _STEPS},
        **{job.__name__: Background(job, shared=True) for job in _JOBS},
        **{
            job.__name__: Background(job, shared=True, unless=work.is_asymptotic)
            for job in _FINAL_JOBS
        },
        "prepared": Background(work.prepared, shared=True, unless=work.needs_no_preparing),
        "subject": Background(
            work.subject, shared=True, unless=lambda reading, row: reading.combined
        ),
        **{name: recipe for tab in TABS.values() for name, recipe in tab.results.items()},
    },
    essential=("source", "columns_read", "loaded", "prepared", "reading", "subject"),
    controls=[
        "example",
        Upload("content", label="Or upload your files", name_to="filename", max_bytes=MAX_BYTES),
        Choice(
            "point",
            lambda loaded: Choices(loaded.points),
            when=lambda loaded: len(loaded.points) > 1,
        ),
        Control("text", rows=6, placeholder="region,n,s,b,sigma_b", when=lambda blind: not blind),
        When(state.has_source, signals.INPUTS),
        When(
            state.has_source,
            Control(
                "constraint",
                when=lambda loaded=None: not loaded or loaded.analysis.format == "table",
            ),
            Control("row", slider=False, when=lambda reading: not reading.combined),
        ),
        "method",
        "blind",
        When(state.has_source, _WHAT_IF),
        *(_own_controls(name) for name, tab in TABS.items() if tab.controls),
        Group("More", Control("cl", slider=False), "rule", folded=True),
        Group(
            "How the files are read",
            *("mass", "signal", "member", "measurement", "default_bounds"),
            *("rows_are", "sheet"),
            folded=True,
        ),
    ],
    content=[
        When(
            lambda content, text: not state.has_source(content, text),
            Card("Upload a file or paste one, to see marginal against profile", Text(FORMATS)),
        ),
        When(
            state.has_source,
            When(
                lambda columns_read: columns_read,
                Fold(
                    "How the table is read",
                    Text(preview.menus),
                    Text(preview.advice, style="note"),
                    opens=lambda example: example == state.OWN,
                ),
            ),
            *_SUMMARY,
            Report("Download the report", "report", [*_SUMMARY, _TABS]),
            _TABS,
            Fold("What can be read", Text(FORMATS)),
        ),
    ],
)
