"""A page that cannot start says why, in a real browser."""

import asyncio
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from countlab.jobs import JobError, worker


@pytest.fixture(scope="module")
def server(start, tmp_path_factory):
    """Its jobs must run although its TMPDIR is as long as a batch system makes it."""
    folder = tmp_path_factory.mktemp("batch") / ("x" * 92)
    folder.mkdir()
    with start(TMPDIR=str(folder)) as server:
        yield server


def says(page, words):
    expect(page.locator("#failure")).to_contain_text(words, timeout=30_000)
    expect(page.locator("#failure")).to_be_visible(timeout=1_000)


def works(page):
    expect(page.locator("#content")).to_contain_text(re.compile(r"Process \d+"), timeout=60_000)
    expect(page.locator("#failure")).to_be_hidden()


@pytest.mark.parametrize("script", ["bokeh.min.js", "panel.min.js", "bokeh-mathjax.min.js"])
def test_a_script_that_does_not_load_is_named(server, page, script):
    page.route(f"**/{script}*", lambda route: route.abort())
    page.goto(server.url + "live")
    says(page, f"{script} did not load")


def test_a_damaged_script_is_reported_and_reloading_mends_it(server, page):
    page.route("**/bokeh.min.js*", lambda route: route.fulfill(body="{"), times=1)
    page.goto(server.url + "live")
    says(page, "This page met an error")
    page.get_by_role("button", name="Reload").click()
    works(page)


def test_a_page_whose_scripts_never_run_says_so_after_a_while(server, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(server.url + "live")
        page.evaluate("document.getElementById('failure').getAnimations()[0]?.finish()")
        says(page, "has not started yet")


def test_a_fault_while_building_the_page_is_reported(server, page):
    assert page.goto(server.url + "broken").status == 500
    expect(page.locator("main")).to_contain_text("could not start")
    page.goto(server.url + "breaks")
    says(page, "server hung up")
    assert "broken on purpose" in server.log.read_text()


def test_a_server_that_fills_up_while_the_page_loads_says_so(start, page, visitor):
    with start("--max-tabs=1") as server:
        html = visitor.get(server.url + "live").text
        page.goto(server.url + "live")
        works(page)
        late = page.context.new_page()
        late.route("**/live", lambda route: route.fulfill(body=html, content_type="text/html"))
        late.goto(server.url + "live")
        says(late, "--max-tabs")


def test_no_reply_is_stranded_behind_the_one_before(server, page):
    page.goto(server.url + "chatty")
    for turn in range(1, 31):
        expect(page.locator("#toast")).to_have_text(str(4 * turn - 1), timeout=30_000)
        page.evaluate("dispatchEvent(new Event('online'))")  # the page then makes a request


def test_leaving_a_page_at_any_moment_logs_nothing(server, page, tmp_path):
    before = server.log.read_text()
    for query, moment in [
        ("", "html"),
        ("", "html:not(.loading)"),
        (f"?mark={tmp_path}/pid", ".working"),
    ]:
        page.goto(server.url + "live" + query)
        page.wait_for_selector(moment, state="attached")
        page.goto("about:blank")
    page.goto(server.url + "live")
    works(page)
    assert server.log.read_text() == before


@pytest.mark.parametrize(
    "content", ["{", '{"events": [{"kind": "?", "x": "%s"}]}' % ("x" * 9999)], ids=len
)
def test_a_malformed_frame_is_answered_and_takes_one_short_line_of_the_log(
    server, visitor, content
):
    async def send():
        socket, _ = await visitor.connect(server.url)
        for part in ('{"msgid": "2", "msgtype": "PATCH-DOC"}', "{}", content):
            await socket.write_message(part)
        answer = await socket.read_message()
        socket.close()
        while answer is not None and await socket.read_message() is not None:
            pass
        return answer or socket.close_reason

    before = server.log.read_text()
    with ThreadPoolExecutor(1) as thread:  # Playwright holds this thread's event loop
        assert thread.submit(asyncio.run, send()).result()
    (line,) = server.log.read_text().removeprefix(before).splitlines()
    assert len(line) < 300


def test_a_long_temporary_folder_with_no_alternative_is_named(monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/" + "x" * 91)
    monkeypatch.setattr(worker, "SHORT_FOLDERS", ())
    with pytest.raises(JobError, match="Set TMPDIR"):
        worker.Worker()
