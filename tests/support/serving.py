"""`agentgauge serve`, and a client that has its token."""

import json
import os
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from socket import create_server

import httpx
from websockets.sync.client import connect

from tests.support import forked
from tests.support.systems import WINDOWS

# Under Wine, OpenSSL fails to start once a test has emptied the environment. No test uses TLS.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class Server(httpx.Client):
    def __init__(self, process, link):
        self.process, self.link = process, link
        assert self.link, "it did not start"
        url = httpx.URL(self.link)
        self.port, self.token = url.port, url.params["token"]
        headers = {"Authorization": f"Bearer {self.token}"}
        super().__init__(
            base_url=f"http://127.0.0.1:{self.port}", headers=headers, timeout=90, verify=_TLS
        )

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
    """Serves from a fork, unless there are options for `subprocess.Popen`."""
    words = ["serve", "--port", str(port), *arguments]
    reading, writing = os.pipe()
    with open(reading) as output, open(os.devnull) as nothing, forked.text_file() as errors:
        with open(writing, "w") as pipe:
            streams = {"stdin": nothing, "stdout": pipe, "stderr": errors}
            if options:
                program = Path(sys.executable).with_name("agentgauge")
                process = subprocess.Popen([program, *words], **streams, **options)
            else:
                process = forked.start(["agentgauge", *words], **streams)
        try:
            with Server(process, link=output.readline().strip()) as server:
                yield server
        finally:
            process.terminate()
            process.wait()
        errors.seek(0)
        said = errors.read()
        assert "Traceback" not in said, said
        # Windows can only kill a process, which then ends with code 1.
        assert process.returncode in ((1,) if WINDOWS else (0, -9)), said


def free_port():
    with create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def heard(socket, wanted):
    """The first event that is wanted."""
    while not wanted(event := json.loads(socket.recv(90))):
        pass
    return event
