"""What a heading says by itself, word by word. `columns` then weighs that against its neighbours.

A heading is read as independent facets: what it is about, whether it is an uncertainty, which side
or part of one, and before or after a fit. So any spelling that combines known words is understood,
and a word that is not known is kept, for it may change the meaning.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from stats_core.io.latex import plain
from stats_core.io.quantities import PLUS_MINUS

_VOCABULARY = {
    # What a column is about.
    "n": "obs observed observation observations data seen candidates",
    "s": "s sig sgn signal signals",
    "b": "b bg bkg bkgs bkgd bgd bkgnd back background backgrounds sm",
    "m": "m off sideband",
    "tau": "tau",
    "alpha": "alpha",
    "region": "region regions name channel channels bin bins sr srs category label selection"
    " process processes sample source id index no search",
    "cut": "jets njets nj njet nbjets leptons nlep ht met mt mt2 pt meff etmiss ptmiss mll mjj eta"
    " edge edges centre center range",
    "run": "run runs night obsid",
    "point": "mass masses point model benchmark gev tev",
    # Words that name the subject only if no other does.
    "count": "n count counts",
    "on": "on",
    "control": "control",
    "expected": "exp expected expectation pred predicted prediction estimate estimated est",
    "total": "total tot sum all combined overall",
    # Uncertainties.
    "error": "sigma unc uncs uncert uncertainty uncertainties err errs error errors delta d ±"
    " sd std stdev stddev",
    "stat": "stat stats statistical statistics",
    "syst": "sys syst systs systematic systematics",
    "relative": "rel relative frac fractional",
    "percent": "% percent pct",
    "up": "+ up upper plus hi high pos",
    "down": "- down dn lower minus lo low neg",
    # Stages of a fit.
    "fitted": "fit fitted postfit",
    "prefit": "prefit mc simulation simulated",
    # What is computed from the yields, and what they were taken under.
    "result": "limit limits ul s95 s90 n95 cls clb pvalue p0 significance pull ratio excess"
    " chi2 ts sqrt residual",
    "level": "cl",
    "setting": "year date lumi luminosity energy livetime xsec xs fb pb eff efficiency acc"
    " acceptance epsilon",
    "remark": "note notes comment comments remark remarks description reference",
    "filler": "events event evts evt yield yields number num of the in for value values abs"
    " absolute only",
}
_FACET = {word: facet for facet, words in _VOCABULARY.items() for word in words.split()}
_PHRASES = {
    r"^sigma_rel$": "sigma rel b",  # our own name for it
    r"(\d[\d.]* ?)?[/i][fp]b\b|(\d[\d.]* ?)?[fp]b ?\^?-1": " ",
    r"(signal|search)[\W_]*(region|bin|channel)s?": "region",
    r"(signal|mass)[\W_]*(point|model)s?": "point",
    r"\b(pre|before( the)?)[\W_]*fit": "prefit",
    r"\b(post|after( the)?)[\W_]*fit": "postfit",
    r"(background|bkg|b)[\W_]*only": " ",
    r"68(\.\d+)? ?%( ?cl)?|(?<![\w.])1(?= *sigma)": " ",
    r"standard model": "sm",
    r"(std|standard)[\W_]*dev\w*": "sd",
    r"cross[\W_]*section": "xsec",
    r"data[\W_]*driven": "datadriven",
    r"control[\W_]*(region|sample)": "control",
    r"obs[\W_]*id": "obsid",
    r"\bp[\W_]*(val(ue)?|0)|^p ?\(.*|^[pz]$|^z[\W_]*(0|a|bi|obs|exp|value|score)\W*$": "pvalue",
    r"(?<![a-z])[sn][\W_]*9[05]": " s95 ",
    r"(?<=[a-z])-(?=[a-z\d])|(?<=\s)-(?=\s+\w)": " ",
}
_SYMBOLS = str.maketrans(
    {"σ": " sigma ", "τ": " tau ", "δ": " delta ", "α": " alpha ", "ε": " epsilon ", "−": "-"}
    | {"√": " sqrt "}
)
QUANTITIES = ("n", "s", "b", "m", "tau", "alpha")
_SCALED = re.compile(r"\d *sigma|sigma *\^?2|squared|(?<![a-z\d])[x×*] ?10|(/|per) ?[gt]ev")
_PREFIXES = ("n", "d", "b", "s", "bg", "sm")
_LONGEST = 200


@dataclass(frozen=True)
class Heading:
    facets: frozenset[str] = frozenset()
    others: tuple[str, ...] = ()
    """Words that are not in the vocabulary, such as the name of a process."""
    subject: str = ""
    """One of `QUANTITIES`, a kind of label, "cut", "result" or "setting", if it names one."""

    is_scaled: bool = False
    """It is not in events, or not one standard deviation: "2σ", "σ²", "× 1000" or "per GeV"."""

    @property
    def is_error(self) -> bool:
        return bool(self.facets & {"error", "stat", "syst"}) and self.subject != "result"

    @property
    def side(self) -> str:
        sides = self.facets & {"up", "down"}
        return min(sides) if len(sides) == 1 else ""

    @property
    def part(self) -> tuple[str, ...]:
        """Which part of an uncertainty it is. Empty for the whole."""
        if self.facets >= {"stat", "syst"} or ("total" in self.facets and not self.named_part):
            return ()
        return (*self.named_part, *self.others)

    @property
    def named_part(self) -> tuple[str, ...]:
        return tuple(sorted(self.facets & {"stat", "syst", "setting", "prefit"}))

    @property
    def is_clear(self) -> bool:
        return bool(self.subject or self.is_error) and not self.others


@lru_cache(maxsize=4096)
def read_heading(text: str) -> Heading:
    """The same whatever the case, punctuation, markup and order of words."""
    if len(text) > _LONGEST:
        return Heading(others=(text,))
    text = unicodedata.normalize("NFKC", plain(text)).replace("−", "-")
    text = PLUS_MINUS.sub(" ± ", text).lower().translate(_SYMBOLS).strip()
    is_difference = bool(re.search(r"\w\W* - \W*\w|^[a-z.]+-[a-z.]+$", text))
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    facets, others = set[str](), list[str]()
    for word in re.findall(r"\d+ ?%|[^\W_]+|[-+±%]", text):
        if found := _facets(word):
            facets.update(found)
        else:
            others.append(word)
    if facets <= {"up", "down", "percent"} and re.fullmatch(r"[-+][\W]*", text):
        facets.add("error")
    if "error" in facets and re.search("/ ?(b|s|bkg)$", text):
        facets.add("relative")
    is_level = "error" in facets and any(word.endswith("%") for word in others)
    subject = _subject(facets, others, text, is_difference=is_difference)
    return Heading(
        frozenset(facets), tuple(others), subject, is_level or bool(_SCALED.search(text))
    )


def _facets(word: str) -> tuple[str, ...]:
    """Those of a word, or of the words that it runs together: "dnbkg", "errp"."""
    if word in _FACET:
        return (_FACET[word],)
    if len(word) <= 30:
        for cut in range(len(word) - 1, 0, -1):
            first, rest = _FACET.get(word[:cut]), word[cut:]
            if first in ("error", "stat", "syst") and rest in ("p", "m") and cut > 2:
                return first, {"p": "up", "m": "down"}[rest]
            # Short pieces would turn up in any word, so they count only where physicists put them.
            if first and word[0] != rest[0] * (cut == 1) and (cut > 2 or word[:cut] in _PREFIXES):
                found = _facets(rest) if len(rest) > 2 or first in ("count", "error") else ()
                if found and first not in found:
                    return first, *found
    return ()


def _subject(facets: set[str], others: list[str], text: str, *, is_difference: bool) -> str:
    named = [subject for subject in QUANTITIES if subject in facets]
    is_error = bool(facets & {"error", "stat", "syst"})
    if "m" in named and (len(named) > 1 or others or "point" in facets) and "off" not in text:
        named.remove("m")  # a mass
        facets.add("point")
    if (
        "result" in facets
        or ("level" in facets and not is_error)
        or (is_error and re.search(r"\b[fp]b\b", text))
    ):
        return "result"
    names_two = len(named) > 1 or (named == ["n"] and facets & {"expected", "prefit"})
    if names_two and not is_error and (is_difference or re.search(r"\w\W*[/+]\W*\w", text)):
        return "result"  # such as S/B or data/MC
    if names_two and not is_error:
        return ""
    if "setting" in facets and not is_error:
        return "setting"
    if named == ["s"] and "point" in facets and not any(map(str.isdigit, text)):
        return "point"  # the signal's mass, and not its yield at some mass
    if named:
        return named[0] if len(named) == 1 else ""
    if "control" in facets:
        return "m"
    if "on" in facets and not others and not is_error:
        return "n"
    if is_error:
        return "b" if facets & {"expected", "fitted"} and "exp" not in text.split() else ""
    if facets & {"expected", "fitted", "prefit"} and not others:
        return "b"
    if "count" in facets and not others and not facets & {"region", "run", "total"}:
        return "n"
    return next((each for each in ("cut", "run", "point", "region") if each in facets), "")
