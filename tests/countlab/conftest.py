"""A real Valkey or Redis server and a real nginx, for the tests of replicas."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

NGINX_CONF = Path(__file__).parents[2] / "deploy" / "nginx.conf"


def _installed(*names):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    program = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    if program is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing(f"No {' or '.join(names)} is on PATH.")
    return program


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Valkey:
    """A server at `url` that keeps nothing on disk. A test may stop it and start it again."""

    def __init__(self, program, folder):
        port = _free_port()
        self.url = f"redis://127.0.0.1:{port}"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        self._folder = folder

    def start(self):
        self.process = subprocess.Popen(
            self._command, cwd=self._folder, stdout=subprocess.PIPE, text=True
        )
        assert any("Ready to accept" in line for line in self.process.stdout)

    def stop(self):
        with self.process:
            self.process.kill()


@pytest.fixture
def valkey(tmp_path):
    server = Valkey(_installed("valkey-server", "redis-server"), tmp_path)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def nginx(tmp_path):
    """`with nginx(urls) as url:` puts deploy/nginx.conf, perhaps with a mistake, before servers."""
    program = _installed("nginx")

    @contextmanager
    def proxy(urls, mistake=()):
        port, site = _free_port(), NGINX_CONF.read_text()
        changes = {
            "server countlab:5006;": "".join(f"server {urlsplit(url).netloc};" for url in urls),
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
        with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as run:
            try:
                while not (tmp_path / "nginx.pid").exists():
                    assert run.poll() is None
                    time.sleep(0.05)
                yield f"http://127.0.0.1:{port}/countlab/"
            finally:
                run.terminate()

    return proxy
