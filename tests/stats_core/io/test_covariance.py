"""A covariance matrix, typed or from a file, against a direct fit of its likelihood."""

import numpy as np
import pytest
from scipy.optimize import minimize

import stats_core as sc
from stats_core.io import load, to_text

S, B, N = np.array([[3.0, 5, 2], [50, 20, 8], [58, 29, 9]])
V = np.array([[25.0, 9, -1.5], [9, 16, 2], [-1.5, 2, 4]])
TABLE = "region,n,s,b\nlow,58,3,50\nmid,29,5,20\nhigh,9,2,8\n"
WITH_ERRORS = "region,n,s,b,sigma_b\nlow,58,3,50,5\nmid,29,5,20,4\nhigh,9,2,8,2\n"
PLAIN = "25,9,-1.5\n9,16,2\n-1.5,2,4\n"
PAIRS = "".join(f"{i + 1},{j + 1},{V[i, j]}\n" for i in (2, 1, 0) for j in range(3))
YAML = (
    "independent_variables:\n"
    "- {header: {name: Bin}, values: [{value: 1}, {value: 2}, {value: 3}]}\n"
    "dependent_variables:\n"
) + "".join(
    f"- {{header: {{name: Bin {k}}}, values: {[{'value': x} for x in row]}}}\n"
    for k, row in enumerate(V.tolist(), 1)
)


def q0(experiment):
    return sc.significance(experiment, method=sc.Asymptotic()).q


@pytest.fixture(scope="module")
def direct_q0():
    def cost(mu, theta):
        means = mu * S + B + theta
        return 2 * (means - N * np.log(means)).sum() + theta @ np.linalg.solve(V, theta)

    free = minimize(lambda x: cost(x[0], x[1:]), np.zeros(4), tol=1e-10)
    return minimize(lambda x: cost(0, x), np.zeros(3), tol=1e-10).fun - free.fun


def test_arrays_and_the_workspace_written_from_them(direct_q0):
    experiment = sc.correlated(s=S, b=B, covariance=V, n=N)
    assert q0(experiment) == pytest.approx(direct_q0, rel=1e-6)
    assert q0(sc.read(to_text(experiment, "workspace"))) == pytest.approx(direct_q0, rel=1e-6)
    with pytest.raises(sc.InputError, match="can go below zero"):
        to_text(experiment, "datacard")


@pytest.mark.parametrize(
    ("table", "matrix"),
    [
        (TABLE, PLAIN),
        (WITH_ERRORS, PLAIN),
        (TABLE, "Covariance\n\n25;9;-1,5\r\n9;16;2\r\n-1,5;2;4\r\n"),
        (TABLE, "# numpy\n[[25 9 -1.5]\n [9 16 2]\n [-1.5 2 4]]\n"),
        (TABLE, "25\n9\t16\n−1.5\t2\t4\n"),
        (TABLE, "25,9,-1.5\n,16,2\n,,4\n"),
        (TABLE, ",0,1,2\n0,25,9,-1.5\n1,9,16,2\n2,-1.5,2,4\n"),
        (TABLE, ",high,low,mid\nmid,2,9,16\nhigh,4,-1.5,2\nlow,-1.5,25,9\n"),
        (TABLE, "i,j,covariance\n" + PAIRS),
        (TABLE, "#: name: Table 2\n\nBin,Bin,Covariance\n" + PAIRS),
        (TABLE, YAML),
        (WITH_ERRORS, "1,0.45,-0.15\n0.45,1,0.25\n-0.15,0.25,1\n"),
        (WITH_ERRORS, "100,45,-15\n45,100,25\n-15,25,100\n"),
    ],
)
def test_a_matrix_as_people_have_it(table, matrix, direct_q0):
    assert q0(sc.read(table, covariance=matrix)) == pytest.approx(direct_q0, rel=1e-6)


@pytest.mark.parametrize("b", ["50", "50+-5", "50 +5.1 -4.9"])
def test_no_note_tells_of_an_uncertainty_that_the_matrix_replaced(b):
    notes = load(TABLE.replace("50", b), covariance=PLAIN).notes
    assert not [note for note in notes if "read as" in note or "exactly known" in note]


def test_a_matrix_given_as_the_file_is_recognised():
    with pytest.raises(sc.InputError, match="looks like a covariance matrix"):
        load(PLAIN)


def test_an_upload_of_a_table_and_its_matrix():
    found = load({"a.csv": PLAIN.encode(), "b.csv": TABLE.encode()})
    assert found.description == load(TABLE, covariance=PLAIN).description


@pytest.mark.parametrize(
    ("table", "matrix", "message"),
    [
        (TABLE, PLAIN.replace("9,16", "7,16"), "not symmetric: it is 9 for 'low' and 'mid', but 7"),
        (TABLE, PLAIN.replace("9", "21"), "not positive definite"),
        (TABLE, PLAIN.replace("16", "-16"), "variance of 'mid' must be positive"),
        (TABLE, PLAIN.replace("16", "x"), "line 2"),
        (TABLE, PLAIN.replace("-1.5", "(1.5)"), "line 1: It must end in a number"),
        (TABLE, "25,9\n9,16\n", "2 rows, but the table has 3"),
        (TABLE, "9,1,1,1\n1,9,1,1\n1,1,9,1\n1,1,1,9\n", "4 rows, but the table has 3"),
        (TABLE, "25,9,-1.5\n9,16,2\n", "not square"),
        (TABLE, "1,0,0\n0,1,0\n0,0,1\n", "needs sigma_b"),
        (TABLE, ",mid,low,top\nmid,16,9,2\nlow,9,25,1\ntop,2,1,4\n", "none is 'high'"),
        (WITH_ERRORS, "4,0,0\n0,16,0\n0,0,25\n", "'low' an error of 2, but the table says 5"),
    ],
)
def test_refusals(table, matrix, message):
    with pytest.raises(sc.InputError, match=message):
        load(table, covariance=matrix)


def test_rounding_may_spoil_a_singular_matrix():
    sources = np.random.default_rng(3).normal(size=(12, 2)) * 3
    exact = sources @ sources.T
    rounded = np.vectorize(lambda x: float(f"{x:.3g}"))(exact)
    assert np.linalg.eigvalsh(rounded)[0] < -1e-3
    counts = {"s": np.arange(12), "b": np.full(12, 100), "n": 100 + np.arange(12) * 2}
    ours, theirs = (q0(sc.correlated(covariance=each, **counts)) for each in (rounded, exact))
    assert ours == pytest.approx(theirs, rel=0.01)
