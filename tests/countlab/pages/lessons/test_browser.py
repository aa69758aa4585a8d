"""Each lesson as a student meets it. The figures are those of the tests beside this file."""

import re

import pytest


def lead(tab):
    return " ".join(tab.page.locator("main .lead").all_inner_texts())


def change(tab, name, value):
    tab.set(name, value)
    tab.settle()


def test_volume(visit):
    tab = visit("/volume")
    assert re.search(r"12\.96 for the profile.*12\.48 for the marginal", lead(tab))
    assert "best b is 3.28" in tab.text()
    change(tab, "s", 10)
    assert "best b is 2.36" in tab.text()
    change(tab, "guess", "part")
    assert "No. Both follow the ridge" in tab.text()
    tab.press("Bend only")
    tab.settle()
    assert lead(tab).count("1.64") == 2


@pytest.mark.parametrize("path", ["/volume", "/wilks"])
def test_a_projector_shows_the_first_figure_whole(visit, path):
    tab = visit(f"{path}?present=1", viewport={"width": 1280, "height": 720})
    box = tab.page.locator("figure .plot").first.bounding_box()
    assert box["y"] + box["height"] <= 720
    tab.page.locator("summary", has_text="Predict").click()
    tab.page.get_by_role("radiogroup", name="Your guess").get_by_role("radio").last.click()
    tab.settle()
    assert "Yes." in tab.text()


def test_progress_is_on_show_before_a_plot_is_rebuilt(visit):
    tab = visit("/volume")
    tab.page.evaluate("""() => {
        const {Document} = Bokeh.require("document"), build = Document.from_json
        window.opacities = []
        Document.from_json = function (...parts) {
            opacities.push(getComputedStyle(document.querySelector("header"), "::after").opacity)
            return build.apply(this, parts)
        }
    }""")
    change(tab, "model", "normal")
    assert tab.page.evaluate("opacities")[0] == "1"


def test_sn1987a(visit):
    def limits():
        return [float(text) for text in re.findall(r"([\d.]+) eV", lead(tab))]

    tab = visit("/sn1987a")
    assert limits() == pytest.approx([10.0, 5.6, 6.4, 5.0, 5.7], abs=0.2)
    for words in "teaching reconstruction", "leaves out", "Kamiokande-II", "IMB", "Baksan":
        assert words in tab.text()
    change(tab, "model", "cooling")
    assert not tab.block("accretion").is_visible()
    change(tab, "mass", 10)
    assert b"Baksan" in tab.download("events", "csv")


def test_basu(visit):
    tab = visit("/basu")
    assert re.search(r"profile.*2\.00%.*marginal.*98\.0%", lead(tab))
    assert "red ball numbered 42." in tab.text()
    tab.press("Draw one")
    tab.settle()
    assert "numbered 42." not in tab.text()
    change(tab, "balls", 10)
    assert re.search(r"40\.0%.*60\.0%", lead(tab))
    tab.page.wait_for_url(re.compile("balls=10"))
    assert tab.query() == {"balls": "10", "minority": "4", "phi": "6", "drawn": "1"}
    change(tab, "minority", 1)
    tab.slider("minority").press("End")
    tab.settle()
    assert (
        tab.control("minority").locator("[type=text]").input_value(),
        tab.error("minority"),
    ) == ("4", "")
    change(tab, "minority", 5)
    assert "Use 4 or fewer" in tab.error("minority")
    assert "40.0%" in lead(tab)


def test_neyman_scott(visit):
    tab = visit("/neyman-scott")
    assert re.search(r"marginal.*1\.000.*profile.*0\.707", lead(tab))
    tab.page.get_by_role("link", name="Spend the same 100").click()
    tab.page.get_by_text("0.975").first.wait_for()
    assert tab.query() == {"sources": "5", "repeats": "20"}


def test_magnitudes(visit):
    tab = visit("/magnitudes")
    assert re.search(r"α = 0\.750, α′ = −0\.050.*α = 1\.125, α′ = −0\.152", lead(tab))
    change(tab, "plug_in", True)
    assert re.search(r"Plug-in, N → ∞\s+1\.21", tab.text("estimates"))
    assert b"Profile,1000," in tab.download("slope", "csv")


def test_wilks(visit):
    tab = visit("/wilks")
    assert "25.2%" in lead(tab)
    for example, rate in ("mixed", "9.86%"), ("nuisance", "26.4%"), ("cubic", "5.00% of"):
        change(tab, "example", example)
        assert rate in lead(tab)
