"""Uploads at and past the limit, through the real websocket."""

from countlab.server.application import MAX_MESSAGE_BYTES
from stats_core.io import MAX_BYTES

CARD = """imax 1
jmax 1
kmax 0
bin padded_bin
observation 3
bin padded_bin padded_bin
process signal background
process 0 1
rate 2 3
"""


NAME = "carte-μ-🙂.txt"


def choose(tab, size):
    """Make the file in the browser, which is far quicker than handing it over."""
    tab.control("content").locator("input").evaluate(
        """(input, [card, size, name]) => {
            const files = new DataTransfer()
            files.items.add(new File(["#".repeat(size - card.length - 1), "\\n", card], name))
            input.files = files.files
            input.dispatchEvent(new Event("change", {bubbles: true}))
        }""",
        [CARD, size, NAME],
    )


def test_a_large_file_arrives_and_too_large_a_one_is_refused_without_losing_the_tab(visit):
    tab = visit("/analysis")
    reloads = []
    tab.page.on("load", reloads.append)

    choose(tab, MAX_BYTES + 1)
    tab.control("content").get_by_text(f"at most {MAX_BYTES:,} bytes").wait_for()

    choose(tab, MAX_MESSAGE_BYTES)  # encoded, this is more than a websocket message may hold
    tab.page.locator("main").get_by_text("Combine datacard with 1 channel").wait_for()
    assert NAME in tab.control("content").inner_text()
    assert reloads == []
