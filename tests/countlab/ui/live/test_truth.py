"""What is on screen is true, after a slip, a reload or Back."""

TABLE = "region,n,b\nmine,3,1.5\n"


def test_a_slip_fades_the_results_and_nothing_is_taken_from_them(visit):
    tab = visit("/limits?model=known&b=3&n=37", viewport={"width": 1100, "height": 500})
    page = tab.page
    tab.set("cl", "0.9x")
    tab.settle()
    page.evaluate("document.querySelector('#controls details').open = false; scrollTo(0, 700)")
    box = page.locator("#refusal").bounding_box()
    assert 0 < box["y"] < 500 - box["height"]
    assert "Confidence level" in page.locator("#refusal").inner_text()
    assert page.locator("#content [aria-busy=false]:visible").count() == 0

    tab.press("Copy")
    page.get_by_text("That text is out of date").wait_for()
    tab.block("band").locator("summary").click()
    tab.block("band").locator("[value=csv]").click()
    page.get_by_text("The results are not for what you entered").wait_for()

    tab.press("Show")
    assert tab.control("cl").is_visible()
    tab.press("Undo")
    tab.settle()
    assert tab.control("cl").locator("input").input_value() == "0.95"
    assert page.locator("#content [aria-busy=true]:visible").count() == 0

    # A reload keeps the hidden count, and the place on the page.
    tab.set("blind", True)
    tab.settle()
    page.wait_for_function("location.search.includes('blind')")
    page.evaluate("scrollTo(0, 400)")
    page.reload()
    tab.settle()
    page.wait_for_function("scrollY == 400")
    tab.set("blind", False)
    tab.settle()
    assert "We observe 37 events" in tab.text()

    # Another way of giving the background says the same, and so does the link onwards.
    tab.set("model", "plus_minus")
    tab.set("background", "50 +- 5")
    tab.set("model", "gaussian")
    tab.settle()
    assert "an expected background of 50 ± 5." in tab.text()
    onward = page.locator("#content").get_by_role("link", name="Coverage").get_attribute("href")
    assert "model=gaussian&b=50&sigma_b=5" in onward

    page.evaluate("scrollTo(0, 500)")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_function("scrollY == 500")


def test_what_was_pasted_or_uploaded_outlasts_back_and_a_stray_space(visit):
    tab = visit("/analysis?example=own")
    page = tab.page
    entries = page.evaluate("history.length")
    page.locator(".skip").focus()
    page.keyboard.press("Enter")
    assert page.evaluate("[history.length, document.activeElement.id]") == [entries, "content"]

    tab.set("text", TABLE)
    tab.settle(jobs=False)
    page.goto("about:blank")
    page.go_back()
    tab.settle(jobs=False)
    assert tab.control("text").locator("textarea").input_value() == TABLE

    tab.set("content", {"name": "mine.csv", "mimeType": "text/csv", "buffer": TABLE.encode()})
    tab.settle(jobs=False)
    tab.set("text", " ")
    tab.settle(jobs=False)
    page.reload()
    page.get_by_text("We read mine.csv").wait_for()
