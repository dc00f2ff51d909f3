"""What all benchmarks share: a scratch environment, a bare client and a result."""

import itertools
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from agentgauge.history.parts.due import due_logs

BIN = Path(sys.executable).parent
_ids = itertools.count(10)


class Result(NamedTuple):
    name: str
    value: float
    unit: str
    target: float
    detail: str
    at_least: bool = False
    # Only the known misses of docs/performance.md have this. A miss is still reported, but the run
    # fails only beyond this figure.
    ceiling: float | None = None

    @property
    def met(self):
        return self.value >= self.target if self.at_least else self.value <= self.target

    @property
    def fails(self):
        return not self.met if self.ceiling is None else self.value > self.ceiling

    def __str__(self):
        target = f"{'at least' if self.at_least else 'at most'} {self.target:g}{self.unit}"
        verdict = "met" if self.met else "MISSED"
        figure = f"{self.value:.3g}{self.unit}"
        note = f" (fails above {self.ceiling:g}{self.unit})" if self.ceiling else ""
        return f"{self.name:<48}{figure:>9}  {target:<16}{verdict:<8}{self.detail}{note}"


def paired_ratio(ours, theirs):
    """Divides each run by the one beside it, since a shared machine's speed comes and goes."""
    return median(a / b for a, b in zip(ours, theirs, strict=True))


def environment(home):
    return {
        "HOME": str(home),
        "AGENTGAUGE_SYSTEM_ROOT": str(home),
        "PATH": f"{BIN}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
    }


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes
    elapsed: float


# A child starts with its parent's peak memory, so a small parent stands between us and a command.
_MEASURING = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
elapsed = time.perf_counter() - started
with open(sys.argv[1], "w") as file:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, elapsed, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@contextmanager
def measured(command):
    """Yields a command that runs this one, and a function that then gives its figures."""
    with tempfile.NamedTemporaryFile("r") as file:
        words = [sys.executable, "-S", "-c", _MEASURING, file.name, *command]
        yield words, lambda: map(float, file.read().split())


def cost(command, home, stdin=b"", **variables):
    """CPU time, user and system, and peak memory of one run."""
    with measured(command) as (words, figures):
        env = environment(home) | variables
        done = subprocess.run(words, env=env, cwd=home, input=stdin, stdout=subprocess.PIPE)
        assert done.returncode == 0, command
        seconds, megabytes, elapsed = figures()
    return Cost(seconds, megabytes, done.stdout, elapsed)


class Server:
    """The language server with no client library in between, so that only it is timed."""

    def __init__(self, process):
        self.process = process
        self.received = 0

    def cpu_seconds(self):
        """Linux has a clock for each process, which is finer than the 10 ms that psutil gives."""
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self):
        length = int(self.process.stdout.readline().split(b":")[1])
        while self.process.stdout.readline().strip():
            pass
        self.received += length
        return json.loads(self.process.stdout.read(length))

    def snapshot(self):
        while (message := self.receive()).get("method") != "agentgauge/sessionsChanged":
            pass
        return message["params"]

    def changed_sessions(self):
        """Those of the next snapshot or delta."""
        while True:
            message = self.receive()
            is_of_sessions = message.get("method", "").startswith("agentgauge/sessions")
            params = message["params"] if is_of_sessions else {}
            if (sessions := params.get("sessions", params.get("changed"))) is not None:
                return sessions

    def wait_for(self, tokens):
        while all(row["context"]["tokens"] != tokens for row in self.changed_sessions()):
            pass

    def wait_for_spend(self):
        while not any(row["spend"] for row in self.changed_sessions()):
            pass


def round_trip(server, method, params=None, early=None):
    started, number = time.perf_counter(), next(_ids)
    server.send(id=number, method=method, params=params or {})
    while (message := server.receive()).get("id") != number:
        if "id" in message:
            early.append(message)
    assert "result" in message
    return time.perf_counter() - started


def wait_for_backlog(home, *servers):
    """Waits until every indexed log has been divided into parts, and no child is left."""
    with closing(sqlite3.connect(home / ".agentgauge/history.db", timeout=60)) as history:
        while any(due_logs(history, None)):
            time.sleep(0.5)
    while any(psutil.Process(server.process.pid).children() for server in servers):
        time.sleep(0.1)


@contextmanager
def serving(home, folder=None, deltas=False, tree=None, command=(BIN / "agentgauge", "lsp")):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment(home), **pipes) as process:
        try:
            server = Server(process)
            params = {"capabilities": {}, "initializationOptions": {"sessionDeltas": deltas}}
            params["rootUri"] = folder and folder.as_uri()
            server.send(id=1, method="initialize", params=params)
            server.receive()
            server.send(method="initialized", params={})
            if tree:
                server.send(id=2, method="agentgauge/followTree", params={"detail": tree})
            yield server
        finally:
            # An indexer that outlived the server would go on writing into the scratch home.
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
