"""Uploads at and past the limit, through the real websocket."""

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


def upload(tab, size):
    padding = ("#" * 99 + "\n") * (size // 100)
    content = (padding[: size - len(CARD) - 1] + "\n" + CARD).encode()
    assert len(content) == size
    tab.set("content", {"name": "card.txt", "mimeType": "text/plain", "buffer": content})


def test_the_largest_file_arrives_and_a_larger_one_is_refused_without_losing_the_tab(visit):
    tab = visit("/analysis")
    reloads = []
    tab.page.on("load", reloads.append)

    upload(tab, 17 * 2**20)  # encoded, this is more than a websocket message may hold
    tab.control("content").get_by_text("at most 5,000,000 bytes").wait_for()

    upload(tab, MAX_BYTES)
    tab.page.locator("main").get_by_text("padded_bin").first.wait_for()
    assert reloads == []
