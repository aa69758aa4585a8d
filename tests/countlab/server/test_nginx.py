"""deploy/nginx.conf in a real nginx, in front of two servers."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

NGINX = shutil.which("nginx", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
SHIPPED = Path(__file__).parents[3] / "deploy" / "nginx.conf"

pytestmark = pytest.mark.skipif(not (NGINX or os.environ.get("CI")), reason="needs nginx")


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
def proxy(replicas, tmp_path, eventually):
    @contextmanager
    def proxy(mistake=()):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        site = SHIPPED.read_text()
        changes = {
            "server countlab:5006;": "".join(f"server {urlsplit(r.url).netloc};" for r in replicas),
            "listen 8080;": f"listen 127.0.0.1:{port};",
            "/var/log/nginx": str(tmp_path),
        } | dict(mistake)
        for old, new in changes.items():
            assert old in site
            site = site.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        folders = "".join(f"{kind}_temp_path {tmp_path}/{kind};" for kind in kinds)
        main = "daemon off; master_process off; pid nginx.pid; events {}"
        (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off; {folders}\n{site} }}")
        with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                eventually((tmp_path / "nginx.pid").exists)
                yield f"http://127.0.0.1:{port}/countlab/"
            finally:
                nginx.terminate()

    return proxy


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
