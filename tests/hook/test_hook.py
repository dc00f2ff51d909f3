"""The hook can never hurt the agent."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support import product
from tests.support.lines import status_line
from tests.support.systems import WINDOWS, not_on_windows

PAYLOAD = {"session_id": "abc", "hook_event_name": "UserPromptSubmit", "cwd": "/repo"}

# These tests are about the process itself, so they start the executable.
hook = partial(product.hook, fork=False)


def signals(home):
    files = sorted(home.glob(".agentgauge/signals/*"))
    lines = [line for file in files for line in file.read_bytes().splitlines()]
    return [product.valid("signal", json.loads(line)) for line in lines]


def test_a_signal_holds_no_conversation_and_is_private(home):
    said = {"prompt": "secret", "tool_input": {"command": "secret"}, "error": "secret"}
    hook("claude", payload=PAYLOAD | said | {"context_window": {"context_window_size": 9000}})
    (signal,) = signals(home)
    assert signal == PAYLOAD | {
        "version": 1,
        "at": signal["at"],
        "agent": "claude",
        "context_window": 9000,
    }
    ours = [home / ".agentgauge", *(home / ".agentgauge").rglob("*")]
    # On Windows a file has no such mode, and the home folder keeps others out.
    assert WINDOWS or {path.stat().st_mode & 0o077 for path in ours} == {0}


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"{",
        b"\xff",
        b"[]",
        b'{"session_id": 5}',
        b"[" * 10**6,
        b'{"session_id": "' + b"x" * 2**26,
    ],
    ids=["empty", "cut", "binary", "a list", "no id", "deep", "huge"],
)
def test_bad_input_is_dropped_and_logged(payload, home):
    hook("claude", payload=payload)
    assert signals(home) == []
    assert len((home / ".agentgauge/agentgauge.log").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    "arguments", [[], ["--help"], ["../x"], ["claude", "begin"], ["a", "end", "b", "c"]]
)
def test_wrong_arguments(arguments, home):
    hook(*arguments, payload=PAYLOAD)
    assert signals(home) == []


@pytest.mark.parametrize("arguments", [["claude"], ["mybot", "start"]])
def test_a_terminal_as_stdin_is_not_read(arguments):
    # Windows counts the null device as a terminal.
    ours, theirs = (os.open(os.devnull, os.O_RDWR) for _ in "ab") if WINDOWS else os.openpty()
    hook(*arguments, stdin=theirs, timeout=60)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize(
    "session", ["../x", "/etc/x", "..\\x", "NUL", "a:b", "a\0b", "\ud83d", "x" * 1000, ""]
)
def test_any_session_id_stays_in_the_signals_folder(session, home):
    hook("claude", payload=PAYLOAD | {"session_id": session})
    assert [path.parent for path in home.rglob("*") if path.is_file()] == [
        home / ".agentgauge/signals"
    ]
    assert len(product.status("--all")["sessions"]) == 1


@not_on_windows("a process cannot be given a limit on the size of files")
def test_a_full_disk(home):
    import resource

    hook(
        "claude",
        payload=PAYLOAD,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40)),
    )
    hook("claude", payload=PAYLOAD | {"hook_event_name": "Stop"})
    assert product.state() == ("idle", None)


def test_a_home_that_cannot_be_written(home):
    (home / ".agentgauge").write_text("not a folder")
    hook("claude", payload=PAYLOAD)
    assert product.status("--all")["sessions"] == []


def test_hooks_at_once_lose_nothing(home, monkeypatch):
    monkeypatch.setenv("AGENTGAUGE_HOOK_SECONDS", "60")
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: hook("claude", payload=PAYLOAD | {"tool_name": str(n)}), range(40)))
    assert sorted(int(signal["tool_name"]) for signal in signals(home)) == list(range(40))


def test_old_signals_are_pruned(home):
    hook("claude", payload=PAYLOAD)
    (old,) = home.glob(".agentgauge/signals/*")
    os.utime(old, (time.time() - 15 * 86_400,) * 2)
    hook("claude", payload=PAYLOAD | {"session_id": "new"})
    assert [signal["session_id"] for signal in signals(home)] == ["new"]


def test_a_status_line_that_says_the_same_again_adds_nothing(home):
    for used in (1, 1, 2):
        limits = {"rate_limits": {"five_hour": {"used_percentage": used}}}
        status_line({"session_id": "abc"} | limits)
    assert len(signals(home)) == 2


def test_the_usual_path_imports_nothing_more():
    script = """
import _json, errno, faulthandler, os, sys, time
before = set(sys.modules)
from agentgauge.hook.main import main
sys.argv[1:] = ["claude"]
os._exit = lambda _: None
main()
added = sys.modules.keys() - before - set(sys.builtin_module_names)
print(*(name for name in added if not name.startswith("agentgauge")))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(PAYLOAD), capture_output=True, text=True
    )
    assert (done.stdout.strip(), done.stderr, product.state()) == ("", "", ("working", None))
