"""Runs the product in a fork of a process that has already imported it.

Imports are most of what a command costs. A fork is still a process of its own, with the test's
environment and folder, and with nothing that a test or an earlier command has left in memory.
A test of how the program starts, or of who its parent is, needs `subprocess` instead.
"""

import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import chdir
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

from tests.support.systems import BASE_PYTHON, WINDOWS

_ROOT = Path(__file__).parents[2]
_PRELOADED = "tests.support.preloaded"
_MODULES = {"agentgauge": "agentgauge.cli.main", "agentgauge-hook": "agentgauge.hook.main"}
_starting = threading.Lock()

# Windows cannot fork, and macOS cannot do so safely. There each command is a new process.
enabled = sys.platform == "linux"


def run(command, cwd=None, data=b""):
    """Gives `data` as the input, and captures the output as text."""
    with tempfile.TemporaryFile() as stdin, text_file() as stdout, text_file() as stderr:
        stdin.write(data)
        stdin.seek(0)
        process = start(command, stdin, stdout, stderr, cwd)
        try:
            code = process.wait()
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())


def start(command, stdin, stdout, stderr, cwd=None):
    """Starts `agentgauge`, `agentgauge-hook` or `python -c CODE` with these open files."""
    if can_fork():
        return Fork(command, (stdin, stdout, stderr), cwd)
    streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
    return subprocess.Popen(**as_one_process(command), **streams, cwd=cwd)


def as_one_process(command):
    """Gives the options that start a command as one process, where Windows would start three."""
    if not WINDOWS:
        return {"args": command}
    program, *arguments = command
    if module := _MODULES.get(program):
        code = f"import sys; del sys.argv[0]; from {module} import main; main()"
        arguments = ["-P", "-c", code, *command]
    environment = os.environ | {"__PYVENV_LAUNCHER__": sys.executable}
    return {"args": [BASE_PYTHON, *arguments], "env": environment}


class Fork:
    """Offers as much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, files, cwd):
        # A connection is the library's way to hand an open file to another process.
        streams = [Connection(os.dup(file.fileno())) for file in files]
        words = [os.fspath(word) for word in command]
        # Starting the first fork changes the environment and the folder for a moment.
        with _starting:
            folder, environment = os.path.abspath(cwd or "."), dict(os.environ)
            context = _context()
        process = context.Process(target=_main, args=(words, streams, environment, folder))
        process.start()
        for stream in streams:
            stream.close()
        self._process, self.pid = process, process.pid
        self.kill, self.terminate = process.kill, process.terminate

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired("agentgauge", timeout)
        return self.returncode


def can_fork():
    # A fork would miss the variables that Python reads only as it starts.
    special = any(name.startswith(("PYTHON", "LC_")) for name in os.environ)
    return enabled and not special and os.environ.get("LANG") == "C.UTF-8"


@cache
def _context():
    """Starts the process that is forked, with nothing of the test that happens to be first."""
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload([_PRELOADED])
    clean = {"HOME": os.devnull, "LANG": "C.UTF-8"}
    with chdir(_ROOT), mock.patch.dict(os.environ, clean, clear=True):
        forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


def text_file():
    return tempfile.TemporaryFile("w+", encoding="utf-8")


def _main(*arguments):
    # The server hides an ImportError in what it preloads. Importing here shows it.
    importlib.import_module(_PRELOADED).become(*arguments)
