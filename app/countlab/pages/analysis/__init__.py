"""The Analysis page: a visitor's own files, with a tab for each question that is asked of them."""

from countlab.pages._shared import limit_work
from countlab.pages.analysis import (
    changes,
    fit,
    marginal,
    physical,
    preview,
    result,
    scripts,
    sidebar,
    signals,
    source,
    state,
    understood,
    work,
)
from countlab.ui import (
    About,
    Background,
    Card,
    Choice,
    Choices,
    Fold,
    Inline,
    Page,
    Report,
    Tabs,
    Text,
    When,
    md,
)

TABS = {"result": result.TAB, "fit": fit.TAB, "marginal": marginal.TAB, "signals": signals.TAB}

FORMATS = md(
    """
- **Combine datacards**, of counts or of shapes. A card of shapes needs its ROOT or CSV files too.
- **pyhf workspaces**, alone or with a patch or a patch set, or as HEPData's .tar.gz.
- **Yield tables** as CSV, xlsx, LaTeX, a HEPData download, or text pasted from a spreadsheet or
  a PDF, with a header like `region,n,s,b,sigma_b`. Without `s`, limits are in events. A covariance
  matrix may come with it.
- **Many signals**: a file for each mass, or a table of signal points. See the Signals tab.

The files may have 50 MB, 5,000 bins and 2,000 nuisance parameters. Whatever cannot be modelled is
refused with its name and line. A link to this page holds its settings, and never your file.
"""
)


_SETTINGS = [tab.settings for tab in TABS.values()]
_PRIVATE = (*state.PRIVATE, *(name for tab in TABS.values() for name in tab.private))
_STEPS = (
    source.source,
    changes.changes,
    physical.unit,
    scripts.given,
    scripts.opening,
    scripts.plain_setup,
    scripts.setup,
)
_JOBS = (
    source.models,
    preview.columns_read,
    work.loaded,
    work.reading,
    work.quick,
    work.quick_scan,
    limit_work.methods,
)
_FINAL_JOBS = work.toy_time, work.headline, work.banded, work.scan
_SUMMARY = [
    Text(understood.understood, style="lead"),
    Text(understood.notes, style="note"),
    Text(understood.scope),
    Text(understood.quantity_note),
    When(lambda blind: blind, Text(understood.blindness, style="warning")),
    Text(understood.changed, style="warning"),
]
_TABS = Tabs("tab", {name: [*tab.help, *tab.content] for name, tab in TABS.items()})
_REPORTED = [*_SUMMARY, Tabs("tab", {name: tab.content for name, tab in TABS.items()})]


PAGE = Page(
    path="/analysis",
    title="Analysis",
    question="What does my datacard, workspace or table exclude, or discover?",
    group="Tools",
    order=5,
    state=type("PageState", (*_SETTINGS, physical.PhysicalState), {"private": _PRIVATE}),
    private=_PRIVATE,
    results={
        **{step.__name__: Inline(step) for step in _STEPS},
        **{job.__name__: Background(job, shared=True) for job in _JOBS},
        **{
            job.__name__: Background(job, shared=True, unless=work.is_asymptotic)
            for job in _FINAL_JOBS
        },
        "prepared": Background(work.prepared, shared=True, unless=work.needs_no_preparing),
        "subject": Background(work.subject, shared=True, unless=work.is_the_whole),
        **{name: recipe for tab in TABS.values() for name, recipe in tab.results.items()},
    },
    essential=("source", "columns_read", "loaded", "prepared", "reading", "unit", "subject"),
    controls=sidebar.controls(TABS),
    content=[
        When(
            lambda content, text: not source.has_source(content, text),
            Card("Upload a file or paste one, to see marginal against profile", Text(FORMATS)),
        ),
        When(
            source.has_source,
            When(
                lambda columns_read: columns_read,
                Fold(
                    "How the table is read",
                    Text(preview.menus),
                    Text(preview.advice, style="note"),
                    opens=lambda example: example == state.OWN,
                ),
            ),
            About(
                work.identity,
                *_SUMMARY,
                Choice(
                    "point",
                    lambda loaded: Choices(loaded.points),
                    when=lambda loaded: len(loaded.points) > 1,
                ),
                Report("Download the report", "report", _REPORTED),
                _TABS,
            ),
            Fold("What can be read", Text(FORMATS)),
        ),
    ],
)
