"""Asks each system who holds a file. Another system's library is played by a C callback."""

import ctypes
import os
import struct
import subprocess
from types import SimpleNamespace

import psutil
import pytest

from agentgauge.agents.codex.running import processes
from agentgauge.system.holders import lookup, macos, windows
from agentgauge.system.holders.lookup import holders_of
from tests.support.systems import BASE_PYTHON, WINDOWS, not_on_windows, not_under_wine

HOLD = """
import sys
file = open(sys.argv[1], "r+")
if sys.platform != "win32":
    import fcntl
    # Linux's test of a lock sees only this second kind, and macOS's sees both.
    (fcntl.flock if sys.platform == "darwin" else fcntl.lockf)(file, fcntl.LOCK_EX)
print(flush=True)
input()
"""
only_on_windows = pytest.mark.skipif(not WINDOWS, reason="It opens a file with Windows' own calls.")


@pytest.fixture
def lock(home):
    (home / "thread.lock").touch()
    return str(home / "thread.lock")


@pytest.fixture
def holder(lock, spawn):
    process = spawn([BASE_PYTHON, "-c", HOLD, lock], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@not_under_wine("Wine does not tell who has a file open.")
def test_this_system_names_the_holder_until_it_is_killed(lock, holder):
    assert holders_of(lock, "python") == {holder.pid}
    holder.kill()
    holder.wait()
    assert holders_of(lock, "python") == set()


def test_a_held_file_is_never_said_to_have_no_holder(lock, holder):
    assert holders_of(lock, "python") in ({holder.pid}, None)


def test_a_holder_of_another_name_proves_nothing(lock, holder, monkeypatch):
    monkeypatch.setattr(lookup, "_processes_with", lambda path, program: {holder.pid})
    assert (holders_of(lock, "python"), holders_of(lock, "codex")) == ({holder.pid}, None)


@not_on_windows("Open files are never listed there.")
def test_a_process_that_we_may_not_look_at_proves_nothing(lock, holder, monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied

    monkeypatch.setattr(psutil.Process, "open_files", refuse)
    assert lookup._by_open_files(lock, "python") is None


@not_on_windows("It has no lockf.")
@pytest.mark.parametrize("is_visible", [True, False])
def test_on_macos_only_a_free_lock_means_nobody(lock, holder, monkeypatch, is_visible):
    asked, number = [], ctypes.c_uint32

    @ctypes.CFUNCTYPE(
        ctypes.c_int, number, number, ctypes.c_char_p, number, ctypes.c_void_p, number
    )
    def search(kind, user, path, flags, buffer, size):
        asked.append((os.fsdecode(path), size))
        ctypes.memmove(buffer, struct.pack("i", holder.pid), 4)
        return 4 * is_visible

    monkeypatch.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(proc_listpidspath=search))
    assert macos.processes_with(lock) == ({holder.pid} if is_visible else None)
    holder.kill()
    holder.wait()
    assert (macos.processes_with(lock), asked) == (set(), [(lock, 4)])
    assert macos.processes_with(f"{lock}.absent") is None


@only_on_windows
@pytest.mark.parametrize(("status", "wanted"), [(0, {4242}), (0xC0000002, None)])
def test_on_windows_the_question_keeps_nobody_from_the_file(lock, monkeypatch, status, wanted):
    pointer, number, load = ctypes.c_void_p, ctypes.c_uint32, ctypes.WinDLL
    done = []

    @ctypes.WINFUNCTYPE(number, pointer, pointer, pointer, number, number)
    def query(handle, outcome, buffer, size, kind):
        # Our handle is open now, and Codex must still be able to write to the file and delete it.
        open(lock, "r+").close()
        os.unlink(lock)
        done.append(kind)
        answer = struct.pack("I2N", 2, os.getpid(), 4242)
        ctypes.memmove(buffer, answer, len(answer))
        return status

    ntdll = SimpleNamespace(NtQueryInformationFile=query)
    monkeypatch.setattr(ctypes, "WinDLL", lambda name: ntdll if name == "ntdll" else load(name))
    assert (windows.processes_with(lock), done, os.path.exists(lock)) == (wanted, [47], False)
    assert windows.processes_with(lock) is None


def test_on_windows_clients_are_found_by_their_databases(home, holder, monkeypatch):
    (home / "logs_2.sqlite").touch()
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(processes, "role", lambda pid: "terminal")
    monkeypatch.setattr(psutil.Process, "open_files", pytest.fail)
    holders = {str(home / "logs_2.sqlite"): {holder.pid}}
    monkeypatch.setattr(lookup, "holders_of", lambda path, program: holders[path])
    (client,) = processes.clients(home)
    assert (client.pid, os.getpid() in client.ancestors) == (holder.pid, True)
    assert os.path.samefile(client.folder, home)
