"""`agentgauge serve`, and a client that has its token."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from socket import create_server

import httpx
from websockets.sync.client import connect


class Server(httpx.Client):
    def __init__(self, process):
        self.process, self.link = process, process.stdout.readline().strip()
        assert self.link, "it did not start"
        url = httpx.URL(self.link)
        self.port, self.token = url.port, url.params["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(base_url=f"http://127.0.0.1:{self.port}", headers=headers, timeout=90)

    def ask(self, method, path, body=None, status=None):
        response = self.request(method, path, json=body)
        assert response.status_code in ([status] if status else [200, 201]), response.text
        return response.json()

    def socket(self, **options):
        options = {"additional_headers": {"Authorization": self.headers["authorization"]}} | options
        return connect(f"ws://127.0.0.1:{self.port}/ws/visualizer", **options)

    def project(self, folder, *tasks, **options):
        """The path of a new one."""
        body = {"folder": str(folder), "description": "A shop", "tasks": tasks or None} | options
        return f"/api/projects/{self.ask('POST', '/api/projects', body)['id']}"


@contextmanager
def serving(*arguments, port=0, **options):
    program = Path(sys.executable).with_name("agentgauge")
    command = [program, "serve", "--port", str(port), *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes, **options) as process:
        try:
            with Server(process) as server:
                yield server
        finally:
            process.terminate()
            said = process.communicate()[1]
        assert "Traceback" not in said, said
        assert process.returncode in (0, -9), said


def free_port():
    with create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def heard(socket, wanted):
    """The first event that is wanted."""
    while not wanted(event := json.loads(socket.recv(90))):
        pass
    return event
