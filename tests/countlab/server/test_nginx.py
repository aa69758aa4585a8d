"""deploy/nginx.conf in a real nginx, in front of two servers."""

from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def replicas(start):
    # As in compose.yaml, with a login whose cookie either replica accepts.
    variables = {
        "COUNTLAB_PREFIX": "/countlab",
        "COUNTLAB_BEHIND_PROXY": "true",
        "COUNTLAB_PASSWORD": "sesame",
        "COUNTLAB_COOKIE_SECRET": "0123456789abcdef" * 2,
    }
    with ExitStack() as stack:
        yield [stack.enter_context(start(**variables)) for _ in range(2)]


@pytest.fixture
def proxy(replicas, nginx):
    return partial(nginx, [replica.url for replica in replicas])


def log_in(page, url):
    page.goto(url)
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill("sesame")
    page.get_by_role("button", name="Log in").click()


def test_a_browser_gets_a_live_page_under_the_prefix(proxy, page):
    with proxy() as url:
        log_in(page, url + "other?s=3")
        expect(page.locator("pre")).to_contain_text("pid", timeout=30_000)
        assert page.url == url + "other?s=3"
    assert page.elsewhere == []


@pytest.mark.parametrize(
    ("mistake", "mend"),
    [
        ({"proxy_set_header Upgrade $http_upgrade;": ""}, "pass on the Upgrade"),
        ({"$http_host": "$host"}, "--allow-origin 127.0.0.1:"),
    ],
)
def test_a_misconfigured_proxy_gives_the_mend_instead_of_a_blank_page(proxy, page, mistake, mend):
    with proxy(mistake) as url:
        log_in(page, url + "live")
        expect(page.locator("#failure")).to_contain_text(mend, timeout=30_000)


@pytest.mark.parametrize("outer", ["https", "http", None])
def test_the_cookie_is_secure_behind_an_outer_proxy_that_adds_tls(proxy, visitor, outer):
    with proxy() as url:
        headers = {"X-Forwarded-Proto": outer}
        visitor.log_in(url + "login", "ada", "sesame", headers=headers, allow_redirects=False)
    secure = {cookie.name: cookie.secure for cookie in visitor.cookies}
    assert secure["countlab_login"] == (outer == "https")


def test_browsers_spread_over_the_replicas_stay_on_one_and_move_when_it_stops(
    proxy, replicas, visitor
):
    with proxy() as url:
        assert visitor.get(url.removesuffix("countlab/")).url.startswith(url + "login")
        visitor.log_in(url + "login", "ada", "sesame")
        seen = set()
        for _ in range(24):
            del visitor.cookies["countlab_route"]  # a new browser at the same address
            (pid,) = {visitor.facts(url)["pid"] for _ in range(3)}
            seen.add(pid)
        assert seen == {replica.pid for replica in replicas}
        assert visitor.socket_status(url, Origin="http://other.example") == 403

        used, spare = sorted(replicas, key=lambda replica: replica.pid != pid)
        used.terminate()
        used.wait(10)
        assert visitor.facts(url)["pid"] == spare.pid
