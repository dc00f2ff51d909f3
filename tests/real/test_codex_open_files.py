"""What agentgauge relies on where there is no /proc/locks, checked against the real Codex."""

from types import SimpleNamespace

import pytest

from agentgauge.agents.codex.running import locks, processes
from tests.real.harness.waiting import wait_for


@pytest.mark.parametrize("arguments", [[], ["--no-daemon"]], ids=["background server", "no daemon"])
def test_open_files_show_the_holder_and_the_client(codex, tmux, monkeypatch, arguments):
    codex.start(tmux(), arguments).turn("Fix the cart", 100_000)
    root = codex.config.parent

    def holders():
        writer_locks = locks.WriterLocks(root / "thread-writer-locks")
        writer_locks.refresh()
        return writer_locks.holders

    by_kernel, clients = holders(), [client.pid for client in processes.clients(root)]
    assert (len(clients), all(by_kernel.values()), bool(by_kernel)) == (1, True, True)
    monkeypatch.setattr(locks, "_KERNEL_LOCKS", root / "absent")
    wait_for(lambda: by_kernel.items() <= holders().items(), holders)
    # On Windows a client is known by having one of Codex's databases open.
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    assert [client.pid for client in processes.clients(root)] == clients
