"""A later alert proves that an earlier one was never sent, so no test waits for nothing."""

import asyncio
import json
import os
import signal
import subprocess

import psutil
import pytest

from agentgauge.cli import notifications
from agentgauge.cli.terminal_outlet import TerminalOutlet
from agentgauge.live import claims, windows
from agentgauge.live.alerts import Alert
from agentgauge.live.observer import Observer
from agentgauge.live.outlet import Turn
from agentgauge.live.services import LiveServices
from agentgauge.live.terminals import Terminals
from agentgauge.system import paths
from tests.support import product
from tests.support.editor import open_editor
from tests.support.logs import CodexLog
from tests.support.supervised import until
from tests.support.systems import not_on_windows, not_under_wine
from tests.support.terminal import Terminal


def ask(number):
    return CodexLog(number).prompt(f"Task {number}").call("request_user_input")


def start_watch(spawn, *command):
    process = spawn(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert "Watching" in process.stderr.readline()
    return process


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({"TERM": "xterm-256color"}, "\x1b]9;agentgauge: a\u037e b\ufffd\ufffd\\\ufffd\x1b\\"),
        ({"TERM": "foot"}, "\x1b]777;notify;agentgauge;a\u037e b\ufffd\ufffd\\\ufffd\x1b\\"),
        ({"TERM": "xterm-kitty"}, "\x1b]99;;agentgauge: a; b\ufffd\ufffd\\\ufffd\x1b\\"),
        ({"TERM": "linux"}, ""),
    ],
)
def test_no_text_can_end_the_sequence(variables, wanted):
    assert notifications.sequence("a; b\a\x1b\\\x9c", variables) == wanted


async def test_the_alert_follows_the_user_between_an_editor_and_a_terminal(spawn):
    terminal = Terminal(spawn, "monitor", "--all")
    task = Terminal(spawn, "monitor", "--all", TERM_PROGRAM="vscode")
    terminal.shows("q quit"), task.shows("q quit")
    async with open_editor() as editor:
        await editor.ask("agentgauge/setView", {"focused": True})
        # The hook takes each file there for an editor that could run the monitor task.
        assert len(list(paths.home().glob("run/windows/*"))) == 1
        first = ask(1)
        assert (await editor.alert())["session"] == first.id
        await editor.ask("agentgauge/setView", {"focused": False})
        ask(2)
        await asyncio.to_thread(terminal.rings)
        terminal.process.send_signal(signal.SIGSTOP)
        third = ask(3)
        assert (await editor.alert())["session"] == third.id
        terminal.process.send_signal(signal.SIGCONT)
        ask(4)
        await asyncio.to_thread(
            terminal.until, lambda: "Task 4”\x1b\\".encode() in terminal.written
        )
        assert (terminal.bells(), task.bells(), editor.alerts.empty()) == (2, 0, True)
    assert (
        "\a\x1b]9;agentgauge: Codex in repo has a question · “Task 2”" in terminal.written.decode()
    )


@not_on_windows("Windows has no hang-up signal")
def test_watch_outlives_a_hang_up_and_a_piped_monitor_takes_nothing_from_it(spawn):
    piped = spawn(["agentgauge", "monitor", "--all"], stdout=subprocess.PIPE)
    piped.stdout.readline()
    watch = start_watch(spawn, "sh", "-c", "exec nohup agentgauge watch </dev/null")
    watch.send_signal(signal.SIGHUP)
    ask(1)
    assert watch.stdout.readline()[19:] == "  waiting   Codex in repo has a question · “Task 1”\n"
    piped.terminate(), watch.terminate()
    assert (watch.wait(60), watch.stdout.read()) == (0, "")
    assert json.loads(piped.stdout.readlines()[-1])["sessions"][0]["state"] == "waiting"


def test_a_prompt_that_another_front_end_sees_watched_is_held(spawn):
    watch = start_watch(spawn, "agentgauge", "watch", "--json")
    watched = CodexLog(1)
    claims.WATCHED.renew(watched.id)
    os.utime(next((paths.home() / claims.WATCHED.folder).iterdir()), (2**32, 2**32))
    watched.prompt().call("request_user_input")
    other = ask(2)
    assert product.valid("alert-report", json.loads(watch.stdout.readline()))["session"] == other.id
    claims.WATCHED.release(watched.id)
    assert json.loads(watch.stdout.readline())["session"] == watched.id


def announce_older_window(pid):
    older = {"version": 1, "pid": pid, "folders": [], "runsTasks": True}
    (folder := paths.home() / "run/windows").mkdir(parents=True)
    (folder / "1.json").write_text(json.dumps(older | {"focused": True, "focusedAt": 1}))


async def test_an_older_window_keeps_only_the_kinds_that_it_knows(spawn):
    announce_older_window(spawn().pid)
    shown = asyncio.Queue()
    outlet = TerminalOutlet(Terminals(), shown.put_nowait)
    assert await outlet.turn("waiting") is None
    alert = Alert(kind="budget", session="claude:gone", message="The budget is used up.")
    LiveServices(Observer(), Terminals(), print, outlet).alerts.offer(alert, "budget")
    assert await asyncio.wait_for(shown.get(), 30) == alert


@not_under_wine("Wine does not tell that a process is suspended")
async def test_a_suspended_window_counts_as_closed(spawn):
    process, outlet = psutil.Process(spawn().pid), TerminalOutlet(Terminals(), print)
    announce_older_window(process.pid)
    assert await outlet.turn("waiting") is None
    process.suspend()
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    assert (windows.open_windows(), await outlet.turn("waiting")) == ([], Turn.NO_TERMINAL)
