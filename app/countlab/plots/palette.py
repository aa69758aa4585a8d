"""The product's colours. One meaning has one colour on every page.

The series are from Petroff's colour-blind-safe cycles (arXiv:2107.02270), and the bands are the
pair that CMS uses for expected limits.
"""

PROFILE = "#7a21dd"
MARGINAL = "#f89c20"
BACKGROUND = "#5790fc"
SIGNAL = "#e42536"
ASYMPTOTIC = "#9c9ca1"
BAYESIAN = "#a96b59"

BAND_68 = "#607641"
BAND_95 = "#f5bb54"

PROCESSES = (BACKGROUND, "#ffa90e", "#92dadd", "#964a8b", "#b9ac70", "#a96b59", "#9c9ca1")
"""Stacked backgrounds. The last also stands for those that are merged."""

INK = "#1b2030"
MUTED = "#6b7285"
GRID = "#e9ebf1"
GOOD = "#12806a"
BAD = SIGNAL
DEFAULT = GOOD

PROCEDURE_COLOURS = {
    "default": DEFAULT,
    "profile": PROFILE,
    "lhc": PROFILE,
    "asymptotic": ASYMPTOTIC,
    "marginal": MARGINAL,
    "bayesian": BAYESIAN,
}

ON_DARK = {
    INK: "#e8eaf2",
    MUTED: "#9aa2b6",
    GRID: "#282e3e",
    PROFILE: "#b07cf7",
    SIGNAL: "#ff5c69",
    GOOD: "#3ecfb0",
    "#964a8b": "#c979bd",
}
"""Stand-ins for the colours that would be lost on a dark page."""

COLOUR_MAPS = {
    "diverging": ("#b2182b", "#ef8a62", "#f7f7f7", "#67a9cf", "#2166ac"),
    "diverging_reversed": ("#2166ac", "#67a9cf", "#f7f7f7", "#ef8a62", "#b2182b"),
}
"""Evenly spaced stops from low to high: Brewer's red to blue, and its reverse."""


def themed(colour: str) -> str:
    """Return a CSS colour that follows the page's theme."""
    return f"light-dark({colour},{ON_DARK[colour]})" if colour in ON_DARK else colour
