"""The monitor in a terminal, as an emulator draws it."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import product
from tests.support.logs import ClaudeLog, CodexLog
from tests.support.terminal import Terminal


def test_it_follows_fits_and_never_clears(spawn, home):
    log = ClaudeLog(project=home).prompt("修复购物车的总价 " * 9).call(20_000)
    for number in range(20):
        CodexLog(number, project=home, age=90).turn(30_000)
    terminal = Terminal(spawn, "monitor")
    lines = terminal.shows("~10%", "q quit")
    assert (lines[0].split()[0], lines[12].split("   ")[0]) == ("STATE", "+10 more · 1 working")
    log.call(155_000)
    terminal.shows("~78% !!")
    for columns, rows in [(30, 13), (200, 40), (50, 4)]:
        terminal.resize(columns, rows)
        lines = terminal.shows("~78% !!", "q quit")
        assert ("USED" in lines[0], "q quit" in lines[-1]) == (True, True)
    assert b"\x1b[2J" not in terminal.written


def test_a_shows_all_projects(spawn):
    ClaudeLog().prompt()
    terminal = Terminal(spawn, "monitor")
    terminal.shows("No sessions in this project")
    os.write(terminal.ours, b"a")
    terminal.shows("Fix the cart")


@pytest.mark.parametrize("stop", [b"q", b"\x03", "SIGHUP", "SIGTERM"])
def test_it_leaves_the_terminal_clean(spawn, stop):
    terminal = Terminal(spawn, "monitor")
    terminal.shows("q quit")
    if isinstance(stop, bytes):
        os.write(terminal.ours, stop)
    else:
        terminal.process.send_signal(signal.Signals[stop])
    assert terminal.process.wait(60) == 0
    terminal.read(0)
    assert terminal.modes() == terminal.first_modes
    assert (terminal.screen.cursor.hidden, b"\x1b[?1049l" in terminal.written) == (False, True)
    assert b"Traceback" not in terminal.written


def test_it_ends_when_the_terminal_is_closed(spawn):
    terminal = Terminal(spawn, "monitor")
    terminal.shows("q quit")
    os.close(terminal.ours)
    assert terminal.process.wait(60) == 0


def test_into_a_pipe_it_prints_a_snapshot_for_each_change(spawn):
    log = ClaudeLog().prompt().reply(20_000)
    CodexLog().turn(30_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = spawn(["agentgauge", "monitor", "--session", "aaaa"], **pipes)
    for tokens in (20_000, 40_000):
        (row,) = product.valid("snapshot", json.loads(process.stdout.readline()))["sessions"]
        assert row["context"]["tokens"] == tokens
        log.reply(40_000) if tokens == 20_000 else process.stdout.close()
    log.reply(60_000)
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_the_demo_plays_through_the_real_pipeline_and_leaves_nothing(home, tmp_path, monkeypatch):
    ClaudeLog("mine").prompt()
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    rows = [
        row
        for line in product.run("demo").stdout.splitlines()
        for row in json.loads(line)["sessions"]
    ]
    assert {row["state"] for row in rows} == {"working", "waiting", "idle"}
    assert {row["context"]["level"] for row in rows} == {"ok", "warn", "critical"}
    assert "claude:mine" not in {row["id"] for row in rows}
    assert (list((tmp_path / "temp").iterdir()), (home / ".agentgauge").exists()) == ([], False)


def test_rows_keep_their_places_as_calls_come_and_go(spawn, home):
    CodexLog(project=home, age=90).turn(30_000, "Add the tax")
    log = ClaudeLog(project=home).prompt().call(20_000, command="go test " + "./cart " * 30)
    terminal = Terminal(spawn, "monitor")
    lines = terminal.shows("go test", "Add the tax", "q quit")
    assert (lines[2].rstrip()[-1], "Add the tax" in lines[3]) == ("…", True)
    log.result().reply(40_000, stop=None)
    terminal.shows("40k")
    terminal.read(0.05)
    assert (lines := terminal.screen.display)[2].strip() == ""
    assert "Add the tax" in lines[3]


def test_a_budget_is_shown_in_the_users_currency(spawn, home):
    ClaudeLog(project=home).prompt().reply(20_000)
    product.configure('[budgets]\nmonth = "90 EUR"\n[currency]\ncode = "EUR"\nrate = 0.9')
    lines = Terminal(spawn, "monitor").shows("Month budget", "of €90", "Fix the cart")
    assert "$" not in "".join(lines)
