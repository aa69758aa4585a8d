"""Each kind of line gives the yields and constraints of Combine's manual, worked by hand."""

import math

import pytest

import stats_core as sc
from stats_core.io import load, to_text
from stats_core.models.general import Gaussian, Poisson, SplitGaussian, yields_at

HEAD = """\
imax 2
bin a b
observation 9 31
bin a a a b
process sig top qcd top
process 0 1 2 1
rate 4 3 2 24
"""


def yields(text, **values):
    return [events for channel in yields_at(load(text).description, values) for events in channel]


def parameters(lines):
    return {each.name: each for each in load(HEAD + lines).description.parameters}


@pytest.mark.parametrize(
    ("lines", "values", "expected"),
    [
        ("u lnU - 2 - 1.5", {"u": -1}, [4, 1.5, 2, 16]),
        ("g gmM - 0.2 0.2 -", {"g": 1.5}, [4, 4.5, 3, 24]),
        ("t trG - 0.2 -0.1 -", {"t": 2}, [4, 4.2, 1.6, 24]),
        ("t unif -1 2 - 0.2 - -", {"t": 2}, [4, 4.2, 2, 24]),
        ("s shape? - 1.2 - -", {"s": 2}, [4, 4.32, 2, 24]),
        ("f rateParam a qcd (2*@0/@1) x,y\nx extArg 3\ny extArg 2", {"x": 5}, [4, 3, 10, 24]),
        (
            "f rateParam b top TMath::Exp(-@0)+x^2 x\nx param 0 1",
            {"x": -1},
            [4, 3, 2, 24 * (math.e + 1)],
        ),
        (
            "f rateParam a top 1+@0 g\ng rateParam a qcd @0*@0 x\nx extArg 3 [const]",
            {},
            [4, 30, 18, 24],
        ),
        ("k rateParam * top 1\nk param 1.5 0.1\nk flatParam", {}, [4, 4.5, 2, 36]),
        ("nuisance edit add top|qcd a x lnN 1.5", {"x": 1}, [4, 4.5, 3, 24]),
        ("x lnN 2 2 2 2\nnuisance edit drop t.* * x", {"x": 1}, [8, 3, 4, 24]),
        ("x lnN 2 2 2 2\nnuisance edit rename top b x y", {"y": 1}, [4, 3, 2, 48]),
        ("x lnN 2 - - -\ny lnN 5 5 - 2\nnuisance edit rename * a x y", {"y": 1}, [8, 3, 2, 48]),
        ("x lnN 2 - - -\ny lnN - 2 - -\nnuisance edit rename x y", {"y": 1}, [8, 6, 2, 24]),
        (
            "x lnN 2 2 - -\nnuisance edit split top a x y z 1.1 1.2",
            {"y": 1, "z": 1},
            [4, 3.96, 2, 24],
        ),
        ("x lnN 2 0.5 - -\nnuisance edit flip * a x p2n", {"x": 1}, [2, 1.5, 2, 24]),
        ("x lnN 2 - - -\nnuisance edit changepdf x trG", {"x": 1}, [4 + 4 * math.log(2), 3, 2, 24]),
        (
            f"x lnN {math.exp(0.3)} - - -\ny lnN {math.exp(0.4)} - - -\n"
            "nuisance edit merge * * x y",
            {"x": 1},
            [4 * math.exp(0.5), 3, 2, 24],
        ),
    ],
)
def test_yields(lines, values, expected):
    assert yields(HEAD + lines, **values) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lines", "constraint", "bounds"),
    [
        ("x lnU - 2 - -", None, (-1, 1)),
        ("x gmM - 0.5 - -", Poisson(3, 4, True), (-math.inf, math.inf)),  # x^3 exp(-4x)
        ("x trG - 0.2 -0.5 -", Gaussian(), (-5, 2)),
        ("x rateParam a top 1\nx param 1 0.2", Gaussian(1, 0.2), (-math.inf, math.inf)),
        ("x rateParam a top 1\nx param 1 -0.1/+0.3 [0,3]", SplitGaussian(1, 0.3, 0.1), (0, 3)),
        ("x rateParam a top 2\nnuisance edit freeze x", None, (2, 2)),
        # Combine goes by the order in which each bin and process was first named.
        ("y rateParam b top 1\nx rateParam a top 1 [0,2]\nx rateParam b top 1 [0,5]", None, (0, 5)),
    ],
)
def test_constraints(lines, constraint, bounds):
    found = parameters(lines)["x"]
    assert (found.constraint, (found.low, found.high)) == (constraint, bounds)


def test_a_wildcard_as_combine_cards_expands_it():
    expanded = "k rateParam a qcd 1 [0,5]\nk rateParam b qcd 1 [0,5]\n"
    assert load(HEAD + expanded) == load(HEAD + "k rateParam * qcd 1 [0,5]\n")


def test_a_rate_parameter_that_is_given_twice_acts_twice_and_the_result_says_so():
    text = HEAD + "k rateParam * top 1\nk rateParam b top 1\n"
    assert yields(text, k=2) == pytest.approx([4, 6, 2, 96])
    assert "Several lines put 'k' on one rate" in sc.read(text).reading[0]


