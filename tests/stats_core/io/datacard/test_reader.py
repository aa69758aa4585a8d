import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate

import stats_core as sc
from stats_core.errors import InputError
from stats_core.io import load
from stats_core.models.general import Linear, LogNormal, Parameter, Poisson, Process, SoftBox

CARD = """\
A search in two channels
imax 2  channels
jmax 2
kmax 3
------------
bin          ee   2mu
Observation  4.0  7
------------
bin      ee   ee   ee   2mu  2mu
process  1    2    0    1    0
process  top  4l   sig  top  sig
rate     2.5  1.2  3    4    2
------------
lumi  lnN    1.05  0     1.05  -        1.05  5% on simulation
jes   lnN    -     -     -     0.8/1.3  1
4l_n  gmN 6  -     0.2   -     --       -
# floating
top_norm rateParam * t* 1.5 [0,5]
theory group = lumi jes
"""


def card(rate="1 5.5", nuisance="", observed=6):
    return f"observation {observed}\nbin a a\nprocess s b\nprocess 0 1\nrate {rate}\n{nuisance}\n"


def test_every_kind_of_line():
    description = load(CARD).description
    ee, mumu = description.channels
    lumi, top = LogNormal("lumi", 1.05), Linear("top_norm")
    assert (ee.name, ee.observed, mumu.name, mumu.observed) == ("ee", 4, "2mu", 7)
    assert ee.processes == (
        Process("top", 2.5, (lumi, top)),
        Process("4l", 0.2, (Linear("4l_n"),)),
        Process("sig", 3, (lumi,), signal=True),
    )
    assert mumu.processes[0] == Process("top", 4, (LogNormal("jes", 1.3, 0.8), top))
    assert description.parameters[2:] == (
        Parameter("4l_n", Poisson(6)),
        Parameter("top_norm", None, 0, 5, 1.5),
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (card(), {"model": "known", "s": 1, "b": 5.5, "n": 6}),
        (card(nuisance="x lnN - 1.3"), {"model": "log_normal", "b": 5.5, "sigma_rel": 0.3}),
        (card(nuisance="x gmN 11 0. 0.5"), {"model": "on_off", "m": 11, "tau": 2}),
        (card("1 0", "x gmN 0 - 0.25"), {"model": "on_off", "m": 0, "tau": 4}),
    ],
)
def test_simple_cards_get_the_exact_models(text, expected):
    inputs = sc.read(text).inputs
    assert {key: inputs[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "data",
    [
        CARD.replace("\n", "\r\n").encode("utf-8-sig"),
        CARD.replace("\n", "\r").encode(),
        CARD.encode("utf-16"),
        CARD.replace("  ", "\t").encode(),
        CARD.replace(" ", "\u00a0").encode(),
        f"```text\n{CARD}```".encode(),
        CARD.replace("kmax 3", "kmax *\nshapes * * FAKE").encode(),
        CARD.replace("4    2\n", "4    2  # yields\n").encode(),
    ],
)
def test_a_card_as_people_save_it(data):
    assert load(data) == load(CARD)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kmax 3", "shapes * * in.root $PROCESS", r"line 4: 'in\.root' must be given together"),
        ("kmax 3", f"shapes * * {'long-' * 12}.root $PROCESS", f"'{'long-' * 12}.root' must be"),
        ("kmax 3", "kmax 4", "line 4: kmax is 4.* 3"),
        ("kmax 3", "early lnN 1.1 - - - -", "line 4: The lnN 'early'"),
        ("imax 2", "imax 3", "line 2: imax is 3"),
        ("jmax 2", "jmax two", "line 3: jmax"),
        ("4.0  7", "4.0", "line 7: 'observation' has 1 values for 2"),
        ("4.0  7", "4.0 nan", "line 7: observation"),
        ("Observation", "Observed", "line 7: .*'observation'"),
        ("ee   2mu\n", "ee   3mu\n", "line 9: The bins"),
        ("2.5  1.2", "-1  1.2", "line 12: .* -1, but no histogram"),
        ("2.5  1.2", "2,5  1.2", "line 12: rate .*2,5"),
        ("4    2\n", "4\n", "line 12: 'rate' has 4 values"),
        ("0    1    0", "0    1    3", "line 10: 'sig' is a signal in one bin"),
        ("top  4l", "top  top", "line 11: .* two columns"),
        ("4l_n  gmN", "lumi  gmN", "line 16: gmN 'lumi': It is already a lnN"),
        ("jes   lnN", "jes   constr", "line 15: 'jes' is of type 'constr'. It is a penalty"),
        ("0.8/1.3  1", "0.8/1.3", "line 15: lnN 'jes': There are 4 values for 5"),
        ("0.8/1.3", "-0.8", "line 15: lnN 'jes': kappa"),
        ("0.8/1.3", "0/1.3", "line 15: lnN 'jes': down must be positive"),
        ("gmN 6", "gmN 60", "line 16: gmN '4l_n': .* does not match the rate 1.2"),
        ("gmN 6", "gmN 6.5", "line 16: gmN '4l_n': N must be a whole number"),
        ("# floating", "stray", "line 17: 'stray'"),
        ("1.5 [0,5]", "(@0*@1) a,b", "line 18: rateParam 'top_norm': 'a' is no rateParam"),
        ("1.5 [0,5]", "7 [0,5]", "line 18: .* outside its range"),
        ("* t*", "* w*", r"line 18: .*No process matches 'w\*'"),
    ],
)
def test_refusals_give_the_name_and_line(old, new, message):
    assert old in CARD
    with pytest.raises(InputError, match=message):
        load(CARD.replace(old, new))


