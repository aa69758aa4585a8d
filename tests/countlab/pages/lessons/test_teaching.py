"""The teacher's guide stays true: its links set their scenes, and its answers are the product's."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

import stats_core as sc
from countlab.pages import all_pages
from countlab.ui.state import assign, parse
from stats_core.inference.comparison import marker_limits, read_marker
from stats_core.lessons import basu, magnitudes, neyman_scott, sn1987a, volume, wilks

GUIDE = (Path(__file__).parents[4] / "docs" / "teaching.md").read_text(encoding="utf-8")
LINKS = sorted(set(re.findall(r"\(http://localhost:5006(/[^)]*)\)", GUIDE)))
ANSWERS = [" ".join(text.split()) for text in re.split(r"\n\d\. ", GUIDE.split("## Answers")[1])]
PAGES = {page.path: page for page in all_pages()}


@pytest.mark.parametrize("link", LINKS)
def test_a_link_carries_only_valid_keys_and_values(link):
    target = urlsplit(link)
    page = PAGES[target.path]
    typed = dict(parse_qsl(target.query, strict_parsing=True))
    assert typed.keys() <= set(page.public)
    values = {name: parse(page.parameters[name], text) for name, text in typed.items()}
    state = page.state()
    assign(state, values)
    assert {name: getattr(state, name) for name in values} == values


def test_the_class_visits_compare_coverage_and_every_lesson():
    lessons = {path for path, page in PAGES.items() if page.group == "Lessons"}
    assert {urlsplit(link).path for link in LINKS} >= {"/", "/coverage", *lessons}


def states(exercise, *figures):
    assert [figure for figure in figures if figure not in ANSWERS[exercise]] == []


def test_answers_on_compare():
    experiment = sc.on_off(s=10, tau=1, m=20, n=0)
    tails = read_marker(experiment, "qm_prime", -2).exact
    states(1, f"{tails.p_mu.value:.3f} / {tails.cl_b.value:.3f} = {tails.cls.value:.3f}")
    limits = marker_limits(experiment, "qm_prime", 12)
    assert (limits.n, limits.plain) == (10, None)
    states(2, f"CLs gives {limits.cls:.3f}", f"PCL gives {limits.pcl:.3f}")


@pytest.mark.parametrize("tau", [0.2, 5])
@pytest.mark.parametrize("procedure", ["profile", "marginal"])
def test_answers_on_coverage(tau, procedure):
    experiment = sc.on_off(s=10, tau=tau, m=tau, n=0)
    states(3, f"{sc.coverage(experiment, b=1, procedure=procedure).worst:.1%}")


def test_the_misses_that_a_class_can_expect():
    def missing(tau):
        covering = sc.on_off_ensemble(s=10, b=1, tau=tau, size=1).coverage
        return 1 - covering["marginal"], 1 - covering["profile"]

    marginal, profile = missing(0.2)
    expected = f"{60 * marginal:.1f} misses by the marginal limit and {60 * profile:.1f} by"
    assert expected in " ".join(GUIDE.split())
    rates = "{:.1%} of the time for the marginal, and {:.1%}".format(*missing(5))
    assert rates in PAGES["/ensemble"].prediction.because


def test_answers_on_the_lessons():
    states(4, f"= {volume.compare(volume.Banana(h=0)).marginal.area_limit:.3f}")
    urn = basu.Urn(100, 10)
    states(5, f"{urn.support.marginal.other:.5f}", f"wins {urn.success.profile:.0%}")
    profile = neyman_scott.simulate(1000, 20).profile
    states(6, f"{1 - profile.mean_ratio:.1%} low", f"{profile.coverage:.3%}")
    misses = [magnitudes.Population(n0=n0).limits()["profile"][0] - 0.75 for n0 in (11, 100)]
    states(7, "By {:.3f}, and then by {:.3f}".format(*misses))
    states(8, f"{wilks.simulate(p=1, replications=1).rejection_rate:.1%}")
    wide, tight = (sn1987a.analyse("cooling", max_offset=wait) for wait in (5, 1))
    states(9, f"from {wide.marginal.area_limit:.1f} to {tight.marginal.area_limit:.1f} eV")
    states(9, f"from {wide.profile.area_limit:.1f} to {tight.profile.area_limit:.1f} eV")
