"""The promises that make it safe to run real agents."""

import sys

import psutil

from tests.real.harness import isolation

LIST_NETWORKS = "import psutil; print(*[n for n, s in psutil.net_if_stats().items() if s.isup])"


def test_programs_have_only_loopback(machine):
    assert machine.run(sys.executable, "-c", LIST_NETWORKS).split() == ["lo"]


def test_a_daemon_is_found_and_ended(machine):
    shared = psutil.Process().children()
    daemon = psutil.Process(int(machine.run("sh", "-c", "setsid sleep 600 >&- 2>&- & echo $!")))
    isolation.end_descendants(sparing=shared)
    assert not daemon.is_running()
