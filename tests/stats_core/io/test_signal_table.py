"""Tables of signal points and theory curves, as spreadsheets and programs save them."""

import pytest

import stats_core as sc
from stats_core.io.base import File
from stats_core.io.signal_table import read_curve, read_signal_table


def signals(text):
    return read_signal_table(File(text.encode(), {}), ["A", "B"])


@pytest.mark.parametrize(
    "text",
    [
        "mass;A;B\n900;1.250;4\n1.200;6,5;2\n",
        'mass,A,B\n900,"1,250",4\n"1,200",6.5,2\n',
        "mass\tA\tB\n900\t1.250\t4\n1.200\t6,5\t2\n",
        "# mass A B\n9.0e+02 1.25e+03 4\n1.2e+03 6.5 2\n# by hand, in haste\n",
        "name,mass,A,B\n#1,900,1250,4\n#2,1200,6.5,2\n",
    ],
)
def test_signals_are_the_same_in_any_spelling(text):
    table = signals(text)
    assert table.events.tolist() == [[1250, 4], [6.5, 2]]
    assert table.coordinates["mass"].tolist() == [900, 1200]


def test_an_error_is_never_taken_for_a_cross_section():
    table = signals("mass,A,Sigma S Rel\n900,4,0.1\n")
    assert (table.errors.tolist(), table.theory) == ([0.1], {})
    for heading in ("sigma_s", "sigma_rel (%)", "xsec error"):
        with pytest.raises(sc.InputError, match="could be either"):
            signals(f"mass,A,{heading}\n900,4,10\n")


def test_a_point_that_may_group_thousands_is_not_guessed_at():
    with pytest.raises(sc.InputError, match=r"line 2: .* Write 1250 or 1\.2500"):
        signals("mass;A;B\n900;1.250;4\n")
    matrix = "1.600;0\n0;6,25\n"
    assert sc.load("n;s;b;sigma_b\n90;3;80;40\n9;2;8;2,5\n", covariance=matrix).parts


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#WERT!", "#NAME?"])
def test_a_spreadsheets_error_does_not_turn_its_row_into_a_comment(error):
    with pytest.raises(sc.InputError, match="line 2"):
        signals(f"mass,A,B\n{error},1,4\n1200,6,2\n")
    with pytest.raises(sc.InputError, match="line 3"):
        sc.load(f"n,s,b\n3,1,4\n{error},1,5\n9,6,2\n")
    with pytest.raises(sc.InputError, match="line 2"):
        read_curve(File(f"mass,xsec\n{error},1\n1200,6\n".encode(), {}))


@pytest.mark.parametrize(
    "text",
    [
        "100 2 0.2\n200 1 0.05\n",
        "mass,xsec error [pb],xsec [pb]\n100,0.2,2\n200,0.05,1\n",
        "error,xsec,mass\n0.05,1,200\n0.2,2,100\n",
        "mass,xsec,uncertainty [%]\n100,2,10\n200,1,5\n",
        "mass,xsec,rel. unc.\n100,2,0.1\n200,1,0.05\n",
        "NLO\nmass,xsec,error,notes\n100,2,10%,new\n200,1,5%\n",
    ],
)
def test_a_theory_curve_is_the_same_in_any_layout(text):
    _, columns = read_curve(File(text.encode(), {}))
    assert columns.ravel() == pytest.approx([100, 200, 2, 1, 0.2, 0.05])
