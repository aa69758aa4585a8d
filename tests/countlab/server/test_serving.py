import asyncio
import re
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest


@pytest.fixture(scope="module")
def server(start):
    with start("--prefix=lab", COUNTLAB_MAX_TABS="2") as server:
        yield server


def test_health_answers_with_and_without_the_prefix(server, visitor):
    for url in (server.url, server.url.removesuffix("lab/")):
        assert visitor.get(url + "health").json() == {"status": "ok"}


def test_visitors_share_one_page_whatever_its_query_but_each_has_a_token(server, visitor):
    asked = ("", "gzip"), ("?bokeh-absolute-url=//x", "")
    pages = [visitor.get(server.url + q, headers={"Accept-Encoding": e}).text for q, e in asked]
    (first, one), (second, other) = (re.subn(r'"token":\s*"[^"]+"', "", page) for page in pages)
    assert (first, one, other) == (second, 1, 1)
    assert pages[0] != pages[1]


def test_trailing_slashes_are_mended_and_the_query_is_kept(server, visitor):
    assert visitor.get(server.url[:-1] + "?s=1").url == server.url + "?s=1"
    assert visitor.get(server.url + "other/").url == server.url + "other"


@pytest.mark.parametrize("path", ["nothing", "login", "autoload.js", "other/metadata"])
def test_other_routes_give_a_page_that_leads_home(server, visitor, path):
    answer = visitor.get(server.url + path)
    assert answer.status_code == 404
    assert 'href="/lab/"' in answer.text


def test_a_proxy_that_strips_the_prefix_is_told_so(server, visitor):
    assert "must not strip" in visitor.get(server.url.removesuffix("lab/") + "other").text


def test_a_mapped_port_connects_and_another_site_does_not(server, visitor):
    mapped = {"Host": "localhost:8080", "Origin": "http://localhost:8080"}
    assert visitor.socket_status(server.url, **mapped) == 101
    assert visitor.socket_status(server.url, Origin="https://other.example") == 403
    assert "--allow-origin other.example" in server.log.read_text()


def test_an_unknown_name_for_a_private_server_is_refused_with_the_mend(server, visitor):
    answer = visitor.get(server.url, headers={"Host": "rebound.example"})
    assert answer.status_code == 403
    assert "--allow-origin rebound.example" in answer.text
    rebound = {"Host": "rebound.example", "Origin": "http://rebound.example"}
    assert visitor.socket_status(server.url, **rebound) == 403


@pytest.mark.parametrize("path", ["js/bokeh.min.js", "extensions/panel/panel.min.js"])
def test_scripts_are_compressed_and_cached(server, visitor, path):
    url = f"{server.url}static/{path}?v=1"
    plain, packed = visitor.get(url, headers={"Accept-Encoding": ""}), visitor.get(url)
    assert packed.content == plain.content
    assert int(packed.headers["Content-Length"]) < len(plain.content) / 3
    assert "max-age" in packed.headers["Cache-Control"]
    assert visitor.get(url, headers={"If-None-Match": packed.headers["Etag"]}).status_code == 304
    assert visitor.get(f"{server.url}static/js/missing.js").status_code == 404


def test_a_full_server_says_so_until_a_tab_closes(server, visitor, eventually):
    async def fill():
        token = visitor.token(server.url)
        async with visitor.tab(server.url), visitor.tab(server.url):
            status = visitor.socket_status(server.url, token)
            return status, visitor.get(server.url)

    status, answer = asyncio.run(fill())
    assert (status, answer.status_code) == (503, 503)
    assert "--max-tabs" in answer.text
    eventually(lambda: visitor.get(server.url).ok)


def test_closing_a_tab_ends_its_job(server, visitor, eventually, tmp_path):
    mark = tmp_path / "pid"

    async def visit():
        async with visitor.tab(f"{server.url}?job={mark}"):
            eventually(lambda: mark.exists() and mark.read_text())

    asyncio.run(visit())
    eventually(lambda: not psutil.pid_exists(int(mark.read_text())), seconds=10)


def test_sessions_are_freed_and_a_page_request_alone_makes_none(server, visitor):
    async def count_others():
        for _ in range(5):
            async with visitor.tab(server.url):
                pass
        await asyncio.sleep(3)
        for _ in range(5):
            visitor.get(server.url)
        async with visitor.tab(server.url) as facts:
            return facts["others"]

    assert asyncio.run(count_others()) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux deals connections out evenly")
def test_several_processes_share_visitors_are_replaced_and_stop_on_sigterm(
    start, visitor, eventually, tmp_path
):
    mark = tmp_path / "pid"
    with start("--procs=2") as server:
        pids = {visitor.facts(server.url)["pid"] for _ in range(24)}
        assert len(pids) == 2
        rival = [sys.executable, "-m", "countlab", "serve", "--procs=2"]
        refusal = subprocess.run(
            [*rival, f"--port={urlsplit(server.url).port}"], capture_output=True, timeout=60
        )
        assert refusal.returncode == 2
        assert b"Choose another --port" in refusal.stderr
        psutil.Process(min(pids)).kill()
        visitor.close()
        eventually(lambda: visitor.facts(server.url)["pid"] not in pids)

        async def stop_during_a_job():
            async with visitor.tab(f"{server.url}?job={mark}"):
                eventually(mark.exists)
                family = psutil.Process(server.pid).children(recursive=True)
                server.terminate()
                assert server.wait(10) == 0
                return family

        family = asyncio.run(stop_during_a_job())
    eventually(lambda: not any(map(is_running, family)), seconds=10)
    assert "Traceback" not in server.log.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(server.url).port))


def test_a_second_signal_does_not_disturb_the_stop(start, visitor):
    with start() as server:
        assert visitor.get(server.url + "health").ok
        while server.poll() is None:
            server.terminate()
            time.sleep(0.01)
    assert (server.returncode, server.log.read_text()) == (0, "")


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
