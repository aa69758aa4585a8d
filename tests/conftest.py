"""A real server and a real browser, for the tests that use the dashboard as a visitor would."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

# On small matrices, spare BLAS threads only spin. This must come before numpy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Set by scripts/test-firefox, to use Firefox and save its downloads there.
FIREFOX_DOWNLOADS = os.environ.get("COUNTLAB_FIREFOX_DOWNLOADS")

TIMEOUT_MS = 120_000  # jobs run at low priority, so a busy machine slows them most


@contextlib.contextmanager
def _serving(*options):
    arguments = [sys.executable, "-m", "countlab", "serve", "--no-browser", "--port", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            announced = re.search(r"http://\S+/", process.stdout.readline())
            assert announced, "The server did not start: see its captured output."
            yield announced[0].rstrip("/")
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def serving():
    """`with serving("--prefix", "/x") as url:` runs a server of the test's own."""
    return _serving


@pytest.fixture(scope="session")
def server():
    """The address of a countlab server on a free loopback port."""
    with _serving() as url:
        yield url


def _firefox(playwright):
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "No Firefox on PATH."
    preferences = {
        "network.dns.localDomains": "classroom.test",
        "network.proxy.type": 0,
        "ui.systemUsesDarkTheme": 1,  # a test cannot ask for it
    }
    return playwright.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        downloads_path=FIREFOX_DOWNLOADS,
        firefox_user_prefs=preferences,
    )


# Per module, because while Playwright runs no other test can call asyncio.run.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if FIREFOX_DOWNLOADS:
            yield _firefox(playwright)
            return
        names = (
            "chromium",
            "chromium-browser",
            "google-chrome",
            playwright.chromium.executable_path,
        )
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            missing = pytest.fail if os.environ.get("CI") else pytest.skip
            missing("No Chromium: put one on PATH, or run `playwright install chromium`.")
        # A name that is not localhost makes a page as insecure as it is on a classroom's network.
        rules = "--host-resolver-rules=MAP classroom.test 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[rules])


class Tab:
    """A page of the dashboard in the browser. `page` is Playwright's."""

    def __init__(self, page, url):
        self.page = page
        self.faults = []
        host = urlsplit(url).netloc

        def check_host(request):
            target = urlsplit(request.url)
            if target.scheme not in ("data", "blob") and target.netloc != host:
                self.faults.append(f"Request to another host: {request.url}")

        def check_console(message):
            if message.type == "error":
                self.faults.append(f"{message.text} ({message.location['url']})")

        page.on("request", check_host)
        page.on("websocket", check_host)
        page.on("console", check_console)
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.goto(url)
        self.settle()

    def settle(self, jobs=True):
        """Wait until the page shows its present state. With `jobs`, wait for those too."""
        busy = ".loading, .asking" + (", .working" if jobs else "")
        self.page.wait_for_selector(f"html:not({busy})", state="attached")

    def control(self, name):
        return self.page.locator(f'[data-control="{name}"]').first

    def slider(self, name):
        return self.control(name).locator("[type=range]")

    def set(self, name, value):
        """Type, choose or switch a value, without waiting for its effect."""
        control = self.control(name)
        control.evaluate("element => element.closest('details')?.setAttribute('open', '')")
        kind = control.get_attribute("data-kind")
        if kind == "switch":
            control.locator("input").set_checked(value)
        elif kind in ("menu", "pick"):
            control.locator("select").select_option(str(value))
        elif kind in ("buttons", "tabs"):
            control.locator(f'[value="{value}"]').click()
        elif kind == "upload":
            control.locator("input").set_input_files(value)
        else:
            field = control.locator("[type=text], textarea")
            if FIREFOX_DOWNLOADS:  # there `fill` is not typing, and no change event follows
                self.page.bring_to_front()
                field.select_text()
                field.press_sequentially(str(value))
            else:
                field.fill(str(value))
            field.blur()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def error(self, name):
        """The message beside a field."""
        return self.control(name).locator(".error").inner_text()

    def block(self, name):
        """The figure or table called `name`."""
        return self.page.locator(f'[data-name="{name}"]').first

    def text(self, name=None):
        """What can be read on the page, or in one figure or table, with maths spelled out."""
        element = self.block(name) if name else self.page.locator("main")
        return element.evaluate(_READ)

    def query(self):
        """Once the URL is up to date: the page rewrites it at most every 350 ms."""
        later = "new Promise(done => setTimeout(() => done(location.href), 350))"
        return dict(parse_qsl(urlsplit(self.page.evaluate(later)).query))

    def download(self, name, kind):
        """The bytes of a figure or table as "svg", "pdf", "png", "csv" or "json"."""
        self.block(name).locator("summary").click()
        button = self.block(name).locator(f'[data-download][value="{kind}"]')
        if FIREFOX_DOWNLOADS:  # it saves the file without telling Playwright
            button.click()
            return self._saved(Path(FIREFOX_DOWNLOADS, f"{name}.{kind}"))
        with self.page.expect_download() as download:
            button.click()
        return Path(download.value.path()).read_bytes()

    def _saved(self, path):
        for _ in range(TIMEOUT_MS // 100):
            if path.exists() and path.stat().st_size:  # empty until it is whole
                content = path.read_bytes()
                path.unlink()
                return content
            self.page.wait_for_timeout(100)
        raise TimeoutError(path)


# innerText breaks the line around each formula, whose text is positioned out of sight.
_READ = """element => {
    const inline = document.head.appendChild(document.createElement("style"))
    inline.textContent = ".maths .unseen { position: static }"
    const text = element.innerText
    inline.remove()
    return text
}"""


@pytest.fixture
def visit(browser, request):
    """`visit(path or URL, **context options)` opens a tab.

    The test fails on any script error, and on any request to another host.
    """
    tabs = []
    with contextlib.ExitStack() as contexts:

        def open_tab(target="/", **options):
            url = target if "://" in target else request.getfixturevalue("server") + target
            options = {"viewport": {"width": 1440, "height": 900}, **options}
            context = contexts.enter_context(browser.new_context(**options))
            context.set_default_timeout(TIMEOUT_MS)
            tabs.append(Tab(context.new_page(), url))
            return tabs[-1]

        yield open_tab
        assert [fault for tab in tabs for fault in tab.faults] == []