def test_nofloat_changes_no_likelihood_and_the_result_says_so():
    marked = CARD.replace("jes ", "jes[nofloat] ")
    assert load(marked).description == load(CARD).description
    assert "HybridNew" in str(sc.significance(sc.read(marked), method=sc.Asymptotic()))


def test_a_result_says_that_combine_starts_a_gmn_one_event_higher():
    assert "one event more" in str(sc.expected_limits(sc.read(card("1 0", "x gmN 0 - 2"))))


def fermi_dirac(x, k=8):
    return 1 / (2 * (1 + np.exp(k * (x - 1))) * (1 + np.exp(-k * (x + 1))))


@pytest.mark.parametrize("n", [6, 14])
def test_a_double_fermi_dirac_constraint(n):
    x = np.linspace(-3, 3, 600_001)

    def best(mu):
        mean = mu + 5.5 * (1 + 0.3 * x)
        return np.max(n * np.log(mean) - mean + np.log(fermi_dirac(x)))

    experiment = sc.read(card(nuisance="x dFD 8 - 0.3", observed=n))
    z = sc.significance(experiment, method=sc.Asymptotic()).z
    assert z**2 == pytest.approx(2 * (best(n - 5.5) - best(0)), rel=1e-4, abs=1e-7)


def test_a_bayesian_limit_under_a_double_fermi_dirac_constraint():
    x, mu = np.linspace(-3, 3, 601)[:, None], np.linspace(0, 40, 2001)
    mean = mu + 5.5 * (1 + 0.3 * x)
    posterior = (mean**9 * np.exp(-mean) * fermi_dirac(x)).sum(axis=0)
    levels = integrate.cumulative_trapezoid(posterior, mu, initial=0)
    limit = sc.bayesian_limit(sc.read(card(nuisance="x dFD 8 - 0.3", observed=9)))
    assert limit.observed == pytest.approx(np.interp(0.95, levels / levels[-1], mu), rel=3e-3)


def test_the_prior_of_a_double_fermi_dirac_constraint():
    box, x = SoftBox(8), np.linspace(-4, 4, 8001)
    levels = integrate.cumulative_trapezoid(fermi_dirac(x), x, initial=0)
    assert box.prior_level(x, 0) == pytest.approx(levels, abs=1e-6)
    assert box.prior_quantile(levels[2500:5500], 0) == pytest.approx(x[2500:5500], abs=1e-4)
    assert box.error(0) ** 2 == pytest.approx(
        integrate.trapezoid(x**2 * fermi_dirac(x), x), rel=1e-5
    )


def test_a_path_is_named_in_errors(tmp_path):
    path = tmp_path / "card.txt"
    with pytest.raises(InputError, match=r"card\.txt: Cannot be read"):
        sc.read(path)
    path.write_bytes(card(nuisance="lumi lnN 1.1 1.1±").encode("cp1252"))
    with pytest.raises(InputError, match=r"card\.txt: line 6: .*1\.1±"):
        sc.read(str(path))


WORDS = [word for line in CARD.splitlines() for word in (*line.split(), "\n")]
ODD = ["nan", "inf", "1e400", "1e300", "1e-320", "-0", "/", "1/", "[", "[*", "[1,", "*", "²", "\0"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, len(WORDS) - 1),
        st.lists(st.sampled_from(WORDS + ODD) | st.text(max_size=4), max_size=2),
    ),
    max_size=4,
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(EDITS)
def test_any_edit_gives_a_model_or_a_clear_error(edits):
    words = list(WORDS)
    for index, replacement in edits:
        words[index] = " ".join(replacement)
    try:
        experiment = sc.read(" ".join(words))
    except InputError:
        return
    signal, background = experiment.model.yields(experiment.model.nominal(experiment.data))
    assert 0 <= signal.sum() < math.inf
    assert abs(background.sum()) < math.inf


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.sampled_from([b"", b"imax 1\n", b"{", b"n,b\n", b"PK\x03\x04"]), st.binary(max_size=60))
def test_any_bytes_give_a_model_or_a_clear_error(start, rest):
    try:
        analysis = load(start + rest)
    except InputError:
        return
    assert analysis.regions


@pytest.mark.parametrize(("kappa", "odd"), [("0.2", True), ("20", True), ("0.8", False)])
def test_a_kappa_that_looks_like_a_percentage_is_pointed_out(kappa, odd):
    card = f"observation 0\nbin a a\nprocess s b\nprocess 0 1\nrate 2 1\nx lnN - {kappa}\n"
    assert any("written 1.2" in note for note in load(card).notes) == odd
