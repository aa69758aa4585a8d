"""Which field of a yield table a heading names."""

import re
import unicodedata

from stats_core.io.quantities import PLUS_MINUS

_N = "n|nobs|non|obs|observed|observation|observations|data|ndata|count|counts"
_S = "s|ns|sig|nsig|signal|nsignal|expectedsignal|signalexpected|expsig|expsignal"
_B = (
    "(?:expected|exp|predicted|fitted|estimated|prefit|postfit)?(?:total)?(?:sm)?"
    "(?:b|nb|bg|bkg|bkgd|nbkg|background|backgrounds)"
    "(?:expected|exp|total|estimate|prediction|prefit|postfit)?"
    "|expected|exp|nexp|prediction|predicted|sm|totalsm|smprediction"
)
_ERROR = "(?:total)?(?:sigma|unc|uncert|uncertainty|err|error|delta|d(?=n?[bs])|pm|sd|std(?:d?ev)?)"
_RELATIVE = "(?:rel|relative|frac|fractional)"
_RELATIVE_ERROR = f"(?:{_RELATIVE}{_ERROR}|{_ERROR}{_RELATIVE})"


def _of(error: str, subject: str) -> str:
    return f"(?:{subject}){error}|{error}(?:{subject})"


_PATTERNS = {
    "region": "region|regions|name|regionname|channel|bin|sr|signalregion|category|label|selection",
    "n": _N,
    "s": _S,
    "b": _B,
    "m": "m|noff|off|control|controlcount|sideband",
    "tau": "tau",
    "alpha": "alpha",
    "sigma_b": _of(_ERROR, _B),
    "sigma_s": _of(_ERROR, _S),
    "sigma": _ERROR,
    "stat": f"(?:{_B}|{_ERROR})?stat(?:istical)?(?:{_ERROR})?",
    "syst": f"(?:{_B}|{_ERROR})?sys(?:t|tematic)?(?:{_ERROR})?",
    "sigma_rel": f"{_of(_RELATIVE_ERROR, f'{_B}|')}|{_ERROR}(?:{_B}){_RELATIVE}",
    "sigma_s_rel": f"{_of(_RELATIVE_ERROR, _S)}|{_ERROR}(?:{_S}){_RELATIVE}",
}
_FILLER = {"events", "event", "evts", "yield", "yields", "number", "of", "the", "percent", "in"}
_SYMBOLS = str.maketrans({"σ": "sigma", "τ": "tau", "δ": "delta", "α": "alpha", "±": "pm"})

UNCERTAINTY = re.compile(r"sigma|σ|unc|err|syst|stat\b|±", re.IGNORECASE)
"""Marks a heading that must not go unused."""

UNRELATED = re.compile(r"sig|mass|lumi|energy|year|run|eff|acc|limit|\bid\b|index", re.IGNORECASE)
"""Marks a heading that is plainly about something other than the background."""

BENCHMARK = re.compile(
    r"(?:expected )?sig(?:nal|\.)? ?[(\[](?!.*(?:%|[pf]b|eff|acc|lim))(?=.*\d).*[)\]]",
    re.IGNORECASE,
)
"""The events of one signal model among many: "Signal (m = 500 GeV)", but not "Signal (pb)"."""


def field_of(heading: str) -> str | None:
    """The field that a heading names, whatever its case, punctuation and units."""
    if len(heading) > 80:
        return None
    text = PLUS_MINUS.sub("±", unicodedata.normalize("NFKC", heading)).lower().translate(_SYMBOLS)
    words = re.findall(r"[^\W_]+", text)
    key = "".join(word for word in words if word not in _FILLER).replace("uncertaintyon", "unc")
    return next((field for field, names in _PATTERNS.items() if re.fullmatch(names, key)), None)
