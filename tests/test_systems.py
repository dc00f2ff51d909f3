"""What differs on Windows and macOS, imitated where it cannot be run."""

import asyncio
import os
import subprocess
import sys
from collections import Counter

import pytest
from watchdog.observers import Observer

from agentgauge.config.settings import Settings
from agentgauge.handoff import launch
from agentgauge.live import follower
from agentgauge.model.path_spellings import lies_in
from agentgauge.sessions import selection
from agentgauge.sessions.tracker import Tracker
from agentgauge.system import atomic_files, programs
from tests.support import scripts
from tests.support.logs import ClaudeLog, CodexLog

# Libraries choose by the platform, so only our own imports are refused.
IMPORTS = """
import builtins, importlib, pkgutil, agentgauge
POSIX = {"fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"}
real = builtins.__import__
def guarded(name, scope=None, *rest, **more):
    importer = (scope or {}).get("__name__", "")
    if name in POSIX and importer.startswith("agentgauge"):
        print(importer)
    return real(name, scope, *rest, **more)
builtins.__import__ = guarded
for module in pkgutil.walk_packages(agentgauge.__path__, "agentgauge."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


def test_only_the_terminal_imports_a_posix_module():
    importers = subprocess.check_output([sys.executable, "-c", IMPORTS], text=True).split()
    assert set(importers) == (set() if os.name == "nt" else {"agentgauge.cli.terminal"})


@pytest.mark.parametrize(
    ("platform", "path", "folder", "inside"),
    [
        ("win32", "C:\\Users\\Dev\\Shop\\src", "c:\\users\\dev\\shop", True),
        ("win32", "C:/Users/dev/shop", "c:\\Users\\dev\\shop\\", True),
        ("win32", "D:\\shop", "C:\\shop", False),
        ("win32", "C:\\shop-old", "C:\\shop", False),
        ("win32", "\\\\Server\\Share\\shop\\a", "\\\\server\\share\\shop", True),
        ("darwin", "/Users/dev/Cafe\u0301/src", "/users/dev/café", True),
        ("linux", "/home/dev/Shop", "/home/dev/shop", False),
    ],
)
def test_projects_match_as_the_system_spells_them(platform, path, folder, inside):
    assert lies_in(path, folder, platform) == inside


async def test_a_writer_that_keeps_its_file_open_with_a_frozen_time_and_no_events(monkeypatch):
    watcher = Observer()
    monkeypatch.setattr("agentgauge.live.watcher.Observer", lambda timeout: watcher)
    monkeypatch.setattr(watcher, "dispatch_events", lambda queue: queue.get(block=True))
    log, published = CodexLog().prompt().count(20_000), asyncio.Queue()
    frozen = log.path.stat().st_mtime_ns
    task = asyncio.create_task(follower.Follower(published.put_nowait, pytest.fail).run())
    with log.path.open("ab", buffering=0) as file:
        log.raw = lambda data: (file.write(data), os.utime(log.path, ns=(frozen, frozen)), log)[2]
        for tokens in (30_000, 40_000):
            await asyncio.sleep(0.1)
            log.count(tokens)
            async with asyncio.timeout(30):
                while (await published.get())[0].context.tokens != tokens:
                    pass
    task.cancel()
    await asyncio.wait([task])
    assert log.path.stat().st_mtime_ns == frozen


@pytest.mark.parametrize(("refusals", "content"), [(2, b"new"), (99, b"old")])
def test_replacing_a_file_that_another_program_has_open(home, monkeypatch, refusals, content):
    (file := home / "settings.json").write_bytes(b"old")
    left, replace = iter(range(refusals)), os.replace

    def refusing(*paths):
        if next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", refusing)
    try:
        atomic_files.replace(file, b"new")
    except PermissionError:
        assert content == b"old"
    assert (file.read_bytes(), list(home.iterdir())) == (content, [file])


def test_a_batch_file_gets_the_name_of_a_brief_and_not_its_text(home, monkeypatch):
    log = ClaudeLog(project=home).prompt().reply(20_000)
    monkeypatch.setattr(launch.programs, "find", lambda name: f"C:\\npm\\{name}.CMD")
    tracker = Tracker.listing(Settings())
    session = selection.by_id(tracker, log.id)
    _, prompt = launch.prepare(tracker, session, session.agent, 'a" & calc & "%PATH%\nb').command
    (file,) = home.glob(".agentgauge/handoffs/*.md")
    assert (str(file) in prompt, "calc" in prompt, "calc" in file.read_text()) == (
        True,
        False,
        True,
    )


def test_a_program_in_the_current_folder_is_not_taken_for_one_on_path(home, tmp_path, monkeypatch):
    scripts.saying(home / "claude", "From the repository")
    assert programs.find("claude") is None
    installed = scripts.saying(tmp_path / "claude", "Installed")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert programs.find("claude") == programs.find(str(tmp_path / "claude")) == str(installed)
    said = subprocess.check_output([programs.to_start("claude")], text=True)
    assert said == "Installed\n"


def test_lines_that_processes_append_at_once_are_all_kept(home, spawn):
    code = """import sys; from agentgauge.system.signal_files import append_line
input()
for _ in range(300): append_line("lines", sys.argv[1] * 50)"""
    writers = [spawn([sys.executable, "-c", code, one], stdin=subprocess.PIPE) for one in "abc"]
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert Counter((home / "lines").read_text().split()) == {one * 50: 300 for one in "abc"}
