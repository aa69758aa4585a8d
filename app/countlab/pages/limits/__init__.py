"""The Limits page: what a visitor's own counts exclude, or discover."""

from collections.abc import Callable

from countlab.pages._shared import limit_work
from countlab.pages.limits import state, views, work
from countlab.pages.limits.content import CONTENT
from countlab.ui import Background, Control, Group, Inline, Page, Presets, Text, When

PRESETS = {
    "12 over 9.1 ± 2.2": {},
    "Nothing seen": {"n": 0, "background": "0.8 ± 0.3"},
    "A deficit": {"n": 10, "s": 10, "model": "on_off", "m": 20, "tau": 1},
    "Near 5σ": {"n": 13, "s": 10, "model": "on_off", "m": 6, "tau": 5},
}


def _uses(field: str) -> Callable[[str], bool]:
    return lambda model: field in state.FIELDS[model]


PAGE = Page(
    path="/limits",
    title="Limits",
    question="What do my counts exclude, or discover?",
    group="Tools",
    order=2,
    state=state.LimitsState,
    results={
        "inputs": Inline(state.inputs),
        "experiment": Inline(state.experiment),
        **{
            job.__name__: Background(job, shared=True)
            for job in (
                work.rough,
                work.headline,
                limit_work.banded,
                work.interval,
                limit_work.methods,
                limit_work.scan,
                work.power,
                work.by_count,
                work.likelihoods,
                work.trust,
            )
        },
    },
    controls=[
        Presets(PRESETS),
        Control("n", when=lambda blind: not blind),
        "blind",
        Group(
            "Background",
            "model",
            *(
                Control(name, log=name == "tau", when=_uses(name))
                for name in ("background", "constraint", "m", "tau", "b", "sigma_rel", "sigma_b")
            ),
            When(_uses("background"), Text(views.reading, style="note")),
        ),
        Group("Signal", Control("s", log=True), "sigma_s_rel"),
        Group(
            "Level and rule",
            Control("cl", slider=False),
            "rule",
            Control("min_power", slider=False),
            folded=True,
        ),
    ],
    content=CONTENT,
)