def test_combines_ranges_apply_only_when_asked():
    text = HEAD + "x lnN - 1.2 - -\nk rateParam a top 1\nk param 1 0.1\n"
    assert all(each.unbounded for each in load(text).description.parameters)
    bounded = load(text, default_bounds=True).description.parameters
    assert [(each.low, each.high) for each in bounded] == [(-7, 7), (0.6, 1.4)]


def test_a_result_names_a_parameter_that_goes_beyond_combines_range():
    # Without signal, k fits n = 900 at (sqrt(9 + 4 * 36) - 3) / 2 = 4.7, past its 4 sigma.
    card = (
        "observation 900\nbin a a a\nprocess s b c\nprocess 0 1 2\nrate 50 100 1\n"
        "k rateParam a b 1\nk param 1 0.2\nx lnN - - 1.1\n"
    )
    free, bounded = (
        sc.significance(sc.read(card, default_bounds=each), method=sc.Asymptotic())
        for each in (False, True)
    )
    assert "'k' beyond the range" in free.note
    assert "beyond" not in bounded.note
    assert bounded.q > free.q + 100
    assert "'k' beyond" in sc.upper_limit(sc.read(card), method=sc.Asymptotic()).note


def test_a_negative_rate_counts_towards_its_bin():
    card = "bin a\nobservation 0\nbin a a a\nprocess s b nlo\nprocess 0 1 2\nrate 2 3 -0.5\n"
    assert sc.read(card).inputs == sc.known(s=2, b=2.5, n=0).inputs


def test_a_card_without_data_has_only_expected_results():
    experiment = sc.read("bin a a\nprocess s b\nprocess 0 1\nrate 2 3\n")
    assert (
        sc.expected_limits(experiment).expected
        == sc.expected_limits(sc.known(s=2, b=3, n=3)).expected
    )
    for question in (sc.upper_limit, sc.significance, sc.hypotest, sc.interval, sc.bayesian_limit):
        with pytest.raises(sc.InputError, match="no observation"):
            question(experiment)


def test_the_prefit_value_of_a_small_control_sample_is_explained():
    assert "one event more" in " ".join(load(HEAD + "g gmN 4 - - 0.5 -\n").notes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("observation", "obsevation", "line 3: 'obsevation' is no keyword. Write 'observation'"),
        ("observation", "data", "line 3: 'data' is no keyword"),
        ("rate 4 3 2 24", "rates 4 3 2 24\nx lnN - - - 2", "line 7: 'rates' is no keyword"),
        ("process sig", "proces sig", "line 5: 'proces' is no keyword"),
        ("bin a b", "bins b a", "line 2: 'bins' is no keyword"),
        ("imax 2", "shape * * f.root $PROCESS", "line 1: 'shape' is no keyword"),
        ("24", "-1", "line 7: .* -1, but no histogram"),
        ("31", "-1", "line 3: .* -1, but no histogram"),
    ],
)
def test_a_slip_in_the_header_is_blamed_on_its_line(old, new, message):
    with pytest.raises(sc.InputError, match=message):
        load(HEAD.replace(old, new))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("x lnN - - - - 1.2", "5 values for 4 columns"),
        ("x lnN - - 1.2 - - the luminosity", "5 values for 4 columns"),
        ("x lnn - - 1.2 -", "Is it lnN"),
        ("x discrete", "Discrete profiling"),
        ("x shape - 1 - -", "No 'shapes' line"),
        ("x gmM - 0.1 0.2 -", "same value"),
        ("f rateParam a top @0.real x\nx extArg 1", "cannot be part of a formula"),
        ("f rateParam a top open('f') x\nx extArg 1", "cannot be part of a formula"),
        ("f rateParam a top @1 x\nx extArg 1", "@1"),
        ("f rateParam a top @0*( x\nx extArg 1", "not valid arithmetic"),
        ("f rateParam a top 2*@0 f", "depends on itself"),
        ("f rateParam a top 2*@0 y", "'y' is no rateParam"),
        ("f rateParam a top 9^9^9^9*@0 x\nx extArg 1", "finite"),
        ("f rateParam a top 1/@0 x\nx extArg 0", "finite"),
        ("x extArg f.root:w", "RooWorkspace"),
        ("nuisance edit drop top a x", "nothing to drop"),
        ("nuisance edit drop (a+)+b a x", "repeats a group"),
        ("nuisance edit add top", "Write it as"),
    ],
)
def test_refusals(lines, message):
    with pytest.raises(sc.InputError, match=f"line 8.*{message}"):
        load(HEAD + lines)


def test_a_comment_may_start_with_a_count():
    assert yields(HEAD + "x lnN 2 - - - 4 events were seen", x=1) == pytest.approx([8, 3, 2, 24])


def test_what_a_datacard_can_hold_is_written():
    text = HEAD + (
        "u lnU - 2 - 1.5\nt trG 0.1 - - -\nk rateParam b top 1\nk param 1 -0.1/+0.3\n"
        "f rateParam a qcd @0/@1 x,k\nx extArg 3\n"
    )
    written, values = (
        to_text(load(text).description, "datacard"),
        {"u": 0.5, "t": -2, "k": 2, "x": 4},
    )
    assert yields(written, **values) == pytest.approx([3.2, 3 * 2**0.5, 4, 48 * 1.5**0.5])
    assert "k param 1 -0.1/+0.3" in written
    with pytest.raises(sc.InputError, match="a formula"):
        to_text(load(text).description, "workspace")
