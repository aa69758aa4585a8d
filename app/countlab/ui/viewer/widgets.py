"""Panel widgets for a page's controls, kept in step with its state."""

import math
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import panel as pn
import param

from countlab.plots.render.tex import as_text
from countlab.ui.controls import Choice, Choices, Control, Track
from countlab.ui.state import State, names_in, options, typed_form
from stats_core.report.numbers import as_typed

Enter = Callable[[str, str], None]
"""Takes a parameter's name and a value as it was typed."""

WIDE: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": (4, 10)}
_LOG_STEPS = 200
# Without Panel's style sheets, which come from a CDN, a field is white even in a dark notebook.
_LEGIBLE = ".bk-input { color: var(--background-text-color, black); }"
_FIELD: dict[str, Any] = {**WIDE, "stylesheets": [_LEGIBLE]}


def widget_for(control: Control, state: State, enter: Enter) -> Any:
    parameter: Any = state.param[control.name]
    label, kind = as_text(parameter.label), control.kind(parameter)

    def bound(widget: Any, shown: Callable[[Any], Any], typed: Callable[[Any], str]) -> Any:
        def follow(*_: object) -> None:
            widget.value = shown(getattr(state, control.name))

        def changed(event: Any) -> None:
            if event.new != shown(getattr(state, control.name)):  # not an echo of the state
                enter(control.name, typed(event.new))

        follow()
        state.param.watch(follow, control.name, onlychanged=False)
        widget.param.watch(changed, "value")
        return widget

    named: dict[str, Any] = {"label": label, **_FIELD}
    if kind == "switch":
        return bound(pn.widgets.Checkbox(**named), bool, as_typed)
    named["description"] = as_text(parameter.doc or "") or None
    if kind in ("buttons", "menu"):
        choices = {as_text(text): value for text, value in options(parameter).values()}
        return bound(pn.widgets.Select(options=choices, **named), lambda value: value, as_typed)
    named["placeholder"] = control.placeholder
    if control.rows > 1:
        return bound(pn.widgets.TextAreaInput(rows=control.rows, **named), str, str)
    field = bound(pn.widgets.TextInput(**named), typed_form, str)
    if kind != "number" or not (track := control.track(parameter)):
        return field
    whole = isinstance(parameter, param.Integer)
    slider = _log_slider(track, whole) if control.log else _slider(track)
    return pn.Column(field, bound(*slider), margin=0, sizing_mode="stretch_width")


class Chooser:
    """The widget of a `Choice`, whose names come later."""

    def __init__(self, block: Choice, state: State, enter: Enter) -> None:
        self._block, self._state, self._enter = block, state, enter
        self._choices = Choices([])
        kind: Any = pn.widgets.MultiChoice if block.several else pn.widgets.Select
        self.widget = kind(label=as_text(str(state.param[block.name].label)), **_FIELD)
        state.param.watch(lambda _: self.offer(self._choices), block.name)
        self.widget.param.watch(self._changed, "value")

    def offer(self, choices: Choices) -> None:
        self._choices = choices
        self.widget.param.update(options=list(choices.names), value=self._chosen())

    def _chosen(self) -> list[str] | str | None:
        text, (names, usual) = getattr(self._state, self._block.name), self._choices
        if not self._block.several:
            return text if text in names else next(iter(names), None)
        ticked = usual if (named := names_in(text)) is None else named
        return [name for name in ticked if name in names]

    def _changed(self, event: Any) -> None:
        if event.new != self._chosen():  # not an echo of the state
            self._enter(self._block.name, _listed(event.new) if self._block.several else event.new)


def _listed(names: list[str]) -> str:
    """Return the text in which `names_in` finds these names."""
    return ",".join("%6Eone" if name == "none" else quote(name) for name in names) or "none"


def end_slider(widget: Any, control: Control, high: float) -> None:
    """Move the upper end of the slider in what `widget_for` made."""
    [slider] = widget.select(pn.widgets.FloatSlider)
    slider.end = math.log10(high) if control.log else high


_Slider = tuple[Any, Callable[[float], float], Callable[[float], str]]
"""A slider, its position for a value, and the value at a position as it would be typed."""


def _bare_slider(low: float, high: float, step: float) -> Any:
    return pn.widgets.FloatSlider(
        start=low, end=high, step=step, value=low, show_value=False, tooltips=False, **WIDE
    )


def _slider(track: Track) -> _Slider:
    return (
        _bare_slider(*track),
        lambda value: min(max(value or 0, track.low), track.high),
        lambda position: f"{position:.12g}",
    )


def _log_slider(track: Track, whole: bool) -> _Slider:
    low, high = math.log10(track.low), math.log10(track.high)

    slider = _bare_slider(low, high, (high - low) / _LOG_STEPS)

    def typed(position: float) -> str:
        value = min(float(f"{10**position:.2g}"), float(f"{10**slider.end:.12g}"))
        return as_typed(round(value) if whole else value)

    return (
        slider,
        lambda value: math.log10(min(max(value or 0, track.low), track.high)),
        typed,
    )
