"""Shapes from ROOT and CSV files, against the formulas of Combine's manual worked by hand."""

import numpy as np
import pytest
import uproot

import stats_core as sc
from stats_core.io import load
from stats_core.models.general import Poisson, yields_at

CARD = """\
shapes * * h.root $CHANNEL/$PROCESS $CHANNEL/$PROCESS_$SYSTEMATIC
shapes sig * h.root $CHANNEL/sig$MASS
bin a
observation 66
bin a a
process sig bkg
process 0 1
rate 6 -1
"""
NOMINAL, UP, DOWN = np.array([[30.0, 20, 10], [30, 24, 18], [30, 17, 7]])
HISTOGRAMS = {
    "data_obs": [33.00000000000006, 20.999998, 12],
    "sig125": [1, 2, 3],
    "bkg": NOMINAL,
    "bkg_jesUp": UP,
    "bkg_jesDown": DOWN,
}


@pytest.fixture(scope="module")
def root_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("shapes") / "h.root"
    with uproot.recreate(path) as file:
        for name, values in HISTOGRAMS.items():
            file[f"a/{name}"] = np.array(values, dtype=float), np.arange(4.0)
        file["a/sig200"] = np.ones((2, 2)), np.arange(3.0), np.arange(3.0)
    return path


@pytest.fixture
def read(root_file):
    def read(text, mass=125):
        files = {"card.txt": text.encode(), "h.root": root_file.read_bytes()}
        return load(files, mass=mass).description

    return read


def morph(up, down, x, width=1.0):
    t = np.clip(x / width, -1, 1)
    return x / 2 * ((up - down) + (up + down) * t * (3 * t**4 - 10 * t**2 + 15) / 8)


@pytest.mark.parametrize("theta", [-1.7, -0.6, 0.7, 1, 2])
@pytest.mark.parametrize("scale", [1, 0.5])
@pytest.mark.parametrize("kind", ["shape", "shapeN", "shape?"])
def test_morphing(read, kind, scale, theta):
    nominal, up, down = (each / each.sum() for each in (NOMINAL, UP, DOWN))
    if kind == "shapeN":
        logs = morph(np.log(up / nominal), np.log(down / nominal), scale * theta, scale)
        shape = nominal * np.exp(logs)
    else:
        shape = nominal + morph(up - nominal, down - nominal, scale * theta, scale)
    total = 60 * (1.2 if theta > 0 else 0.9) ** (scale * abs(theta))
    [(signal, background)] = yields_at(read(CARD + f"jes {kind} - {scale}\n"), {"jes": theta})
    assert signal == pytest.approx([1, 2, 3])
    assert background == pytest.approx(total * shape / shape.sum())


def test_a_renamed_shape_keeps_its_histograms(read):
    description = read(CARD + "jes shapeU - 1\nnuisance edit rename jes scale\n")
    assert yields_at(description, {"scale": 1})[0][1] == pytest.approx(UP)
    assert description.parameters[0].constraint is None


def test_paths_are_relative_to_the_card_and_an_upload_never_reaches_the_disk(
    root_file, monkeypatch
):
    (card := root_file.with_name("card.txt")).write_text(CARD)
    assert sc.read(card, mass=125.0).data.n.tolist() == [[33, 21, 12]]
    monkeypatch.chdir(root_file.parent)
    for text in (CARD, CARD.replace("h.root", str(root_file))):
        for upload in (text, text.encode(), {"card.txt": text.encode()}):
            with pytest.raises(sc.InputError, match="must be given together"):
                load(upload, mass=125)


@pytest.mark.parametrize(
    ("old", "new", "mass", "message"),
    [
        ("rate 6", "rate 7", 125, "line 8: .* is 7, but its histogram holds 6"),
        ("observation 66", "observation 60", 125, "line 4: .* is 60, but .* holds 66"),
        ("", "", None, r"line 2: The card uses \$MASS"),
        ("", "", 130, "line 2: h.root: There is no histogram 'a/sig130'. The nearest are 'a/sig"),
        ("", "", 200, "is a TH2D"),
        ("$CHANNEL/sig$MASS", "w:sig", 125, "RooWorkspace"),
        ("-1\n", "-1\njer shape - 1\n", 125, "line 9: .* no histogram 'a/bkg_jerUp'"),
        ("h.root $CHANNEL/sig$MASS", "FAKE", 125, "has a histogram of 3 bins, but 'sig' has 1"),
    ],
)
def test_refusals(read, old, new, mass, message):
    with pytest.raises(sc.InputError, match=message):
        read(CARD.replace(old, new), mass)


def test_a_damaged_root_file_is_named(root_file):
    data = root_file.read_bytes()
    for size in (10, 300, 2000):
        with pytest.raises(sc.InputError, match=r"h\.root"):
            load({"card": CARD.encode(), "h.root": data[:size]}, mass=125)


def with_errors(line, saved=str.encode):
    """Bin 0 has many simulated events, and bin 1 few: four of top, and under one of qcd."""
    samples = {
        "data_obs": [(50, 50), (3, 3)],
        "sig": [(2, 1), (1, 0)],
        "top": [(30, 9), (2, 1)],
        "qcd": [(20, 16), (0.5, 1)],
    }
    rows = [
        f"a,{name},nominal,{index},{value},{square}"
        for name, bins in samples.items()
        for index, (value, square) in enumerate(bins)
    ]
    card = (
        "shapes * * h.csv $CHANNEL:$PROCESS $CHANNEL:$PROCESS:$SYSTEMATIC\nbin a\nobservation -1\n"
        f"bin a a a\nprocess sig top qcd\nprocess 0 1 2\nrate -1 -1 -1\n{line}\n"
    )
    table = "\n".join(["channel,process,systematic,bin,sum_w,sum_ww", *rows])
    return load({"card.txt": card.encode(), "h.csv": saved(table)}).description


def test_shapes_as_a_spreadsheet_saves_them():
    def saved(table):
        return table.replace(",", " ; ").replace("\n", ";\r\n").encode("utf-16")

    assert with_errors("* autoMCStats 10", saved) == with_errors("* autoMCStats 10")


def test_bins_in_another_order_are_refused():
    def swapped(table):
        *rows, first, second = table.splitlines()
        return "\n".join([*rows, second, first]).encode()

    with pytest.raises(sc.InputError, match="'a:qcd:nominal' list their bins in different orders"):
        with_errors("", swapped)


def test_mc_statistics_below_the_threshold_go_by_process():
    description = with_errors("* autoMCStats 10")
    found = {each.name: each.constraint for each in description.parameters}
    assert found["prop_bina_bin1_top"] == Poisson(4, 4)
    values = {"prop_bina_bin1_top": 1.5, "prop_bina_bin1_qcd": 2}
    assert np.array(yields_at(description, values)[0])[:, 1] == pytest.approx([1, 3, 2.5])


@pytest.mark.parametrize(("mu", "k"), [(1, 1), (0, 1), (7, 3)])
def test_mc_statistics_add_in_quadrature_at_any_normalisation(mu, k):
    description = with_errors("* autoMCStats 10\nk rateParam a top 1")

    def total(**values):
        return sum(yields_at(description, {"k": k, **values}, mu)[0])[0]

    own = [each.name for each in description.parameters if "_bin0" in each.name]
    variance = sum((total(**{name: 1}) - total()) ** 2 for name in own)
    assert variance == pytest.approx(mu**2 * 1 + k**2 * 9 + 16)
