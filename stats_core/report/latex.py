"""Any text as LaTeX that prints it, in pdfLaTeX and with no package."""

import unicodedata
from functools import cache

_SYMBOLS = {
    "±": r"\pm",
    "−": "-",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "→": r"\to",
    "∞": r"\infty",
    "√": r"\surd",
    "′": "'",
    "ℓ": r"\ell",
    "✓": r"\surd",
    "✗": r"\times",
}
_ESCAPES = (
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the \\ that ends a row, a bare [ or * would be read as its argument.
    | {"[": "{[}", "*": "{*}"}
    | {char: f"${symbol}$" for char, symbol in _SYMBOLS.items()}
)
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau
        upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
        """.split(),  # noqa: SIM905
        strict=True,
    )
)
_SCRIPTS = {"<super>": "^", "<sub>": "_"}


class Tex(str):
    """Text that is LaTeX already. Every other string is escaped."""

    __slots__ = ()


def as_tex(text: str) -> str:
    """Greek and the symbols of physics become maths. Other scripts need XeLaTeX or LuaLaTeX."""
    return text if isinstance(text, Tex) else "".join(map(_character, text))


@cache
def _character(char: str) -> str:
    if char in _ESCAPES:
        return _ESCAPES[char]
    if unicodedata.combining(char):  # pdfLaTeX cannot put an accent on what came before
        return ""
    plain = unicodedata.normalize("NFKC", char)
    if script := _SCRIPTS.get(unicodedata.decomposition(char).partition(" ")[0]):
        return rf"${script}{{\mbox{{\scriptsize {as_tex(plain)}}}}}$"
    if plain in _GREEK:
        return f"$\\{_GREEK[plain]}$"
    return char if plain == char else as_tex(plain)
