"""The promises that make it safe to run real agents."""

import json

import psutil

from tests.real.harness import isolation, programs


def test_programs_have_only_loopback(machine):
    links = json.loads(machine.run(programs.system("ip"), "-json", "link", "show"))
    assert [link["ifname"] for link in links if "UP" in link["flags"]] == ["lo"]


def test_a_daemon_is_found_and_ended(machine):
    shared = psutil.Process().children()
    daemon = psutil.Process(int(machine.run("sh", "-c", "setsid sleep 600 >&- 2>&- & echo $!")))
    isolation.end_descendants(sparing=shared)
    assert not daemon.is_running()
