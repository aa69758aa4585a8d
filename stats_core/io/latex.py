"""What a piece of LaTeX prints, as plain text."""

import re

_SYMBOLS = {
    "pm": "±",
    "times": "×",
    "cdot": "×",
    "sigma": "σ",
    "tau": "τ",
    "alpha": "α",
    "delta": "δ",
    "Delta": "Δ",
    "mu": "μ",
    "ell": "l",
    "geq": "≥",
    "ge": "≥",
    "leq": "≤",
    "le": "≤",
}
_UNPRINTED = re.compile(
    r"\\(?:[hv]?phantom|[hv]space\*?|rule|cite|ref|label|footnote|(?:cell|row|text)?color)"
    r"(?:\[[^][]{0,50}\])?(?:\{[^{}]*\})(?:(?<=[xtm]\})\{[^{}]*[xtm]\})?"
)
_STYLE = re.compile(
    r"text\w*|math\w*|rm|bf|it|sf|tt|em|emph|[mh]box|bm|boldmath|boldsymbol|ensuremath|num|left"
    r"|right|bar|tilde|hat|overline|widetilde|[lr]angle|q?quad|small|footnotesize|\w*style|xspace"
)


def plain(text: str) -> str:
    """Without markup: "$9.1^{+2.2}_{-1.8}$" is "9.1^+2.2_-1.8". Unknown macros keep their names."""
    if not re.search(r"[\\${~]", text):
        return text
    text = re.sub(r"\\([a-zA-Z]+)", _macro, _UNPRINTED.sub("", text))
    text = re.sub(r"\\[,;:! ]|(?<=\S)~", " ", text)
    return " ".join(re.sub(r"[${}]|\\(?=\W|_)", "", text).split())


def _macro(match: re.Match[str]) -> str:
    return _SYMBOLS.get(match[1], "" if _STYLE.fullmatch(match[1]) else f" {match[1]}")
