"""Shapes from ROOT and CSV files, against the formulas of Combine's manual worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
import uproot
from scipy import optimize

import stats_core as sc
from stats_core.io import load, to_text
from stats_core.models.general import (
    Channel,
    Description,
    Parameter,
    Poisson,
    Process,
    Shift,
    to_experiment,
    yields_at,
)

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


def test_every_file_that_an_upload_lacks_is_named():
    with pytest.raises(sc.InputError, match=r"line 2: 's\.root' must be .* Add it, and 'h\.root'"):
        load(CARD.replace("sig * h.root", "sig * s.root"), mass=125)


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
@pytest.mark.parametrize("line", ["k rateParam a top 1", "k lnN - 3 -"])
def test_mc_statistics_add_in_quadrature_at_any_normalisation(mu, k, line):
    description = with_errors(f"* autoMCStats 10\n{line}")

    def total(**values):
        return sum(
            yields_at(
                description, {"k": np.log(k) / np.log(3) if "lnN" in line else k, **values}, mu
            )[0]
        )[0]

    own = [each.name for each in description.parameters if "_bin0" in each.name]
    variance = sum((total(**{name: 1}) - total()) ** 2 for name in own)
    assert variance == pytest.approx(mu**2 * 1 + k**2 * 9 + 16)
    assert own == ["prop_bina_bin0", "prop_bina_bin0_signal"]


def test_mc_statistics_give_the_profile_likelihood_of_combine():
    """Combine has one Gaussian for the first bin, and the signal's error is part of its width."""
    model = to_experiment(with_errors("* autoMCStats 10\nk lnN - 3 0.8")).model

    def cost(x, mu):
        k, pooled, top, qcd = x
        f, g = 3**k, 0.8**k
        first = 2 * mu + 30 * f + 20 * g + pooled * np.sqrt(mu**2 + 9 * f**2 + 16 * g**2)
        means = np.array([first, mu + 2 * f * top + g * (0.5 + qcd), 4 * top])
        return 2 * np.sum(means - [50, 3, 4] * np.log(means)) + k**2 + pooled**2 + qcd**2

    bounds = [(-5, 5), (-3, 3), (0.01, 5), (-2, 2)]
    free, held = (
        optimize.minimize(cost, [0, 0, 1, 0], (mu,), bounds=bounds, tol=1e-13).fun for mu in (0, 9)
    )
    fits = [model.fit(model.observed, np.array([mu])) for mu in (9.0, 0.0)]
    assert model.deviance(model.observed, *fits) == pytest.approx(held - free, rel=1e-5)


def converted(description, folder):
    sc.write(description, folder / "new.txt")
    return load(folder / "new.txt").description


def assert_same(one, other, rng):
    assert [each.constraint for each in one.parameters] == [p.constraint for p in other.parameters]
    assert one.counts.tolist() == other.counts.tolist()
    for _ in range(3):
        values = {p.name: p.nominal + rng.uniform(-0.9, 2) for p in one.parameters}
        means = (np.hstack([sum(c) for c in yields_at(d, values, 2)]) for d in (one, other))
        assert next(means) == pytest.approx(next(means), rel=1e-9)


@pytest.mark.parametrize(
    "lines",
    [
        "jes shape - 1",
        "jes shape - 0.5\nlumi lnN 1.1 0.8/1.1",
        "jes shapeN - 2",
        "jes shape? 1.2 1",
        "jes shapeU - 1\nk rateParam a bkg 1 [0,9]",
        "jes shape - 1\n* autoMCStats 15 1",
        "jes shape - 1\n* autoMCStats 10 0 2",
        "jes shape - 1\nlumi lnN 1.1 -\nnuisance edit freeze jes",
    ],
)
def test_a_card_with_shapes_is_written_with_its_histograms(read, lines, tmp_path):
    card = CARD.replace("sig$MASS", "sig$MASS $CHANNEL/sig_$SYSTEMATIC")
    floating = description = read(f"{card}{lines}\n")
    if "freeze" in lines:
        floating = read(f"{card}lumi lnN 1.1 -\n")
    assert_same(floating, converted(description, tmp_path), np.random.default_rng(1))


def test_per_process_mc_statistics_are_written(tmp_path):
    description = with_errors("* autoMCStats 10")
    assert_same(description, converted(description, tmp_path), np.random.default_rng(1))


def with_histosys(up):
    background = Process("bkg", (50, 30), shifts=(Shift("jes", up, (-2, 1)),))
    channel = Channel("a", (55, 28), (Process("sig", (3, 4), signal=True), background))
    return Description((channel,), (Parameter("jes"),))


def test_a_histosys_is_a_shape_unless_combine_would_clip_it(tmp_path):
    description = with_histosys((6, 3))
    assert_same(description, converted(description, tmp_path), np.random.default_rng(1))
    with pytest.raises(sc.InputError, match="needs histograms in a file beside it"):
        to_text(description, "datacard")
    with pytest.raises(sc.InputError, match="'bkg' can go below zero within 4 standard"):
        converted(with_histosys((6, 8)), tmp_path)


def test_a_shape_is_a_histosys_if_its_integral_moves_symmetrically(read):
    card = CARD + "jes shape - 0.5\n"
    for text, reason in [
        (card, "interpolates 'jes' differently"),
        (card.replace("shape - 0.5", "shapeN - 1"), "'jes' is a shapeN"),
        (card + "* autoMCStats 0", "'prop_bina_bin0_signal' is from autoMCStats"),
    ]:
        with pytest.raises(sc.InputError, match=reason):
            to_text(read(text), "workspace")
    signal, background = (channel := with_histosys((3, -3)).channels[0]).processes
    shifts = (Shift("jes", (3, -3), (-1, 1)),)
    morphed = replace(background, shifts=shifts, clipped=True, normalised=True)
    card = Description((replace(channel, processes=(signal, morphed)),), (Parameter("jes"),))
    assert_same(card, load(to_text(card, "workspace")).description, np.random.default_rng(1))


def test_new_histograms_never_replace_those_of_another_card(tmp_path):
    sc.write(with_histosys((6, 3)), tmp_path / "one.txt")
    before = load(tmp_path / "one.txt")
    sc.write(with_histosys((5, 3)), tmp_path / "one.dat")
    assert load(tmp_path / "one.txt") == before
    files = set(tmp_path.iterdir())
    with pytest.raises(OSError, match="too long"):
        sc.write(with_histosys((4, 3)), tmp_path / ("x" * 300))
    assert set(tmp_path.iterdir()) == files
