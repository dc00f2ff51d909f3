"""A command's time limit holds even when a child of it keeps the pipes open."""

import subprocess

import psutil
import pytest

from agentgauge.system import short_commands
from tests.support.systems import BASE_PYTHON, SLEEP

LAUNCHER = """import subprocess, sys
worker = subprocess.Popen(sys.argv[1:], stdout=sys.stdout)
print(worker.pid, flush=True)
worker.wait()"""


def test_it_returns_the_output_and_the_exit_code():
    code = "import sys; print(input().upper(), end=''); print(end='oh', file=sys.stderr); exit(3)"
    done = short_commands.run([BASE_PYTHON, "-c", code], 60, b"given\n")
    assert (done.returncode, done.stdout, done.stderr) == (3, b"GIVEN", b"oh")


def test_the_limit_ends_the_child_of_a_launcher(monkeypatch):
    communicate, workers = subprocess.Popen.communicate, []

    def once_the_worker_runs(launcher, *arguments):
        workers.append(psutil.Process(int(launcher.stdout.readline())))
        return communicate(launcher, *arguments)

    monkeypatch.setattr(subprocess.Popen, "communicate", once_the_worker_runs)
    with pytest.raises(subprocess.TimeoutExpired):
        short_commands.run([BASE_PYTHON, "-c", LAUNCHER, *SLEEP], 0.1)
    assert psutil.wait_procs(workers, 30)[1] == []
