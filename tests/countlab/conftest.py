"""A real Valkey or Redis server, for the tests of what replicas share."""

import os
import shutil
import socket
import subprocess

import pytest


class Valkey:
    """A server at `url` that keeps nothing on disk. A test may stop it and start it again."""

    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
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
    program = shutil.which("valkey-server") or shutil.which("redis-server")
    if program is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("Neither valkey-server nor redis-server is on PATH.")
    server = Valkey(program, tmp_path)
    server.start()
    yield server
    server.stop()
