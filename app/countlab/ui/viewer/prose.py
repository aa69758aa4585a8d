"""A page's HTML in a Panel pane, which has neither the dashboard's scripts nor its frame."""

import panel as pn

from countlab.ui import standalone

_STYLE = standalone.style()


class Prose:
    """A pane for trusted HTML, which takes no room while it is empty."""

    def __init__(self, markup: str = "", style: str = "") -> None:
        self._style = style
        self.pane = pn.pane.HTML(
            disable_math=True, margin=(4, 10), sizing_mode="stretch_width", stylesheets=[_STYLE]
        )
        self.show(markup)

    def show(self, markup: str) -> None:
        text = f'<div class="text {self._style}">{standalone.typeset(markup)}</div>'
        self.pane.param.update(object=text, visible=bool(markup))
