"""Labels that hold $TeX$, for the places that can show only plain text."""

import re
from html.entities import html5

from stats_core.report.numbers import raised

MATHS = re.compile(r"(?<!\\)\$(.+?)(?<!\\)\$")
"""Maths between dollar signs. A backslash makes a dollar sign plain."""

_LOWERED = str.maketrans("01smp", "₀₁ₛₘₚ")
_FONTS = re.compile(r"\\(?:math[a-z]+|text[a-z]*|rm|left|right|operatorname)\b|[{}]")


def spelled(tex: str) -> str:
    r"""Return maths as text: `\mu_{\rm up}` becomes `μ_up`."""
    tex = re.sub(r"\\tilde *\{?(\w)\}?", "\\1\u0303", tex)
    tex = re.sub(r"\\hat *\{?(\\[A-Za-z]+|\w)\}?", "\\1\u0302", tex)
    bare = re.sub(r"\\[,;! ]", " ", _FONTS.sub("", re.sub(r"\\rm\s+", "", tex)))
    return re.sub(r"\\([A-Za-z]+)", lambda m: html5.get(f"{m[1]};", f"{m[1]} "), bare)


def as_text(label: str) -> str:
    """Return a label with its maths spelled out."""
    return MATHS.sub(lambda match: spelled(match[1]), label).replace(r"\$", "$")


def without_maths(label: str) -> str:
    """Return a label as text for Bokeh, which would typeset anything between $$ and $$."""
    return as_text(MATHS.sub(_with_indices, label)).replace("$", "$\u200b")


def _with_indices(maths: re.Match[str]) -> str:
    """Raise and lower what Unicode has small letters for."""
    return re.sub(r"_([01smp])\b", lambda index: index[1].translate(_LOWERED), raised(maths[0]))
