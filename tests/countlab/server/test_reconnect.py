"""The Compare page comes back as it was, with the real server and a real browser."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

DASHBOARD = ["-m", "countlab", "serve"]
SETTLED = "html:not(.loading, .asking, .working)"


def enter(page, name, value):
    field = page.locator(f'[data-control="{name}"] [type=text]').first
    field.fill(value)
    field.blur()
    return field


def shown(page):
    page.wait_for_selector(SETTLED, state="attached")
    return page.locator("main").text_content()


def test_the_page_outlives_a_restart_and_a_sleep(start, page):
    asleep = set()
    sockets = []

    def relay(socket):
        """A sleeping laptop's socket is not closed: its messages just never arrive."""
        sockets.append(socket)
        server = socket.connect_to_server()
        socket.on_message(lambda message: socket in asleep or server.send(message))

    page.route_web_socket(re.compile(r"/ws\b"), relay)
    page.clock.install()
    with start(program=DASHBOARD) as server:
        page.goto(server.url + "?b=7")
        opening = shown(page)
        enter(page, "s", "4")
        before = shown(page)
        assert before != opening
        page.wait_for_url("**s=4**")
    assert (server.returncode, server.log.read_text()) == (0, "")
    expect(page.locator("#offline")).to_contain_text("connection was lost")

    with start(f"--port={urlsplit(server.url).port}", program=DASHBOARD) as server:
        with page.expect_event("load"):
            page.clock.fast_forward(2000)
        assert shown(page) == before

        assert sockets
        asleep.update(sockets)
        field = enter(page, "s", "10")  # the opening value, typed into the dead connection
        with page.expect_event("load"):
            page.clock.fast_forward(30_000)
        assert shown(page) == opening
        expect(field).to_have_value("10")
    assert page.elsewhere == []
    assert "Traceback" not in server.log.read_text()
