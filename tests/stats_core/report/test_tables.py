"""Tables as text, CSV and LaTeX."""

import math
import shutil
import string
import subprocess

import pytest

from stats_core.report.latex import Tex, as_tex
from stats_core.report.numbers import Bound, Measured
from stats_core.report.tables import LimitBand, Rows

NAMES = [string.punctuation, r"\input{x}", "[1]", "*", "tt̄ → μ⁺µ⁻ ≥ 2ℓ, H₀", "é…", "a\nb"]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (12.3456, 1.234, "12.3 ± 1.2"),
        (12345.6, 234.5, "12350 ± 230"),
        (1.0, 0.09996, "1.00 ± 0.10"),
        (-0.001, 0.99, "0.00 ± 0.99"),
        (3.0, 0.0, "3.00"),
        (3.0, math.inf, "3.00 ± ∞"),
    ],
)
def test_a_value_has_as_many_digits_as_its_error(value, error, text):
    assert str(Measured(value, error)) == text


def test_errors_get_a_column_of_their_own_in_csv():
    rows = Rows(["bin", "total"], [["a", Measured(1.25, 0.5)], ["b", 3]])
    assert rows.csv("\n") == 'bin,total,"total, error"\na,1.25,0.5\nb,3,\n'
    assert r"a & $1.25 \pm 0.50$ \\" in rows.latex()


def test_headings_are_escaped_unless_they_are_latex():
    assert r"t\_W & $\mu$ \\" in Rows(["t_W", Tex(r"$\mu$")], [["a", 1]]).latex()
    assert as_tex("σ ≤ 5%") == r"$\sigma$ $\leq$ 5\%"


def test_a_large_table_is_cut_into_pieces_that_keep_every_cell():
    rows = [[f"row{i}", *range(100 * i, 100 * i + 30)] for i in range(1, 91)]
    text = Rows(["", *map(str, range(30))], rows).latex(fit_page=True)
    assert text.count(r"\begin") > 3
    assert all(text.count(f"${cell}$") == 1 for row in rows for cell in row[1:])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH.")
def test_any_names_compile(tmp_path):
    cells = [
        Measured(2e-9, 3e-10),
        Bound("<", 0.1),
        None,
        math.inf,
        3,
        -1e30,
        Measured(1, math.inf),
    ]
    table = Rows(["", *NAMES], [[name, *cells] for name in NAMES]).latex(*NAMES, fit_page=True)
    document = f"\\documentclass{{article}}\\begin{{document}}\n{table}\n\\end{{document}}"
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "table.tex"]
    run = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=False)
    assert run.returncode == 0, run.stdout[-600:]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH.")
def test_long_names_stay_within_the_page(tmp_path):
    name = "shape_mcstat_MGPy8EG_A14N23LO_WZ_100p0_20p0_3L_3L3_MadSpin_SRlow_obs_cuts[0]"
    table = Rows(["", name, "b"], [[name, 1.0, 2.0]]).latex(fit_page=True)
    document = f"\\documentclass{{article}}\\begin{{document}}\n{table}\n\\end{{document}}"
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-draftmode", "table.tex"]
    run = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=True)
    assert b"Overfull" not in run.stdout


def test_the_two_sides_of_a_shift_stay_on_one_page():
    header = ["", "x" * 40, "Pre-fit up", "Pre-fit down"]
    assert "Pre-fit up & Pre-fit down" in Rows(header, [["y" * 8, 1, 2, 3]]).latex(fit_page=True)


@pytest.mark.parametrize(
    ("band", "text"),
    [
        ((100.0, 149.1, 192.0, 301.0, 400.0), "${192}^{+109}_{-43}$"),
        ((4e26, 3e26, 2e26, 1.5e26, 1e26), r"$({2.00}^{+1.00}_{-0.50}) \times 10^{26}$"),
    ],
)
def test_a_band_has_one_decimal_place_and_one_power_of_ten(band, text):
    assert text in Rows(["expected"], [[LimitBand(*band)]]).latex()
