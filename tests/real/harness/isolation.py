"""Keeps the programs under test off the network, and leaves none of them running."""

import ctypes
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.real.harness import programs

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
PR_SET_CHILD_SUBREAPER = 36


def go_offline():
    """Moves this process, and all that it starts, to a network with nothing but loopback."""
    user, group = os.geteuid(), os.getegid()
    if user == 0:
        _libc("unshare", CLONE_NEWNET)
    else:
        _libc("unshare", CLONE_NEWUSER | CLONE_NEWNET)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    subprocess.run([programs.system("ip"), "link", "set", "lo", "up"], check=True)


def adopt_orphans():
    """Daemons stay our descendants, so we can tell them from processes that are not ours."""
    _libc("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants(sparing=()):
    """Every process that we started, but for the spared ones and theirs."""
    found = []
    for child in set(psutil.Process().children()) - set(sparing):
        with suppress(psutil.NoSuchProcess):
            found += [child, *child.children(recursive=True)]
    return found


def matching(condition):
    """Looks only among the processes that we started."""
    found = []
    for process in descendants():
        with suppress(psutil.Error):
            if condition(process):
                found.append(process)
    return found


def end_descendants(sparing=()):
    # A process may start another just before it dies.
    while processes := descendants(sparing):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=1)


def _libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
