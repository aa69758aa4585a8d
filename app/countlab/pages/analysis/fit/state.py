"""What a visitor can set on the Fit tab."""

import param

from countlab.ui import State


class FitState(State):
    fit_mu: param.Selector[str] = param.Selector(
        objects={"μ ≥ 0": "positive", "Any sign": "any", "μ = 0": "zero"},
        label="Signal in the fit",
    )
    fit_stage: param.Selector[str] = param.Selector(
        objects={"Post-fit": "postfit", "Pre-fit": "prefit", "Controls only": "controls"},
        label="Yields",
    )
    fit_rows: param.Selector[str] = param.Selector(
        objects={"Bin": "bin", "Channel": "channel", "Process": "process"}, label="Listed by"
    )
    fit_channel = param.String(label="Channel to draw")
    fit_page = param.Integer(1, bounds=(1, None), label="Page of parameters")
