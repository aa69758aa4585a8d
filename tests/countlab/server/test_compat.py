"""The uses of private API stay in two files. Here are the tests that each needs beyond
test_serving.py (the page cache, stopping), test_oauth.py (the prefix) and test_failures.py.
"""

import re
from importlib.resources import files
from pathlib import Path

import pytest

PRIVATE = {
    "compat.py": r"panel\.(io\.server|util)|(config|provider|document)\._|_server_config|_async_",
    "compat.js": r"Bokeh\.(?!embed\.)\w|canvas_view|\.dirty\b",
}


@pytest.mark.parametrize(("home", "pattern"), PRIVATE.items())
def test_private_api_has_one_home(home, pattern):
    sources = Path(str(files("countlab"))).rglob(f"*{Path(home).suffix}")
    users = [path.name for path in sources if re.search(pattern, path.read_text(encoding="utf-8"))]
    assert users == [home]


def test_a_replaced_plot_is_forgotten_and_maths_is_typeset(visit):
    tab = visit("/")
    documents = tab.page.evaluate("Bokeh.documents.map((doc) => doc.roots()[0].id)")
    tab.set("log", True)
    tab.settle()
    now = tab.page.evaluate("Bokeh.documents.map((doc) => doc.roots()[0].id)")
    assert len(now) == len(documents)
    assert now != documents
    assert tab.page.locator(".maths.set svg path").count() > 0

    tab.block("gamma-marginal").locator("summary").focus()
    for _ in range(6):
        tab.page.keyboard.press("Tab")
        assert tab.page.locator(".canvas:focus-within").count() == 0

    # A repaint neither looks styles up nor rewrites them.
    tab.page.evaluate("""() => {
        window.asked = 0
        const {getPropertyValue: ask} = CSSStyleDeclaration.prototype
        CSSStyleDeclaration.prototype.getPropertyValue = function (name) {
            return asked++, ask.call(this, name)
        }
        const {set} = Object.getOwnPropertyDescriptor(Node.prototype, "textContent")
        Object.defineProperty(HTMLStyleElement.prototype, "textContent", {
            get() { return this.innerHTML },
            set(css) { asked++, set.call(this, css) },
        })
    }""")
    tab.set("q", 1)
    tab.settle()
    tab.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)))")
    assert tab.page.evaluate("asked") < 20  # Bokeh by itself does so hundreds of times
