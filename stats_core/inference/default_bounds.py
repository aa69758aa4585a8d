"""Tells when a result rests on a fit that pyhf's or Combine's default bounds would have changed."""

import numpy as np

from stats_core.methods.base import Question
from stats_core.models.base import able
from stats_core.models.general import General

_NAMED = 3


def with_bounds_note(note: str, question: Question, mu: float) -> str:
    """`note`, and the parameters that the fit at 0 or at `mu` takes beyond those bounds."""
    model = able(question.model, General)
    if model is None or not any(each.suggested for each in model.terms.parameters):
        return note
    names: dict[str, None] = {}
    for at in dict.fromkeys((0.0, mu)):
        values = question.nuisance(np.array([at]))[0]
        beyond = [
            each.name
            for each, value in zip(model.terms.parameters, values, strict=True)
            if each.suggested and not each.suggested[0] <= value <= each.suggested[1]
        ]
        if beyond and model.terms.rotations:  # those were mixtures of the file's parameters
            beyond = list(model.estimates(at).health.beyond_suggested)
        names |= dict.fromkeys(beyond)
    if not names:
        return note
    listed = ", ".join(map(repr, list(names)[:_NAMED])) + " and others" * (len(names) > _NAMED)
    return (
        f"{note} A fit takes {listed} beyond the range that pyhf or Combine allows by default, so "
        "their result may differ. To compare, keep their ranges with default_bounds "
        "(--default-bounds)."
    ).lstrip()
